"""The engine as a Model Context Protocol server. The user, the role and the folders are fixed when it starts."""

import asyncio
import inspect
import json
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import closing, redirect_stdout, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from pydantic import BaseModel, Field, ValidationError, create_model

from . import reduction
from .core.commands import resume_command
from .core.control import awaited, from_async
from .core.defaults import MAIN_MODEL
from .core.errors import AccessError, InputError, explain
from .core.events import Event
from .core.settings import Settings
from .readers import Document, read
from .readers.folders import find, inside
from .readers.reducing import reduce_document

if TYPE_CHECKING:
    from .engine import Engine
    from .registry import Agent

Request = ServerRequestContext[Any]
Tell = Callable[[str], Coroutine[Any, Any, None]]  # sends the client a line of progress

_HEARTBEAT = 10  # seconds. Clients commonly give up after 60 with no progress.
_LONG = 1000  # characters from which an agent's input is stored as a source, and not in the plan
_GOAL = Annotated[str, Field(description="What the result is for. The agent sees it.")]


class _Text(BaseModel, extra="forbid"):
    text: str | None = Field(None, description="The text itself. Give this or `file`.")
    file: str | None = Field(None, description="The path of a PDF, Office, HTML, CSV or text file.")


class CountInputs(_Text):
    """Count the tokens of a text or a file."""

    model: str = Field(MAIN_MODEL, description="Whose tokenizer counts.")


class ReduceInputs(_Text):
    """Cut a text or a file to a token budget, keeping word for word what serves an objective. Calls no model."""

    objective: str = Field("", description="What the text is needed for. With none, all of it is covered.")
    budget: int = Field(2000, gt=0, description="The most tokens to give back.")


class SearchInputs(BaseModel, extra="forbid"):
    """Find the best passages of the knowledge base, with citations."""

    query: str = Field(description="Words that the passages would hold.")
    documents: list[str] = Field([], description="Search only the documents whose names match these patterns.")
    budget: int = Field(2000, gt=0, description="The most tokens to give back.")


class RunInputs(BaseModel, extra="forbid"):
    """Plan and carry out a goal over files of any length, and answer with citations."""

    goal: str = Field(description="The question or task. Long text may be pasted into it.")
    files: list[str] = Field([], description="The files to work on: paths, folders, or patterns such as *.pdf.")
    thread: str | None = Field(None, description="An earlier result's thread, to follow up on it and its files.")


@dataclass(frozen=True)
class _Tool:
    inputs: type[BaseModel]  # its docstring is the tool's description
    call: Callable[[Any, Tell], Awaitable[types.CallToolResult]]
    read_only: bool = False


class Toolbox:
    """The tools of one server. It takes the folders that it may read, and the parts and settings of an `Engine`.

    It dispatches calls itself: the library's `MCPServer` drops a misspelt argument, and would answer without the file.
    """

    def __init__(self, folders: Sequence[str | Path] = (), **parts: Any) -> None:
        self._folders = [Path(folder).expanduser().resolve() for folder in folders]
        if missing := [folder for folder in self._folders if not folder.is_dir()]:
            raise InputError(f"{missing[0]} is not a folder. Name the folders whose files clients may read.")
        plain = {k: v for k, v in parts.items() if k in Settings.model_fields and isinstance(v, str | int | float)}
        Settings.load(**plain)  # a bad setting stops the start, and not the first call
        self._parts, self._opening = parts, threading.Lock()
        self._local = {
            "reduce": _reading(ReduceInputs, self._reduce),
            "count_tokens": _reading(CountInputs, self._count),
        }
        folders_named = ", ".join(map(str, self._folders))
        self.server: Server[Any] = Server(
            "context-engine",
            version=version("context-engine"),
            instructions=f"Files can be read under: {folders_named}" if folders else "No files can be read. Pass text.",
            on_list_tools=self._list,
            on_call_tool=self._call,
        )

    def close(self) -> None:
        if "_engine" in vars(self):
            self._engine.close()

    async def _list(self, request: Request, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listed(*each) for each in (await self._offered()).items()])

    async def _call(self, request: Request, params: types.CallToolRequestParams) -> types.CallToolResult:
        ticks = count(1)

        async def tell(message: str) -> None:
            await request.session.report_progress(next(ticks), None, message)

        async def beat() -> None:
            for beats in count(1):
                await asyncio.sleep(_HEARTBEAT)
                await tell(f"Still working after {beats * _HEARTBEAT:g} seconds")

        heartbeat = asyncio.create_task(beat())
        try:
            tools = self._local if params.name in self._local else await self._offered()
            if params.name not in tools:
                raise InputError(f"There is no tool {params.name[:50]!r} for this role. Use: {', '.join(tools)}.")
            tool = tools[params.name]
            return await tool.call(_checked(tool.inputs, params.arguments or {}), tell)
        except Exception as error:
            return _result(explain(error), is_error=True)
        finally:
            heartbeat.cancel()

    async def _offered(self) -> dict[str, _Tool]:
        def opened() -> dict[str, _Tool]:
            with self._opening:
                return self._tools

        return vars(self).get("_tools") or await from_async(opened)

    @cached_property
    def _engine(self) -> "Engine":
        from .engine import Engine  # takes seconds, which the handshake and the local tools do not wait for

        return Engine(**self._parts)

    @cached_property
    def _tools(self) -> dict[str, _Tool]:
        allows = partial(self._engine.turns.services.allows, self._engine.settings.role)
        tools = {"run": _Tool(RunInputs, self._work), **self._local}
        if allows("Researcher"):  # the same reach into the knowledge base
            tools["search"] = _reading(SearchInputs, self._search)
        for agent in self._engine.registry:
            if allows(agent.name):
                tools.setdefault(agent.name, _Tool(_inputs_of(agent), partial(self._ask, agent)))
        return tools

    def _reduce(self, given: ReduceInputs) -> types.CallToolResult:
        cut = reduce_document(self._document(given), given.objective, given.budget)
        return _result(cut.text, text=cut.text, tokens_before=cut.tokens_before, tokens_after=cut.tokens_after)

    def _count(self, given: CountInputs) -> types.CallToolResult:
        tokens = reduction.count_tokens(self._document(given).text, given.model)
        return _result(str(tokens), tokens=tokens)

    def _search(self, given: SearchInputs) -> types.CallToolResult:
        text = self._engine.search(given.query, budget=given.budget, documents=given.documents).text
        return _result(text or "Nothing relevant is stored. Add documents with `context-engine ingest`.")

    async def _work(self, given: RunInputs, tell: Tell) -> types.CallToolResult:
        for name in given.files:
            self._path(name)
        files = await from_async(partial(find, given.files, self._folders))
        return await self._run(tell, given.goal, given.thread, files=files)

    async def _ask(self, agent: "Agent", given: BaseModel, tell: Tell) -> types.CallToolResult:
        values = given.model_dump(mode="json", exclude_unset=True)
        goal = None if "goal" in agent.inputs.model_fields else values.pop("goal", None)
        for name, value in values.items():
            if agent.inputs.model_fields[name].is_required() and self._names_a_file(value):
                raise InputError(f"`{name}` takes the text itself, not a file's name. For files, use the `run` tool.")
        documents: list[Document] = []
        inputs = {name: _as_data(value, name, documents) for name, value in values.items()}
        goal = goal or f"Do the work of the {agent.name} on what it is given, in that language. {agent.role}"
        return await self._run(tell, goal, files=documents, plan=[{"agent": agent.name, "input": inputs}])

    async def _run(self, tell: Tell, goal: str, thread: str | None = None, **arguments: Any) -> types.CallToolResult:
        def report(event: Event) -> None:
            if event.kind == "step":
                awaited(tell(f"{event.data.agent}: {event.data.status}"))

        thread = self._engine.settings.thread_name(thread)
        await tell(f"Thread: {thread}")  # so that a client that gives up can still come back to it
        result = await self._engine.arun(goal, thread=thread, on_event=report, **arguments)
        if result.status == "completed":
            said = result.output if isinstance(result.output, str) else json.dumps(result.output, ensure_ascii=False)
        else:
            said = result.error or f"The run waits for approval. Answer with: {resume_command(thread, '--approve')}"
        # Many clients show their model the texts alone, and not the structured content.
        quotes = dict.fromkeys(
            f"[{', '.join(filter(None, (cited.source, cited.place)))}] {' '.join(cited.quote.split())}"
            for cited in result.trace.citations
        )
        texts = [said, "\n".join([*result.warnings, f"Thread: {thread}"]), *filter(None, ["\n".join(quotes)])]
        return _result(*texts, is_error=result.status != "completed", **result.to_json())

    def _document(self, given: _Text) -> Document:
        if (given.text is None) == (given.file is None):
            raise InputError("This tool takes one text. Give either `text` or `file`.")
        return Document("text", given.text or "") if given.file is None else read(self._path(given.file))

    def _names_a_file(self, value: Any) -> bool:
        if isinstance(value, list):
            return any(map(self._names_a_file, value))
        with suppress(InputError, OSError, ValueError):
            return isinstance(value, str) and len(value) < _LONG and self._path(value).is_file()
        return False

    def _path(self, name: str) -> Path:
        if not self._folders:
            raise AccessError("This server has no allowed folders. Pass text, or start it as `context-engine mcp DIR`.")
        if (path := inside(name, self._folders)).is_fifo():  # reading one would wait for ever
            raise InputError(f"{name} is a pipe. Name a file.")
        return path


def serve(folders: Sequence[str | Path] = (), **parts: Any) -> None:
    """Serve on standard input and output, until the client hangs up. `parts` are those of an `Engine`."""

    async def talk(server: Server[Any]) -> None:
        async with stdio_server() as (incoming, outgoing):
            with redirect_stdout(sys.stderr):  # or what an agent prints would be flushed to the client at exit
                await server.run(incoming, outgoing, server.create_initialization_options())

    with closing(Toolbox(folders, **parts)) as toolbox:
        asyncio.run(talk(toolbox.server))


def _reading(inputs: type[BaseModel], work: Callable[[Any], types.CallToolResult]) -> _Tool:
    return _Tool(inputs, lambda given, _: from_async(partial(work, given)), read_only=True)


def _inputs_of(agent: "Agent") -> type[BaseModel]:
    sees_goal = agent.wants and "goal" not in agent.inputs.model_fields
    added: dict[str, Any] = {"goal": (_GOAL, "")} if sees_goal else {}
    return create_model(agent.name, __base__=agent.inputs, __doc__=agent.role, **added)


def _as_data(value: Any, name: str, documents: list[Document]) -> Any:
    """An input for a plan. Text that a plan would take for a reference becomes a source, which is never searched."""
    if isinstance(value, dict):
        return {key: _as_data(item, name, documents) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_data(item, name, documents) for item in value]
    if not isinstance(value, str) or ("$$" not in value and len(value.strip()) < _LONG):
        return value
    documents.append(Document(name, value))
    return f"$$SOURCE_{len(documents)}$$"


def _listed(name: str, tool: _Tool) -> types.Tool:
    schema = tool.inputs.model_json_schema()
    schema.pop("description", None)
    hints = types.ToolAnnotations(read_only_hint=True) if tool.read_only else None
    return types.Tool(name=name, description=inspect.getdoc(tool.inputs), input_schema=schema, annotations=hints)


def _checked(inputs: type[BaseModel], arguments: dict[str, Any]) -> BaseModel:
    try:
        return inputs.model_validate(arguments)
    except ValidationError as error:
        first, names = error.errors()[0], ", ".join(inputs.model_fields)
        raise InputError(f"Bad argument {str(first['loc'][0])[:50]}: {first['msg']}. Use: {names}.") from None


def _result(*texts: str, is_error: bool = False, **structured: Any) -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(text=text) for text in texts]
    return types.CallToolResult(content=content, is_error=is_error, structured_content=structured or None)
