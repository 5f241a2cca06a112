"""The run in hand, as a user's own agent sees it."""

from typing import Any

from langchain_core.messages import HumanMessage, SystemMessage

from ..core.material import Material
from ..models.request import Request
from .step import Step


class Run:
    """An agent gets one by taking a parameter of this type."""

    def __init__(self, step: Step) -> None:
        self._step, self._turn = step, step.turn

    @property
    def goal(self) -> str:
        """What the user asked for."""
        return self._turn.goal

    @property
    def profile(self) -> dict[str, Any]:
        """The facts that are stored about the user."""
        return self._turn.profile

    @property
    def context(self) -> Any:
        """The run's `Context`, with your own fields."""
        return self._turn.context

    def warn(self, warning: str) -> None:
        """Add a line to the result's warnings."""
        self._turn.warn(warning)

    def ask(self, instructions: str, text: str) -> str:
        """The main model's reply. The instructions stay whole, and the text is extracted if it would not fit."""
        step, settings = self._step, self._turn.settings
        messages = [SystemMessage(instructions), HumanMessage(Material.of(text).cited())]
        request = Request(messages, self.goal, quotes=step.quotes)
        model = self._turn.services.models.main(settings)
        return str(step.caller.call(model, request, settings.budget, step.agent).text)
