"""Trying a judge prompt on chosen cases. No verdict is stored, and the calls can be reused."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from vbench.analysis.cases import working
from vbench.analysis.data import StudyData
from vbench.analysis.view import View
from vbench.domain.defaults import TRIAL_CASES
from vbench.domain.errors import VbenchError
from vbench.domain.study import JudgeVersion
from vbench.pipeline.engine.plan import Target, Task, TaskReply, with_counts
from vbench.pipeline.judging import replies
from vbench.pipeline.judging.judge_calls import JudgeCalls
from vbench.pipeline.judging.llm_judge import earlier_version, input_tokens
from vbench.pipeline.judging.plan import JudgingOrder, judge_and_view
from vbench.stats.clusters import Floats, Ints
from vbench.store.database import Connection
from vbench.store.engine import auxiliary, calls
from vbench.store.results import verdicts
from vbench.text.labels import counted
from vbench.text.locales import using_locale

CHANCE = (
    "Some cases were picked for being wrong, so any edit may fix a few by chance. Only the "
    "held-out prompts can show a gain."
)


class Item(NamedTuple):
    generation_id: int
    model: str
    sample: int


def items_of(data: StudyData, rows: Ints) -> list[Item]:
    chosen = data.generations.iloc[rows]
    return list(map(Item, chosen.index.tolist(), chosen["model"], chosen["sample"].tolist()))


@dataclass(kw_only=True)
class TrialCalls(JudgeCalls):
    """The very requests that judging these generations would send. A target is an item's place."""

    verb = "Tried"
    noun = "case"

    role: str  # what the spend report calls it
    items: Sequence[Item]
    keys: dict[int, str] = field(default_factory=dict)  # of each item that can be judged

    def prepared(self) -> Self:
        """Count the calls. A plan is of no use before this."""
        tasks: dict[str, Task] = {}
        with using_locale(self.study.settings.locale), self.store.reading() as connection:
            for place, case in self.texts(connection, list(range(len(self.items)))).items():
                _, model, sample = self.items[place]
                key, request = self.judge.key_and_request(case, sample, None)
                tokens = input_tokens(request), self.judge.likely_output_tokens
                task = tasks.setdefault(key, Task(key, self.judge.model, sample, [], *tokens))
                task.targets.append(Target(place, model))
                self.keys[place] = key
            self.take(connection, tasks.values())
        self.warnings += self.judge.notes if self.tasks else []
        return self

    def summary(self) -> str:
        work = f"{counted(self.total, 'case')} to try with {self.judge.name}"
        return with_counts(f"{work}: {self.calls_and_cost()}.", self.savings())

    def shown(self, place: int) -> list[int]:
        """List the generations whose text is in an item's request."""
        return [self.items[place].generation_id]

    def texts(self, connection: Connection, ids: list[int]) -> dict[int, verdicts.StoredCase]:
        self.judge = self.judge.reread(connection)
        wanted = {place: self.items[place].generation_id for place in ids}
        stored, examples = verdicts.cases(connection, wanted.values()), self.judge.examples.cases
        found = {place: stored[at] for place, at in wanted.items() if at in stored}
        return {place: case for place, case in found.items() if case[:2] not in examples}

    def store_settings(self, connection: Connection) -> list[int]:
        return [auxiliary.auxiliary_id(connection, self.study.id, self.role, self.judge.model.name)]

    def owner(self, connection: Connection, task: Task) -> dict[str, int]:
        return {"auxiliary_id": self.stored_ids(connection)[0]}

    def link_calls(self, connection: Connection, tasks: Mapping[int, Task]) -> None:
        uses = ((at, self.shown(one.row_id)) for at, task in tasks.items() for one in task.targets)
        self.quote(connection, uses)

    def save(self, connection: Connection, answers: Sequence[TaskReply]) -> None:
        """Store nothing beside the calls, from which `answers` reads."""

    def answers(self, connection: Connection | None = None) -> dict[int, replies.JudgeAnswer]:
        """Give the judge's answer for each item that has one by now, by its place."""
        with nullcontext(connection) if connection else self.store.reading() as reader:
            return self.answers_in(calls.outcomes(reader, set(self.keys.values())))

    def answers_in(self, outcomes: Mapping[str, calls.Outcome]) -> dict[int, replies.JudgeAnswer]:
        """Give the same from outcomes that have been read already."""
        found = {place: outcomes[key].reply for place, key in self.keys.items() if key in outcomes}
        return {at: replies.parse(text, self.judge.prompt) for at, text in found.items() if text}

    def scores(self, criterion: str) -> Floats:
        """Give each item's score, or NaN."""
        scores = np.full(len(self.items), np.nan)
        for place, answer in self.answers().items():
            scores[place] = answer.scores[criterion]
        return scores


@dataclass(kw_only=True)
class TrialPlan(TrialCalls):
    """A draft on a few working cases, beside an earlier version's verdicts."""

    view: View
    rows: Ints
    before: JudgeVersion | None

    def result(self) -> list[str]:
        asked = list(self.keys)
        after = self.scores(self.view.criterion.name)[asked]
        found = working.changes_in_words(self.view, self.rows[asked], self.before, after)
        return [found] if found else []


def plan_trial(study: StudyData, order: JudgingOrder, before: JudgeVersion | None) -> TrialPlan:
    """Plan to try the order's draft beside a version, which for None is the likeliest one."""
    (judge, view), count = judge_and_view(study, order), order.limit or TRIAL_CASES[-1]
    data = view.data
    before = before if before in data.versions else earlier_version(data, judge)
    examples = data.cells.rows_of([one.generation_id for one in judge.examples.chosen])
    rows = working.trial_rows(view, before, count, without=examples)
    plan = TrialPlan(
        store=data.store,
        study=data.study,
        title=f"Trying a draft with {judge.name}",
        role="judge prompt trials",
        judge=judge,
        items=items_of(data, rows),
        view=view,
        rows=rows,
        before=before,
    ).prepared()
    if not plan.total:
        fix = "Widen the filters, or import the prompt and output columns."
        raise VbenchError("No working case here has text to try the draft on", fix)
    return plan
