"""The run of a judge that is code, for which vbench calls no model."""

import asyncio
import inspect
import time
from collections.abc import Awaitable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import Any

import pandas as pd

from vbench.domain.records import Verdict
from vbench.domain.schema import DEFAULT_FAILURE_MODES, Criterion, FailureMode
from vbench.domain.study import JudgeVersion, StudySettings
from vbench.pipeline.engine.plan import FreePlan, with_counts
from vbench.pipeline.engine.progress import Progress
from vbench.pipeline.judging.code_judge import Case, CodeJudge, NoScore
from vbench.pipeline.judging.fit import additions_in_words
from vbench.store import studies
from vbench.store.database import Connection, patiently
from vbench.store.results import frames, verdicts
from vbench.store.results.contexts import contexts
from vbench.text.labels import counted
from vbench.text.reasoning import answer_of

LABELS = ("model", "language", "bucket", "finish_reason")
_AT_ONCE = 1000
_STORE_EVERY_SECONDS = 1
Outcome = Sequence[Verdict] | NoScore


@dataclass(kw_only=True)
class CodePlan(FreePlan):
    verb = "Judged"

    judge: CodeJudge
    missing: pd.DataFrame  # generations, with their `LABELS`
    rejudge: bool
    done: int
    without_reference: int
    without_text: int = 0

    @property
    def version(self) -> JudgeVersion:
        return self.judge.version

    @property
    def total(self) -> int:
        return len(self.missing)

    def summary(self) -> str:
        cost = "" if self.judge.code_hash else ": 0 calls, no cost"
        counts = {
            "Already judged": self.done,
            "Left out for lack of text": self.without_text,
            "Left out for lack of a reference": self.without_reference,
        }
        work = f"{counted(self.total, 'generation')} to judge with {self.version}"
        return with_counts(f"{work}{cost}.", counts)

    def carry_out(self, progress: Progress, stop: Event, concurrency: int) -> None:
        progress.is_metered = not self.judge.code_hash
        progress.started_at, unscored = time.monotonic(), 0
        for cases, outcomes in self._scored(stop, concurrency):
            stored = patiently(partial(self._store, cases, outcomes, progress), stop)
            for at, outcome in stored.items():
                if isinstance(outcome, NoScore):
                    progress.count_failure([cases[at].model], str(outcome))
                elif outcome:
                    progress.done += 1
                else:
                    unscored += 1
                    progress.total -= 1
            progress.total -= len(outcomes) - len(stored)
        if unscored:
            progress.warn(f"{self.version} gave no verdict on {counted(unscored, 'generation')}.")
        if self.judge.warning:
            progress.warn(self.judge.warning)

    def _scored(
        self, stop: Event, concurrency: int
    ) -> Iterator[tuple[dict[int, Case], dict[int, Outcome]]]:
        """Score outside any transaction, since a user's function may be slow."""
        with closing(asyncio.Runner()) as loop:  # which starts only if something is awaited
            for start in range(0, self.total, _AT_ONCE):
                ids = self.missing.index[start : start + _AT_ONCE].tolist()
                cases = patiently(partial(self._read, ids), stop)
                outcomes: dict[int, Outcome] = {at: () for at in ids if at not in cases}
                awaited: dict[int, Awaitable[Outcome]] = {}
                stored_at, last = time.monotonic(), next(reversed(cases), None)
                for at, case in cases.items():
                    try:
                        found = self.judge.score(case)
                    except NoScore as failure:
                        outcomes[at] = failure
                    else:
                        if inspect.isawaitable(found):
                            awaited[at] = found
                        else:
                            outcomes[at] = found
                    is_stopped = stop.is_set()
                    if awaited and (len(awaited) == concurrency or at == last or is_stopped):
                        outcomes |= loop.run(_gathered(awaited))
                        awaited = {}
                    if is_stopped:
                        yield cases, outcomes
                        return
                    if time.monotonic() > stored_at + _STORE_EVERY_SECONDS:
                        yield cases, outcomes
                        outcomes, stored_at = {}, time.monotonic()
                yield cases, outcomes

    def _read(self, ids: list[int]) -> dict[int, Case]:
        with self.store.reading() as connection:
            return self._cases(connection, ids)

    def _cases(self, connection: Connection, ids: list[int]) -> dict[int, Case]:
        texts = frames.texts(connection, ids).sort_index().dropna(subset="output")
        table = texts.join(self.missing[list(LABELS)]).astype(object)
        rows: Any = table.where(table.notna(), None).to_dict("index")
        found = contexts(connection, list(rows))
        return {
            at: Case(**row | {"output": answer_of(row["output"])}, context=found[at])
            for at, row in rows.items()
        }

    def _store(
        self, cases: dict[int, Case], outcomes: dict[int, Outcome], progress: Progress
    ) -> dict[int, Outcome]:
        """Store and return the outcomes whose text was not withdrawn or redacted meanwhile."""
        judge = self.judge
        with self.store.writing() as connection:
            now = self._cases(connection, list(outcomes))
            kept = {at: outcomes[at] for at, case in now.items() if case == cases.get(at)}
            if not any(kept.values()):
                return kept
            version_id = studies.version_id(
                connection, self.study.id, self.version, judge.code_hash
            )
            if judge.code_hash:  # code that only failed may have had this version before
                verdicts.set_prompt_hash(connection, version_id, judge.code_hash)
            judged = verdicts.current_keys(connection, version_id, kept, judge.criterion)
            rows: list[tuple[int, Verdict, int | None]] = []
            for at, outcome in kept.items():
                if isinstance(outcome, NoScore):
                    verdicts.add_failures(connection, version_id, [at], str(outcome))
                elif self.rejudge or at not in judged:
                    rows += [(at, verdict, None) for verdict in outcome]
            study = studies.study_with_id(connection, self.study.id)
            settings = _declaring(study.settings, [verdict for _, verdict, _ in rows])
            studies.save_settings(connection, study.id, settings)
            verdicts.add_verdicts(connection, version_id, rows)
            is_primary = bool(rows and judge.code_hash and study.primary == judge.succeeds)
            if is_primary:
                studies.set_primary(connection, study.id, self.version)
            studies.note_additions(connection, study.id)
        for note in additions_in_words(str(self.version), study.settings, settings):
            progress.warn(note)
        if is_primary and judge.succeeds:
            progress.warn(f"{self.version} is now the primary judge, in place of {judge.succeeds}.")
        return kept


async def _gathered(awaited: dict[int, Awaitable[Outcome]]) -> dict[int, Outcome]:
    async def settled(one: Awaitable[Outcome]) -> Outcome:
        try:
            return await one
        except NoScore as failure:
            return failure

    return dict(zip(awaited, await asyncio.gather(*map(settled, awaited.values())), strict=True))


def _declaring(settings: StudySettings, given: Sequence[Verdict]) -> StudySettings:
    """Add the failure modes that verdicts name, and their criteria, on the study's scale."""
    usual = {mode.name: mode for mode in DEFAULT_FAILURE_MODES}
    criteria = dict.fromkeys(verdict.criterion for verdict in given)
    modes = dict.fromkeys(verdict.failure_mode for verdict in given if verdict.failure_mode)
    return settings.adding(
        [Criterion(name, settings.scale, settings.pass_mark) for name in criteria],
        [usual.get(name, FailureMode(name)) for name in modes],
    )
