"""What a run tells its caller while it works."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Event:
    """`data` is a list of `StepTrace` for `plan`, one for `step`, and the `Result` for `result`.

    A `token` has a piece of the answer as its `text`. `restart` withdraws the tokens so far.
    """

    kind: Literal["plan", "step", "token", "restart", "result"]
    text: str = ""
    data: Any = None

    def to_json(self) -> dict[str, Any]:
        """Safe to send to the user's browser: it holds no prompt, and of the sources only what the answer cites."""
        match self.kind:
            case "plan":
                return {"kind": "plan", "steps": [step.report() for step in self.data]}
            case "step":
                return {"kind": "step", **self.data.report()}
            case "result":
                return {"kind": "result", **self.data.to_json()}
        return {"kind": self.kind, "text": self.text}
