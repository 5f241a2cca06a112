"""The engine inside a FastAPI service.

pip install fastapi uvicorn && uvicorn --app-dir examples service:app
curl localhost:8000/ask -H 'X-User: ana' --json '{"goal": "When did it rain?", "text": "It rained on Monday."}'
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any

from fastapi import FastAPI, Header, HTTPException
from pydantic import BaseModel

from context_engine import Document, Engine, InputError

engine = Engine(budget=4000)  # one for the whole service


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    with engine:
        yield


app = FastAPI(lifespan=lifespan)


class Question(BaseModel):
    goal: str
    text: str | None = None  # never a path: a client must not choose what the server reads
    thread: str | None = None


@app.post("/ask")
async def ask(question: Question, x_user: Annotated[str, Header()]) -> dict[str, Any]:
    """`X-User` stands in for your own authentication, which must be what names the user."""
    files = [Document("upload.txt", question.text)] if question.text else []
    try:
        result = await engine.arun(question.goal, files=files, user=x_user, thread=question.thread)
    except InputError as error:
        raise HTTPException(400, str(error)) from None
    return result.to_json()
