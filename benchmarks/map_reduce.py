"""The baseline: a plain LangGraph map-reduce summarizer.

It splits a text, summarizes every chunk at the same time, collapses the summaries until they fit one chunk, and
merges them. It has no budget, no ledger, no trace and no check of what the model wrote.
"""

import operator
import uuid
from typing import Annotated, TypedDict

from langchain_text_splitters import RecursiveCharacterTextSplitter
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from context_engine import count_tokens


class State(TypedDict, total=False):
    goal: str
    chunks: list[str]
    notes: Annotated[list[str], operator.add]
    collapsed: list[str]
    summary: str


def build(model, chunk_tokens=1000, checkpointer=None):
    """A function of a text and a goal, which gives the summary. `model` is any LangChain chat model."""
    splitter = RecursiveCharacterTextSplitter(chunk_size=chunk_tokens, chunk_overlap=0, length_function=count_tokens)

    def merged(goal, notes):
        return model.invoke(f"Merge these summaries into one. Goal: {goal}\n\n" + "\n\n".join(notes)).text

    def fan_out(state):
        return [Send("read", {"goal": state["goal"], "chunks": [chunk]}) for chunk in state["chunks"]]

    def read(state):
        return {"notes": [model.invoke(f"Summarize this text. Goal: {state['goal']}\n\n{state['chunks'][0]}").text]}

    def collect(state):
        return {"collapsed": state["notes"]}

    def collapse(state):
        groups = splitter.split_text("\n\n".join(state["collapsed"]))
        return {"collapsed": [merged(state["goal"], [group]) for group in groups]}

    def finish(state):
        return {"summary": merged(state["goal"], state["collapsed"])}

    def by_size(state):
        return "collapse" if sum(map(count_tokens, state["collapsed"])) > chunk_tokens else "finish"

    graph = StateGraph(State)
    for node in (read, collect, collapse, finish):
        graph.add_node(node)
    graph.add_conditional_edges(START, fan_out, ["read"])
    graph.add_edge("read", "collect")
    graph.add_conditional_edges("collect", by_size, ["collapse", "finish"])
    graph.add_conditional_edges("collapse", by_size, ["collapse", "finish"])
    graph.add_edge("finish", END)
    compiled = graph.compile(checkpointer)

    def run(text, goal):
        config = {"configurable": {"thread_id": uuid.uuid4().hex}, "recursion_limit": 20}
        return compiled.invoke({"goal": goal, "chunks": splitter.split_text(text)}, config)["summary"]

    return run


def summarize(text, goal, model, chunk_tokens=1000):
    return build(model, chunk_tokens)(text, goal)
