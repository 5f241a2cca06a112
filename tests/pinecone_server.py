"""A loopback Pinecone with one index, after the API reference and the operation limits at docs.pinecone.io."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np

KEY, INDEX = "test-key", "library"


class Refusal(Exception):
    pass


def require(condition, message, status=400):
    if not condition:
        raise Refusal(status, message)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self.path)
        routes = {
            f"/indexes/{INDEX}": self.describe,
            "/vectors/upsert": self.upsert,
            "/vectors/delete": self.delete,
            "/query": self.query,
            "/describe_index_stats": self.stats,
        }
        try:
            require(self.headers["Api-Key"] == KEY, "Invalid API key", 401)
            require(self.path in routes, "Resource not found", 404)
            require(len(raw) <= 2_000_000, "Request size exceeds the maximum supported size of 2MB")
            status, reply = 200, routes[self.path](**json.loads(raw or "{}"))
        except Refusal as refusal:
            status, reply = refusal.args[0], {"code": 3, "message": refusal.args[1], "details": []}
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def describe(self):
        field = {"type": "dense_vector", "dimension": self.server.dimension, "metric": "cosine"}
        return {
            "name": INDEX,
            "host": self.server.url,
            "status": {"ready": True, "state": "Ready"},
            "schema": {"fields": {"_values": field}},
            "deployment": {"deployment_type": "managed", "cloud": "aws", "region": "us-east-1"},
            "deletion_protection": "disabled",
        }

    def stats(self):
        counts = {name: {"vectorCount": len(records)} for name, records in self.server.namespaces.items()}
        total = sum(map(len, self.server.namespaces.values()))
        return {"namespaces": counts, "dimension": self.server.dimension, "indexFullness": 0, "totalVectorCount": total}

    def upsert(self, vectors, namespace=""):
        require(len(vectors) <= 1000, "Too many records")
        for record in vectors:
            size = len(record["values"])
            require(size == self.server.dimension, f"Vector dimension {size} does not match that of the index")
            require(len(json.dumps(record["metadata"], ensure_ascii=False).encode()) <= 40_960, "Metadata is too large")
            require(None not in record["metadata"].values(), "Metadata cannot be null")
        self.server.namespaces.setdefault(namespace, {}).update({record["id"]: record for record in vectors})
        return {"upsertedCount": len(vectors)}

    def delete(self, ids, namespace=""):
        require(len(ids) <= 1000, "Too many ids")
        require(namespace in self.server.namespaces, "Namespace not found", 404)
        for id in ids:
            self.server.namespaces[namespace].pop(id, None)
        return {}

    def query(self, vector, topK, namespace="", filter=None, includeMetadata=False, includeValues=False):
        require(1 <= topK <= 10_000, "topK is out of range")
        matches = []
        for record in self.server.namespaces.get(namespace, {}).values():
            # Pinecone keeps every number as a float.
            metadata = {key: float(v) if isinstance(v, int) else v for key, v in record["metadata"].items()}
            if all(metadata.get(key) == value for key, value in (filter or {}).items()):
                score = np.dot(vector, record["values"]) / np.linalg.norm(vector) / np.linalg.norm(record["values"])
                matches.append(
                    {"id": record["id"], "score": score} | ({"metadata": metadata} if includeMetadata else {})
                )
        matches.sort(key=lambda match: -match["score"])
        return {"matches": matches[:topK], "namespace": namespace, "usage": {"readUnits": 1}}

    def log_message(self, *args):
        pass


@contextmanager
def serve(dimension):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.dimension, server.namespaces, server.requests = dimension, {}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
