"""A quick test of an LLM judge that needs no ratings: good outputs, spoilt in known ways."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vbench.analysis.cases import working
from vbench.analysis.data import StudyData, load_study
from vbench.analysis.view import View, scores_of
from vbench.domain.defaults import SPOILT_OUTPUTS
from vbench.domain.errors import VbenchError
from vbench.domain.study import Filters
from vbench.pipeline.engine.plan import TaskReply, with_counts
from vbench.pipeline.judging import protocol
from vbench.pipeline.judging.llm_judge import LlmJudge
from vbench.pipeline.judging.plan import JudgingOrder, judge_and_view
from vbench.pipeline.judging.trial import Item, TrialCalls, items_of
from vbench.reports.agreement.spoilt import SPOILT
from vbench.stats.clusters import Ints
from vbench.store.database import Connection
from vbench.store.results import spoilt_scores, verdicts
from vbench.store.results.spoilt_scores import SpoiltScore
from vbench.text import spoiling
from vbench.text.labels import counted

_READ_FOR_EACH = 10  # generations that are read for each one that is wanted
_BY_FAULT: dict[str, Callable[[str], str | None]] = {
    spoiling.OTHER_SCRIPT: spoiling.in_other_script,
    spoiling.CUT_OFF: spoiling.cut_off,
    spoiling.PADDED: spoiling.padded,
    spoiling.CONTROL: "{}\n".format,  # another request, with the same words
}


class Change(NamedTuple):
    fault: str | None  # None for the output as it is
    donor: int | None = None  # the generation whose output takes its place


@dataclass(kw_only=True)
class SpoiltPlan(TrialCalls):
    changes: Sequence[Change]  # of each item
    criterion: str

    def summary(self) -> str:
        outputs = counted(len({item.generation_id for item in self.items}), "output")
        work = f"{outputs} to judge as they are and spoilt, with {self.judge.version}"
        return with_counts(f"{work}: {self.calls_and_cost()}.", self.savings())

    def shown(self, place: int) -> list[int]:
        return [*super().shown(place), *filter(None, [self.changes[place].donor])]

    def texts(self, connection: Connection, ids: list[int]) -> dict[int, verdicts.StoredCase]:
        donors = verdicts.cases(connection, [d for at in ids if (d := self.changes[at].donor)])
        found = {}
        for place, (prompt, output, context) in super().texts(connection, ids).items():
            fault, donor = self.changes[place]
            spoilt: str | None = output
            if fault == spoiling.OTHER_ANSWER:
                spoilt = _as_sent(donors[donor]) if donor in donors else None
            elif fault:
                spoilt = _BY_FAULT[fault](_as_sent((prompt, output, context)))
            if spoilt is not None:
                found[place] = prompt, spoilt, context
        return found

    def save(self, connection: Connection, answers: Sequence[TaskReply]) -> None:
        found = self.answers(connection)
        scored = {(self.items[at][0], self.changes[at].fault): found[at].scores for at in found}
        stored = verdicts.prompt_ids(connection, {at for at, _ in scored})
        rows = [
            SpoiltScore(at, criterion, fault, scored[at, None][criterion], score)
            for (at, fault), scores in scored.items()
            if fault and (at, None) in scored and at in stored
            for criterion, score in scores.items()
        ]
        spoilt_scores.add(connection, self.store_version(connection), rows)

    def result(self) -> list[str]:
        view = View(load_study(self.store, self.study.name, self.criterion), Filters(), None)
        return [SPOILT.finding(SPOILT.run(view, [self.judge.version]))]


def _as_sent(case: verdicts.StoredCase) -> str:
    """Scrub an output first, since the scrubber would not know a name in another script."""
    return str(protocol.JudgeCase.of(*case).parts["output"])


def _likely_good(view: View, judge: LlmJudge) -> Ints:
    """Order the generations so that those which passed come first, one of each prompt at a time."""
    data, mark = view.data, view.criterion.pass_mark
    scores = np.full(len(data.generations), np.nan)
    for version in (judge.version, data.default_judge):
        if version in data.versions:
            scores = np.where(np.isnan(scores), data.judged(version)[0], scores)
    scores = np.fmin(scores, data.derived(scores_of, "human", None))[view.rows]
    parts = view.rows[scores >= mark], view.rows[np.isnan(scores)]
    return np.concatenate([working.shuffled(view, rows) for rows in parts])


def plan_spoilt(study: StudyData, order: JudgingOrder) -> SpoiltPlan:
    (judge, view), count = judge_and_view(study, order), order.limit or SPOILT_OUTPUTS
    data, rows = view.data, _likely_good(view, judge)[: count * _READ_FOR_EACH]
    with data.store.reading() as connection:
        cases = verdicts.cases(connection, data.generations.index[rows].tolist())
    by_prompt: dict[str, Item] = {}
    for item in items_of(data, rows):
        case = cases.get(item.generation_id)
        if case and case[1].strip() and len(by_prompt) < count:
            by_prompt.setdefault(case[0], item)
    if not (chosen := list(by_prompt.values())):
        if len(rows):
            fix = "Widen the filters, or import the prompt and output columns."
            raise VbenchError("No output here has text to spoil", fix)
        cause = f"Every output here scores under the pass mark, {view.criterion.pass_mark:g}"
        raise VbenchError(
            f"{cause}, so none is good enough to spoil", "Widen the filters, or lower it."
        )

    def donor(place: int) -> int | None:
        """Find another prompt's output, in the same language if there is one."""
        own, others = cases[chosen[place].generation_id], chosen[place + 1 :] + chosen[:place]
        ids = [one.generation_id for one in others if cases[one.generation_id][1] != own[1]]
        language = dict(own[2].fields).get("language")
        alike = (at for at in ids if dict(cases[at][2].fields).get("language") == language)
        return next(alike, next(iter(ids), None))

    faults = (None, *spoiling.FAULTS)
    return SpoiltPlan(
        store=data.store,
        study=data.study,
        title=f"Testing {judge.version} on spoilt outputs",
        role="tests of a judge",
        judge=judge,
        items=[item for item in chosen for _ in faults],
        changes=[
            Change(fault, donor(place) if fault == spoiling.OTHER_ANSWER else None)
            for place in range(len(chosen))
            for fault in faults
        ],
        criterion=view.criterion.name,
    ).prepared()
