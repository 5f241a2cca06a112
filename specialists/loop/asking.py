"""One call of the model for an assignment, with the checks of its answer."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import ensure_config
from langgraph.constants import TAG_NOSTREAM

from ...models.messages import compact, with_system
from ...models.model import Model
from ...models.replies import RejectedError
from ...models.request import Request
from ...models.structured import Form
from ...models.tries import Check
from ...runtime.citing.review import CITED, CITED_SCHEMA, Review
from ...runtime.recording import kept_spans
from ...runtime.step import Step
from .assignment import Assignment


def ask(
    assignment: Assignment,
    model: Model,
    messages: Sequence[BaseMessage],
    schema: Any,
    tools: Sequence[dict[str, Any]] = (),
    settings: dict[str, Any] | None = None,
) -> tuple[AIMessage, Any]:
    """The reply, and the object that it holds if it is an answer in the schema."""
    step, turn = assignment.step, assignment.step.turn
    asked = Request(
        with_system(messages, assignment.instructions),
        assignment.task,
        assignment.whole,
        list(tools),
        settings=settings or {},
        past=turn.past,
        quotes=[*assignment.quotes, *kept_spans(turn)],
    )
    review, form = assignment.review, _form(schema, assignment.review)
    reply = step.caller.call(
        model,
        form.asked_of(model, asked) if form else asked,
        turn.settings.budget,
        step.agent,
        check=_check(form, review),
        repairs=1 if review and not form else 2,
        lenient=bool(review and not form),
        shown=review.labels.so_far if review and not form else None,
        is_answer=assignment.is_answer and not _is_hidden(),
    )
    assignment.written = reply.text
    if form and not form.is_still_working(reply):
        answer = form.answer_in(reply)
        if review:  # a reply that was replayed has had no check
            review.fields(form.written_in(reply))
        return AIMessage(compact(form.plain(answer)), id=reply.id), answer
    return reply, None


def _form(wanted: Any, review: Review | None) -> Form | None:
    if wanted and review:
        return Form(wanted, extra={CITED: CITED_SCHEMA}, clean=review.clean)
    return Form(wanted) if wanted else None


def _check(form: Form | None, review: Review | None) -> Check | None:
    """An answer must have its form. For its figures and its labels it goes back once, and is then taken as it is."""
    sent_back: list[str] = []

    def check(reply: AIMessage) -> None:
        if form:
            form.answer_in(reply)
        if review and form:
            review.fields(form.written_in(reply))
        elif review:
            review.text(reply.text)
        if review and review.problems and not sent_back:
            sent_back.extend(list(dict.fromkeys(review.problems))[:5])
            raise RejectedError(" ".join(sent_back))

    return check if form or review else None


def answer_schema(step: Step) -> Any:
    """State holds only the JSON Schema. The caller's class, where it is at hand, brings its validators too."""
    schema, form = step.schema, step.turn.unsaved.form
    return form.wanted if schema and form and form.schema == schema else schema


def _is_hidden() -> bool:
    """Whether middleware that checks the reply, as `PIIMiddleware` does, has asked that it not be streamed."""
    return TAG_NOSTREAM in getattr(ensure_config().get("callbacks"), "inheritable_tags", ())
