"""A stand-in for an embedding model. It knows a few topics, each by several words, and nothing else."""

import zlib

import numpy as np
from langchain_core.embeddings import Embeddings

TOPICS = [("automobile", "sedan", "汽车"), ("physician", "doctor"), ("haiku", "verse")]


class Topics(Embeddings):
    """`floor` lifts every cosine, as some real models do."""

    def __init__(self, model="topics", size=256, floor=0.0):
        self.model, self.size, self.floor, self.embedded = model, size, floor, []

    def embed_query(self, text):
        vector = np.random.default_rng(zlib.crc32(text.encode())).normal(size=self.size) / self.size**0.5
        for topic, words in enumerate(TOPICS):
            vector[topic] += 2 * any(word in text.lower() for word in words)
        vector /= np.linalg.norm(vector)
        vector[-1] += self.floor
        return vector.tolist()

    def embed_documents(self, texts):
        self.embedded += texts
        return [self.embed_query(text) for text in texts]
