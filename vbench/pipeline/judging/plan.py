"""What a judging run would do and cost. Planning sends nothing and stores nothing."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from vbench.analysis.data import StudyData
from vbench.analysis.view import View
from vbench.checks import rules
from vbench.domain.errors import VbenchError, quoted
from vbench.domain.keys import content_key
from vbench.domain.study import Filters, JudgePrompt, JudgeVersion, Study
from vbench.domain.vocabulary import RULES
from vbench.llm.providers import Model, find_model
from vbench.pipeline.judging import library, protocol
from vbench.store import calls, frames, studies
from vbench.store.database import Store
from vbench.text.labels import counted, money
from vbench.text.tokens import rough_tokens

MAX_TOKENS = 1024
_TYPICAL_REPLY_TOKENS = 110


@dataclass(frozen=True, slots=True, kw_only=True)
class Order:
    """What the user asked to have judged. `filters` are in the study's own spelling."""

    judge: str
    prompt: str | None
    filters: Filters = field(default_factory=Filters)
    rated_only: bool = False
    max_tokens: int = MAX_TOKENS


@dataclass(frozen=True, slots=True)
class LlmJudge:
    model: Model
    prompt: JudgePrompt
    max_tokens: int

    def request(self, case: protocol.Case) -> dict[str, Any]:
        return {
            "model": self.model.name,
            "messages": protocol.messages(self.prompt, case),
            "temperature": 0,
            "max_tokens": self.max_tokens,
            "response_format": protocol.response_format(self.prompt.scale),
        }

    def key(self, case: protocol.Case, sample: int) -> str:
        return content_key(self.request(case), self.model.endpoint, sample)


@dataclass(slots=True)
class Task:
    """One call. Generations that would send the very same request share it."""

    key: str
    case: protocol.Case
    generations: dict[int, str] = field(default_factory=dict)  # id → model


@dataclass(slots=True, kw_only=True)
class Plan:
    store: Store
    study: Study
    version: JudgeVersion
    llm: LlmJudge | None  # None for `rules`
    selected: int
    done: int = 0
    without_text: int = 0
    replaced: int = 0  # verdicts from another endpoint or setting, which the new ones supersede
    tasks: list[Task] = field(default_factory=list)
    cached: dict[int, calls.CachedVerdict] = field(default_factory=dict)
    for_rules: dict[int, rules.Answer] = field(default_factory=dict)

    @property
    def to_judge(self) -> int:
        return self.selected - self.done - self.without_text

    @property
    def estimate(self) -> float | None:
        """Dollars, if every first attempt is valid. None if the model has no price."""
        if self.llm is None or not self.tasks:
            return 0.0
        if self.llm.model.price is None:
            return None
        frame = protocol.messages(self.llm.prompt, protocol.Case.of("", ""))
        fixed = sum(rough_tokens(message["content"]) for message in frame)
        read = sum(fixed + rough_tokens(task.case.prompt + task.case.output) for task in self.tasks)
        return self.llm.model.price.of(read, _TYPICAL_REPLY_TOKENS * len(self.tasks))

    def summary(self) -> str:
        estimate = self.estimate
        cost = f"cost unknown, as {self.version.judge} has no listed price"
        if estimate is not None:
            cost = f"about {money(estimate)}" if estimate else "no cost"
        sentences = [
            f"{counted(self.to_judge, 'generation')} to judge with {self.version}: "
            f"{counted(len(self.tasks), 'call')}, {cost}."
        ]
        for count, what in (
            (self.done, "Already judged"),
            (len(self.cached), "Answered from the cache"),
            (sum(len(task.generations) - 1 for task in self.tasks), "Sharing an identical call"),
            (self.without_text, "Left out for lack of text"),
            (
                self.replaced,
                "Judged before at another endpoint or token limit, and to be superseded",
            ),
        ):
            if count:
                sentences.append(f"{what}: {count:,}.")
        return " ".join(sentences)


def plan_judging(data: StudyData, order: Order) -> Plan:
    llm = None if order.judge == RULES else _llm_judge(data, order)
    version = JudgeVersion(order.judge, llm.prompt.name) if llm else rules.VERSION
    chosen = _chosen(data, order)
    plan = Plan(store=data.store, study=data.study, version=version, llm=llm, selected=len(chosen))
    with data.store.reading() as connection:
        chosen = chosen.join(frames.texts(connection, chosen.index))
        stored = studies.find_version(connection, data.study.id, version)
        judged = calls.current_keys(connection, stored.id) if stored else {}

    readable = chosen["output"].notna() & (chosen["prompt"].notna() | (llm is None))
    if not readable.any():
        raise VbenchError(
            f"The study {quoted(data.study.name)} has scores but no text for these generations",
            "Import their prompt and output columns first.",
        )
    plan.without_text = int((~readable).sum())
    rows: dict[Any, dict[Any, Any]] = chosen[readable].to_dict("index")
    if llm is None:
        plan.for_rules = {at: _answer(row) for at, row in rows.items() if at not in judged}
        plan.done = len(rows) - len(plan.for_rules)
    elif stored and stored.prompt_hash != llm.prompt.hash:
        _keep_imported_apart(plan, rows.keys() - judged.keys())
    else:
        _plan_calls(plan, llm, rows, judged, set(data.failed_ids(version)))
    return plan


def _llm_judge(data: StudyData, order: Order) -> LlmJudge:
    if order.prompt is None:
        raise VbenchError("An LLM judge needs a judge prompt", "Name one, such as --prompt v1.")
    prompt = library.get_prompt(data.store, order.prompt)
    library.require_scale(prompt, data.study)
    if data.study.settings.simulated and order.judge.startswith("sim-"):
        raise VbenchError(
            f"{order.judge} is a fictional judge and cannot be called",
            "Name a real model, such as openai/gpt-4o-mini, or use the rules judge.",
        )
    return LlmJudge(find_model(order.judge), prompt, order.max_tokens)


def _chosen(data: StudyData, order: Order) -> pd.DataFrame:
    frame = View(data, order.filters, None).generations
    if order.rated_only:
        frame = frame[frame["human_score"].notna()]
    if frame.empty:
        kind = "rated generation" if order.rated_only else "generation"
        if order.filters.active():
            raise VbenchError(f"No {kind} matches the filters", "Widen them.")
        raise VbenchError(
            f"The study {quoted(data.study.name)} has no {kind}", "Import some first."
        )
    return frame


def _answer(row: dict[str, Any]) -> rules.Answer:
    names = ("prompt", "output", "language", "bucket", "finish_reason")
    return rules.Answer(**{name: row[name] for name in names})


def _keep_imported_apart(plan: Plan, missing: set[int]) -> None:
    """Imported verdicts came from a prompt that we never saw, whatever it was called."""
    if missing:
        raise VbenchError(
            f"The verdicts of {plan.version} were imported, and may come from another text than "
            f"vbench's {plan.version.prompt}",
            "To keep them apart, save a copy of the prompt under a new name and judge with that.",
        )
    plan.done = plan.selected - plan.without_text


def _plan_calls(
    plan: Plan,
    llm: LlmJudge,
    rows: dict[int, dict[str, Any]],
    judged: dict[int, str | None],
    failed_before: set[int],
) -> None:
    tasks: dict[str, Task] = {}
    for generation_id, row in rows.items():
        case = protocol.Case.of(row["prompt"], row["output"])
        key = llm.key(case, row["sample"])
        if generation_id in judged and judged[generation_id] in (key, None):
            plan.done += 1
            continue
        plan.replaced += generation_id in judged
        tasks.setdefault(key, Task(key, case)).generations[generation_id] = row["model"]
    with plan.store.reading() as connection:
        for key, verdict in calls.cached_verdicts(connection, tasks).items():
            plan.cached |= dict.fromkeys(tasks.pop(key).generations, verdict)
    # Known trouble goes last, so that it cannot stop the run before the rest is done.
    plan.tasks = sorted(tasks.values(), key=lambda t: not failed_before.isdisjoint(t.generations))
