"""One pass through the loop, from a request to its answer."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from pydantic_core import to_jsonable_python

from ...core.control import control
from ...core.events import Event
from ...core.material import Material
from ...models.messages import answered, compact
from ...runtime.step import Effect
from .asking import answer_schema, ask
from .assignment import Assignment
from .fields import changes


def converse(
    assignment: Assignment, system_prompt: str, messages: Sequence[BaseMessage], *, with_tools: bool
) -> Effect:
    """The answer, as text or as JSON of the requested schema, with what the loop changed of the state."""
    turn, fields = assignment.step.turn, assignment.step.turn.services.state_fields
    state: dict[str, Any] = dict(turn.state)
    given = {name: state[name] for name in fields if name in state}
    if with_tools or turn.services.middleware:
        from .agent import run_agent  # LangChain's agents take long to import

        result = run_agent(assignment, system_prompt, {"messages": list(messages), **given}, with_tools)
    else:  # nothing could follow the first reply
        model, prompt = turn.services.models.main(turn.settings), [SystemMessage(system_prompt), *messages]
        reply, answer = ask(assignment, model, prompt, answer_schema(assignment.step))
        result = {"messages": [reply], "structured_response": answer}
    given_as = {message.id: message for message in messages}
    said = answered([m for m in result["messages"] if m.id not in given_as and isinstance(m, AIMessage | ToolMessage)])
    update = changes(fields, given, result)
    # What a hook makes of an earlier message, such as its redaction, lasts in the thread.
    edited = [m for m in result["messages"] if m.id != turn.request.id and m.content != given_as.get(m.id, m).content]
    update |= {"messages": _as_dicts(edited)} if edited else {}
    structured, text = result.get("structured_response"), str(said[-1].text) if said else ""
    if assignment.is_answer:
        update |= {"reply": _as_dicts(said)} | (
            {} if isinstance(structured, dict | None) else {"structured": structured}
        )
        if control().streamed and text != assignment.written:
            control().emit(Event("restart"))
    review = assignment.review
    if structured is None:
        return Effect(review.text(text) if review else text, update)
    output = to_jsonable_python(structured)
    if review and assignment.is_answer:  # an object has no place for its citations, so they go with its text
        answer = Material(compact(output))
        answer.citations, answer.doubts = review.citations, review.doubts
        update["answer"] = turn.archive.keep(answer)
    return Effect(output, update)


def _as_dicts(messages: Sequence[BaseMessage]) -> list[dict[str, Any]]:
    """LangGraph would stream message objects to the caller as part of the answer."""
    return [message.model_dump(exclude={"response_metadata", "usage_metadata"}) for message in messages]
