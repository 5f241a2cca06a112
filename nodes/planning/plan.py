"""The plan in the graph's state: its steps, their inputs, and how far each has come."""

from typing import Any

from ...core.errors import BudgetError
from ...core.material import Material, spans_in
from ...models.messages import compact
from ...registry import Agent, AgentRegistry
from ...runtime import budget
from ...runtime.citing.labels import COARSEST, labelled_size
from ...runtime.recording import record_plan, record_status
from ...runtime.step import Step
from ...runtime.summarizing.by_file import headings
from ...runtime.summarizing.parts import SMALLEST_PART
from ...runtime.turn import Turn
from ...state import PlanStep, State, StepProgress
from ...storage.namespace import digest
from .checks import checked
from .references import dependencies, resolve


class Plan:
    def __init__(self, turn: Turn, registry: AgentRegistry) -> None:
        """Steps that were edited in the state are checked like any plan. `corrections` then holds them."""
        self.turn, self.registry, steps = turn, registry, turn.state["steps"]
        self.corrections = adopted(checked(steps, turn, registry), turn, registry) if was_edited(turn.state) else {}
        self._steps: dict[int, PlanStep] = {step["step"]: step for step in self.corrections.get("steps", steps)}
        self.numbers = list(self._steps)
        self._hashes = hashes(list(self._steps.values()))
        self._resolved: dict[int, dict[str, Any]] = {}

    def agent(self, number: int) -> Agent:
        return self.registry[self._steps[number]["agent"]]

    def progress(self, number: int) -> StepProgress:
        made = self.turn.state["progress"].get(str(number), {})
        return made if made.get("of") == self._hashes[number] else {}

    def advanced(self, number: int, **made: Any) -> dict[str, StepProgress]:
        """The change to the state's `progress` for what a step has produced."""
        progress: Any = {"of": self._hashes[number], **made}
        return {str(number): progress}

    def is_done(self, number: int) -> bool:
        return "output" in self.progress(number)

    def is_ready(self, number: int) -> bool:
        return all(map(self.is_done, dependencies(self._steps[number]["input"])))

    def output(self, number: int) -> Any:
        return self.turn.archive.kept(self.progress(number)["output"])

    def resolved(self, number: int) -> dict[str, Any]:
        if number not in self._resolved:
            inputs = resolve(self._steps[number]["input"], self.turn, self.output)
            self._resolved[number] = self.agent(number).prepared(inputs)
        return self._resolved[number]

    def inputs(self, number: int) -> dict[str, Any]:
        """What the agent gets: the step's inputs with their references resolved, or what they were reduced to."""
        reduced = {
            key: self.turn.archive.kept(value) for key, value in self.progress(number).get("reduced", {}).items()
        }
        return self.agent(number).prepared(self.resolved(number) | reduced)

    def step(self, number: int) -> Step:
        turn, planned, is_last = self.turn, self._steps[number], number == self.numbers[-1]
        if not turn.allows(planned["agent"]):  # the roles may have changed since the run began
            raise _refused(turn, planned)
        gives = [self.agent(earlier).traits.get("gives") for earlier in self.numbers[:-1]]
        share = budget.evidence_share(turn, gives.count("evidence"), "guide" in gives)
        return Step(
            turn,
            number,
            planned["agent"],
            planned["work"],
            planned.get("form", "text"),
            is_last,
            budget.answer_share(turn) if is_last else share,
            spans_in(self.inputs(number)),
        )

    def sizes(self, number: int) -> dict[str, int]:
        """Tokens by input. Citation labels count too, where the text is small enough for them to matter."""
        room, texts = budget.room(self.turn), {key: Material.of(value) for key, value in self.inputs(number).items()}
        sizes = {key: self.turn.count(text) for key, text in texts.items()}
        model = self.turn.settings.model
        return sizes | {
            key: labelled_size(text, model, COARSEST) for key, text in texts.items() if model and sizes[key] <= room
        }

    def cuts(self, number: int, sizes: dict[str, int]) -> dict[str, int]:
        """The inputs to reduce, each with the tokens that it may keep."""
        agent, step = self.agent(number), self.step(number)
        if agent.traits.get("condenses"):
            return dict.fromkeys(agent.reducible & sizes.keys(), step.share)
        # An agent that works in parts takes all that must be kept. Only a source may first be read for its items.
        is_source = not dependencies([self._steps[number]["input"].get(key) for key in agent.reducible])
        is_read_first = is_source and not step.reworks and self.turn.settings.strategy != "extract"
        takes_all = (
            agent.in_parts
            and agent.in_parts not in sizes
            and (step.reworks or step.work == "list")
            and not is_read_first
        )
        texts = map(Material.of, self.inputs(number).values())
        is_by_file = any(not text.places and headings(text) for text in texts)  # a source among notes is still read
        if takes_all or (is_by_file and self.takes_files_in_parts(number)) or not self.turn.has_model:
            return {}
        return budget.cuts(self.turn, sizes, agent.reducible, agent.in_parts)

    def takes_files_in_parts(self, number: int) -> bool:
        """Whether the step can answer from notes on several files, a few files at a time."""
        in_parts, step = self.agent(number).in_parts, self.step(number)
        return bool(in_parts) and in_parts not in self.inputs(number) and step.work == "lookup" and not step.schema


def was_edited(state: State) -> bool:
    return state.get("checked") != digest(compact(state["steps"]))


def adopted(steps: list[PlanStep], turn: Turn, registry: AgentRegistry) -> dict[str, Any]:
    """The change that makes checked steps the run's plan. It stops before any is paid for if one could not run."""
    record_plan(turn, steps)
    if forbidden := [step for step in steps if not turn.allows(step["agent"])]:
        raise _refused(turn, forbidden[0])
    agents = [registry[step["agent"]] for step in steps]
    least = budget.least_budget(turn, any(agent.traits.get("gives") == "guide" for agent in agents))
    has_text = sum(source.tokens for source in turn.new_sources) > SMALLEST_PART
    if turn.has_model and has_text and any(agent.in_parts for agent in agents) and turn.settings.budget < least:
        raise BudgetError(least, turn.settings.budget)
    return {"steps": steps, "checked": digest(compact(steps))}


def hashes(steps: list[PlanStep]) -> dict[int, str]:
    """One for each step, which changes when it or a step that feeds it is edited."""
    found: dict[int, str] = {}
    for step in steps:
        found[step["step"]] = digest(compact(step), *(found[n] for n in sorted(dependencies(step["input"]))))[:12]
    return found


def _refused(turn: Turn, step: PlanStep) -> Exception:
    refusal = turn.refusal(step["agent"])
    record_status(turn, step["step"], "refused", error=str(refusal))
    return refusal
