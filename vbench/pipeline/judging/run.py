"""Carrying out a judging plan. Each result is committed as it arrives."""

import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from threading import Event

from vbench.checks import rules
from vbench.domain.errors import VbenchError, listing
from vbench.llm.budget import Budget
from vbench.pipeline.judging.asking import Asked, Asker
from vbench.pipeline.judging.plan import LlmJudge, Plan
from vbench.store import calls, judge_prompts, studies
from vbench.store.database import Connection
from vbench.text.labels import counted, money

CONCURRENCY = 8
_UNANSWERED_IN_A_ROW = 10
_RULES_AT_ONCE = 1000
_REFUSED = {
    "temperature": "does not take temperature 0, so it ran at its default and scores may vary",
    "response_format": "does not take a JSON schema, so it was asked for JSON in words",
}


@dataclass(slots=True)
class Progress:
    """Written by the run and read from other threads. Counts are of generations, but `calls`."""

    total: int
    judged: int = 0
    failed: int = 0
    calls: int = 0
    spend: float | None = 0.0
    failed_by_model: Counter[str] = field(default_factory=Counter)
    last_failure: str | None = None
    warnings: list[str] = field(default_factory=list)
    first_result_at: float | None = None  # the first call also loads litellm, so pace starts here

    @property
    def seconds_left(self) -> float | None:
        settled = self.judged + self.failed
        if self.first_result_at is None or settled < 10:
            return None
        return (time.monotonic() - self.first_result_at) * (self.total / settled - 1)

    def summary(self) -> str:
        spend = "spend unknown" if self.spend is None else f"{money(self.spend)} spent"
        return (
            f"Judged {self.judged:,} of {counted(self.total, 'generation')} in "
            f"{counted(self.calls, 'call')}, {spend}."
        )

    def failure_summary(self) -> str:
        by_model = listing(f"{model} {n:,}" for model, n in sorted(self.failed_by_model.items()))
        return (
            f"The judge failed on {counted(self.failed, 'generation')} ({by_model}); the last "
            f"cause was: {self.last_failure}. They stay unscored, and the next run retries them."
        )


class Run:
    """`execute` raises `VbenchError` if the run cannot go on; what it has judged stays stored."""

    def __init__(self, plan: Plan, concurrency: int = CONCURRENCY, budget: float | None = None):
        if plan.llm and plan.tasks:
            plan.llm.model.require_key()
            if budget is not None and plan.llm.model.price is None:
                raise VbenchError(
                    f"{plan.version.judge} has no listed price, so a budget cannot be kept",
                    "Run it without a budget.",
                )
        self.plan = plan
        self.progress = Progress(total=plan.to_judge)
        self.cancelled = False
        self._concurrency = concurrency
        self._budget = Budget(budget)
        self._stop = Event()
        self._error: VbenchError | None = None
        self._reached = False
        self._unanswered = 0

    def cancel(self) -> None:
        """Start no new call. Those in flight are paid for, so they are awaited and stored."""
        self.cancelled = True
        self._stop.set()

    def execute(self) -> None:
        if self.plan.llm is None:
            self._apply_rules()
            return
        self._ask_all(self.plan.llm)
        if self._error and not self._reached:
            raise self._error  # before the cache is copied: the store is as it was
        if self.plan.cached:
            reused = [(at, verdict, verdict.call_id) for at, verdict in self.plan.cached.items()]
            with self._writing(verdicts=True) as (connection, version_id):
                calls.add_verdicts(connection, version_id, reused)
            self.progress.judged += len(reused)
        if self._error:
            raise self._error

    @contextmanager
    def _writing(self, *, verdicts: bool) -> Iterator[tuple[Connection, int]]:
        plan = self.plan
        with plan.store.writing() as connection:
            if plan.llm:
                judge_prompts.keep_prompt(connection, plan.llm.prompt)
            prompt_hash = plan.llm.prompt.hash if plan.llm else None
            yield (
                connection,
                studies.version_id(connection, plan.study.id, plan.version, prompt_hash),
            )
            if verdicts:
                studies.offer_primary(connection, plan.study.id, plan.version)
            studies.update_study(connection, plan.study.id)

    def _apply_rules(self) -> None:
        waiting = iter(self.plan.for_rules.items())
        while not self.cancelled and (batch := list(islice(waiting, _RULES_AT_ONCE))):
            settings = self.plan.study.settings
            verdicts = [(at, rules.judge_by_rules(answer, settings), None) for at, answer in batch]
            with self._writing(verdicts=True) as (connection, version_id):
                calls.add_verdicts(connection, version_id, verdicts)
            self.progress.judged += len(batch)
        self.progress.warnings.append(rules.LIMIT)

    def _ask_all(self, judge: LlmJudge) -> None:
        asker = Asker(judge, self._budget, self._stop)
        waiting = iter(self.plan.tasks)
        flying: set[Future[Asked]] = set()
        room = 1  # the first call goes alone, so that a bad key or address costs one request
        with ThreadPoolExecutor(self._concurrency) as pool:
            try:
                while True:
                    if not self._stop.is_set():
                        starting = islice(waiting, room - len(flying))
                        flying |= {pool.submit(asker.ask, task) for task in starting}
                    if not flying:
                        break
                    landed, flying = wait(flying, return_when=FIRST_COMPLETED)
                    for future in landed:
                        self._receive(future.result(), judge)
                    room = self._concurrency
            finally:
                self._stop.set()
        self.progress.warnings += [
            f"{judge.model.name} {_REFUSED[setting]}." for setting in sorted(asker.refused_settings)
        ]

    def _receive(self, asked: Asked, judge: LlmJudge) -> None:
        if asked.unreachable and not self._reached:
            fix = "Check the address, your connection, and that the server is running."
            self._halt(
                VbenchError(f"{judge.model.name} cannot be reached at {judge.model.place}", fix)
            )
            return
        if asked.answered or asked.failure:
            self._reached = True
            self._store(asked)
        if asked.fatal:
            self._halt(asked.fatal)
        self._unanswered = 0 if asked.answered else self._unanswered + bool(asked.failure)
        if self._unanswered == _UNANSWERED_IN_A_ROW:
            cause = f"{judge.model.name} failed {self._unanswered} times in a row ({asked.failure})"
            self._halt(
                VbenchError(cause, "When that is put right, run it again to judge the rest.")
            )

    def _halt(self, error: VbenchError) -> None:
        self._error = self._error or error
        self._stop.set()

    def _store(self, asked: Asked) -> None:
        generations = asked.task.generations
        first = next(iter(generations))
        with self._writing(verdicts=asked.verdict is not None) as (connection, version_id):
            call_ids = [calls.add_call(connection, call, first, version_id) for call in asked.calls]
            if asked.verdict:
                verdicts = [(at, asked.verdict, call_ids[-1]) for at in generations]
                calls.add_verdicts(connection, version_id, verdicts)
            elif asked.failure:
                calls.add_failures(connection, version_id, generations, asked.failure)
        progress, cost = self.progress, asked.cost_usd
        progress.first_result_at = progress.first_result_at or time.monotonic()
        progress.calls += len(asked.calls)
        progress.spend = None if cost is None or progress.spend is None else progress.spend + cost
        if asked.verdict:
            progress.judged += len(generations)
        elif asked.failure:
            progress.failed += len(generations)
            progress.failed_by_model.update(generations.values())
            progress.last_failure = asked.failure
