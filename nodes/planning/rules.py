"""The rule-based planner: the plan of a run with no model, and whatever another plan leaves unsaid.

Nothing else reads a goal's words for what they mean, or knows a built-in agent by name.
"""

import re
from typing import Any, cast

from ...core.trace import Format, Work
from ...models.endpoint import HOW_TO_CONNECT
from ...reduction import is_general
from ...registry import Agent, AgentRegistry
from ...runtime.turn import Turn
from ...state import PlanStep
from .references import dependencies, unused_sources

_LANGUAGE = (
    r"(?:english|(?:simplified |traditional |mandarin )?chinese|mandarin|french|german|spanish|japanese|korean"
    r"|portuguese|italian|russian|arabic|dutch|hindi|vietnamese|thai)"
)
# As a request, and not as in "rates translate into margins" or 翻译费用.
_TRANSLATION = re.compile(
    r"(?:^|[.:;,!?\n]|\b(?:please|and|then|now|just|you(?: to)?|help me)\b)\W*translate\b"
    r"|\btranslate (?:this|it|these|that|all|everything)\b|\bproofread\b|校对"
    rf"|\btranslation of (?:this|these|the (?:whole|full|text))"
    rf"|(?:^|\b(?:give|make|write|produce|prepare|need|want)(?: me)? )(?:an? )?{_LANGUAGE} (?:translation|version)\b"
    rf"|\b(?:put|render|convert|turn|rewrite)\b.{{0,40}}\bin(?:to)? {_LANGUAGE}\b"
    r"|(?:^|[，。：\s请并再]|帮我|全文)翻译(?![费员者])|译[成为]|翻成|翻译(?:一下|[。！]?$)|[改转换][成为]\w{1,3}[文语]",
    re.IGNORECASE,
)
_CONDENSE = re.compile(
    r"\b(?:summari[sz]e|condense|(?:write|give|make)(?: \w+){1,3} (?:summary|brief))\b"
    r"|(?:^|[请并再，和后先我])(?:总结|概括)",
    re.I,
)
_EVERY_ITEM = re.compile(
    r"\b(?:list|extract|find|enumerate|name|identify|give|show|collect|tabulate|what are|who are)\b"
    r"(?: \w+){0,4} (?:all|every|each)\b(?! (?:paragraph|sentence|bullet|point|answer)s?\b)"
    r"|\b(?:complete|full|exhaustive) list\b|^\W*(?:enumerate|all|every)\b"
    r"|\b(?:table|list) of (?:all|every)\b|列出(?![^，。]{0,12}(?:主要|最|前|[两三五\d]+[个条项点]|要点))"
    r"|(?:^\W*(?:please )?list|\ba list of) the "
    r"(?!(?:top|main|key|most|first|last|\d+|two|three|four|five|ten|\w+est)\b)"
    r"|(?:列|找出|提取|给出|写出|整理|摘录)[^，。；]{0,12}(?:所有|全部|每(?![日天周月年]))"
    r"|(?:所有|全部|每[一个位条项])[^。；]{0,20}(?:列出|哪些)"
    r"|逐[一条项]|完整.{0,4}(?:清单|名单|列表)",
    re.IGNORECASE,
)
_SHORTER = re.compile(
    r"\b(?:summar\w+|brief|overview|gist|key points|main points|tl;?dr)\b|总结|概括|摘要|概述|要点", re.IGNORECASE
)
_COUNT = re.compile(r"\bhow (?:many times|often)\b|^\W*count\b|(?:多少|几)次", re.IGNORECASE)
_MAY_NEED_ALL = re.compile(r"\bhow many\b|多少[个条位项处]|几[个条位项处]|统计", re.IGNORECASE)
_FICTION = re.compile(r"\b(?:story|poem|scene|tale|song|fiction)\b|故事|诗|小说|童话", re.IGNORECASE)
_QUESTION = re.compile(
    r"[?？]|^\W*(?:what|who|when|where|which|why|how|did|does|do|is|are|was|were)\b|什么|多少|为何|如何|怎么|哪|谁|吗",
    re.IGNORECASE,
)
_JSON = re.compile(
    r"\b(?:as|in|into|output|return|give|produce)(?: me)?(?: an?)?(?: valid| plain| one| single)? json\b"
    r"(?! (?:log|file))"
    r"|(?<![\w.])json(?: only|:|\W*$)|[用以成为出] ?json|json ?(?:格式|形式|输出)",
    re.IGNORECASE,
)
_OTHER_FORM = re.compile(
    r"\b(?:as|in|into) (?:an? )?(?:yaml|xml|csv|(?:markdown )?table)\b|[用以成]表格", re.IGNORECASE
)
_REVISION = re.compile(
    r"\b(?:make|rewrite|shorten|translate) (?:it|that)\b|^\W*(?:shorter|longer)|[短长]一[点些]", re.I
)
_WRITING = re.compile(r"\b(?:write|rewrite|draft|compose|translate|explain|e-?mail)\b|写|翻译|解释|起草", re.IGNORECASE)
_RANK_OR_SUM = re.compile(
    r"\b(?:sum|add up|combined|average|the mean|median|(?:high|low|larg|small|bigg|great)est|(?:top|bottom) \w+|rank"
    r"|m(?:ax|in)imum|most|least)\b|总和|之和|求和|平均|均值|中位数|最[高低大小多少]|排名|前[\d一二两三四五六七八九十]",
    re.IGNORECASE,
)
_MAY_BE_STATED = re.compile(r"\b(?:total|count|how many|number of)\b|[合总]计|总额|[一总]共|多少|几", re.IGNORECASE)
_WHAT_CHANGED = re.compile(
    r"\b(?:changed|changes|differ\w*|diff|redline|edits|amended|revised)\b"
    r"|\bcompare(?: (?:the|these|both|two))*(?: (?:versions|drafts|contracts|documents|files|them)\b|\W*$)"
    r"|区别|差异|不同|变化|改动|修改|变更|改了|(?:对比|比较)(?:一下)?这?两",
    re.IGNORECASE,
)


def warn_of_no_model(turn: Turn) -> None:
    turn.warn("No model was used: the answer is taken or computed from the sources.")
    if any(pattern.search(turn.goal) for pattern in (_WRITING, _FICTION, _REVISION)):
        turn.warn(f"This goal needs a model to write. {HOW_TO_CONNECT}")


def asks_what_changed(goal: str) -> bool:
    return bool(_WHAT_CHANGED.search(goal))


def plan_for(turn: Turn) -> list[dict[str, Any]]:
    if _REVISION.search(turn.goal) and turn.last_answer and not turn.new_sources:
        return [{"agent": "Writer", "input": {"previous_content": "$$LAST_ANSWER$$"}}]
    if not turn.sources:
        return [{"agent": "Researcher", "input": {"topic_query": "$$GOAL$$"}}]
    new = [f"$$SOURCE_{number}$$" for number, _ in enumerate(turn.new_sources, 1)]
    if 2 in (len(new), len(turn.sources)) and asks_what_changed(turn.goal) and turn.allows("Comparer"):
        before, after = ("$$SOURCE_2$$", "$$SOURCE_1$$") if len(new) == 1 else ("$$SOURCE_1$$", "$$SOURCE_2$$")
        return [{"agent": "Comparer", "input": {"before": before, "after": after}}]
    if len(new) > 2 and asks_what_changed(turn.goal):
        turn.warn("To list the changes between versions, give two files, the older first.")
    if _is_for_the_analyst(turn):
        return [{"agent": "Analyst", "input": {"tables": new or "$$ALL_SOURCES$$", "question": "$$GOAL$$"}}]
    inputs = {"text_to_summarize": new or "$$ALL_SOURCES$$", "summary_objective": "$$GOAL$$"}
    return [{"agent": "Summarizer", "input": inputs}]


def _is_for_the_analyst(turn: Turn) -> bool:
    """Rows picked for their words are no rank or sum. The Analyst computes it, or says that it needs a model."""
    if not (_RANK_OR_SUM.search(turn.goal) or _MAY_BE_STATED.search(turn.goal)) or not turn.allows("Analyst"):
        return False
    from ...specialists.tables import query_by_rule, read_tables

    texts = [turn.archive.text(source.id) for source in turn.new_sources or turn.sources]
    tables = read_tables((text, text.places) for text in texts)
    if sum(table.end - table.start for table in tables) * 2 < sum(map(len, texts)):
        return False
    headings = {column.name.lower() for table in tables for column in table.columns}  # such as "Minimum order"
    named = "\n".join(heading for heading in headings if heading in turn.goal.lower())
    if query_by_rule(turn.goal, tables) or any(word not in named for word in _RANK_OR_SUM.findall(turn.goal.lower())):
        return True
    turn.warn(
        f"These rows were picked for their words. Adding them up or counting them needs a model. {HOW_TO_CONNECT}"
    )
    return False


def completed(steps: list[PlanStep], turn: Turn, registry: AgentRegistry) -> list[PlanStep]:
    """The steps with an answer at their end, and each with its kind of work. What a step states is never changed."""
    done: list[PlanStep] = []
    for step in _with_sources(_with_writer(steps, turn, registry), turn):
        agent, inputs = registry[step["agent"]], step["input"]
        feeding = [
            "list" if earlier["agent"] == "Comparer" else earlier["work"]
            for earlier in done
            if earlier["step"] in dependencies(inputs) and (earlier["agent"] == "Comparer" or _reads(earlier, registry))
        ]
        work = step.get("work") or _work(agent, inputs, feeding, turn)
        filled: Any = {"step": step["step"], "agent": agent.name, "work": work}
        form = step.get("form") or form_in(_objective(agent, inputs, turn))
        filled |= {"form": form} if form != "text" or "form" in step else {}
        done.append(filled | {"input": without_scope(agent, inputs)})
    return done


def work_in(words: str, *, can_read_all: bool) -> Work:
    """In doubt it is the reading that loses nothing, where there is a model to do that reading."""
    listing = _EVERY_ITEM.search(words)
    if _TRANSLATION.search(words) and not _CONDENSE.search(words):
        return "translate"
    # In "summarize, and give all the figures" the list is a detail; in "list all, with a summary of each" it leads.
    if listing and not _SHORTER.search(words, 0, listing.end()):
        return "list"
    if _COUNT.search(words):
        return "count"
    if _FICTION.search(words) and not _QUESTION.search(words):
        return "fiction"
    if is_general(words) or _SHORTER.search(words):
        return "summarize"
    is_sure = _QUESTION.search(words) and not _MAY_NEED_ALL.search(words)
    return "lookup" if is_sure or not can_read_all else "summarize"


def form_in(words: str) -> Format:
    return "json" if _JSON.search(words) else "other" if _OTHER_FORM.search(words) else "text"


def has_scope(agent: Agent, inputs: dict[str, Any]) -> bool:
    """A Summarizer step may say its kind of work as the input `scope`."""
    return bool(agent.traits.get("condenses")) and "scope" in inputs.keys() - agent.inputs.model_fields.keys()


def without_scope(agent: Agent, inputs: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in inputs.items() if key != "scope"} if has_scope(agent, inputs) else inputs


def _work(agent: Agent, inputs: dict[str, Any], feeding: list[Work], turn: Turn) -> Work:
    asked = work_in(turn.goal, can_read_all=turn.has_model)
    if not agent.traits.get("condenses"):
        if agent.in_parts in inputs:
            return "translate" if asked == "translate" else "rewrite"
        fed = next((work for work in ("list", "count", "lookup") if work in feeding), None)
        return asked if asked == "fiction" or fed is None else cast(Work, fed)
    if (scope := inputs.get("scope")) == "every" or asked == "list":
        return "list"
    if scope == "focused":
        return "lookup"
    own = work_in(_objective(agent, inputs, turn), can_read_all=turn.has_model)
    work = asked if asked in ("translate", "count") else own
    return "summarize" if work == "fiction" or (work == "lookup" and turn.has_model) else work


def _reads(step: PlanStep, registry: AgentRegistry) -> bool:
    return bool(registry[step["agent"]].traits.get("condenses"))


def _objective(agent: Agent, inputs: dict[str, Any], turn: Turn) -> str:
    if not agent.traits.get("condenses"):
        return ""
    return str(inputs.get(list(agent.inputs.model_fields)[1], "")).replace("$$GOAL$$", turn.goal)


def _with_sources(steps: list[PlanStep], turn: Turn) -> list[PlanStep]:
    """A Writer with no text gets the files. Pasted text was part of the goal, so it always gets that."""
    last = steps[-1]
    if last["agent"] != "Writer":
        return steps
    has_text = last["input"].keys() & {"facts", "previous_content"}
    unused = unused_sources(steps, turn).items()
    added = [f"$${name}$$" for name, source in unused if source.kind == "pasted" or not has_text]
    if not (has_text or turn.new_sources) and turn.sources and turn.state["turn"]["given_plan"] is not None:
        added = ["$$ALL_SOURCES$$"]
    facts = [*filter(None, [last["input"].get("facts")]), *added]
    return [*steps[:-1], {**last, "input": last["input"] | {"facts": facts}}] if added else steps


def _with_writer(steps: list[PlanStep], turn: Turn, registry: AgentRegistry) -> list[PlanStep]:
    """Only an agent that gives answers can give a schema's form, and a blueprint is no answer to a goal."""
    gives, facts = {step["step"]: registry[step["agent"]].traits.get("gives") for step in steps}, turn.state["turn"]
    last = steps[-1]["step"]
    if gives[last] == "answer" or not (facts["schema"] or (gives[last] == "guide" and facts["given_plan"] is None)):
        return steps
    inputs: dict[str, Any] = {}
    for number in sorted(gives.keys() - dependencies(steps)):
        inputs.setdefault("blueprint" if gives[number] == "guide" else "facts", []).append(f"$$STEP_{number}_OUTPUT$$")
    return [*steps, {"step": last + 1, "agent": "Writer", "input": inputs}]
