"""The engine inside a FastAPI service: it takes uploads, and streams the answer as server-sent events.

pip install fastapi uvicorn python-multipart && uvicorn --app-dir examples service:app
curl -N localhost:8000/ask -H 'X-User: ana' -F goal='When did Juno arrive?' -F files=@examples/juno.md
"""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Annotated

from fastapi import FastAPI, File, Form, Header, HTTPException, UploadFile
from fastapi.responses import StreamingResponse

from context_engine import AccessError, Engine, Event, InputError
from context_engine.readers import read_stream

engine = Engine(budget=4000)  # one for the whole service


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    with engine:
        yield


app = FastAPI(lifespan=lifespan)


@app.post("/ask")
async def ask(
    goal: Annotated[str, Form()],
    x_user: Annotated[str, Header()],  # stands in for your own authentication, which must be what names the user
    files: Annotated[list[UploadFile] | None, File()] = None,  # never paths: a client must not choose what is read
    thread: Annotated[str | None, Form()] = None,
) -> StreamingResponse:
    """The plan, the steps and the answer's tokens, and last the result with its citations."""
    try:
        documents = [await asyncio.to_thread(read_stream, file.file, file.filename or "upload") for file in files or ()]
        events = engine.astream(goal, files=documents, user=x_user, thread=thread)
        first = await anext(events)  # bad input raises here, while the response can still have a status of its own
    except InputError as error:
        raise HTTPException(403 if isinstance(error, AccessError) else 400, str(error)) from None

    async def messages() -> AsyncIterator[str]:
        async with aclosing(events):  # a client that hangs up stops its run
            yield message(first)
            async for event in events:
                yield message(event)

    return StreamingResponse(messages(), media_type="text/event-stream")


def message(event: Event) -> str:
    return f"data: {json.dumps(event.to_json())}\n\n"
