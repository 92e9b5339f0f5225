"""A run's dealings with the store. One transaction stores finished calls and claims the next.

A call starts only after the one whose place it takes is committed, so a kill can repeat no more
calls than were in flight.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from threading import Event
from typing import Any

from vbench.llm.client import Request
from vbench.pipeline.engine.plan import CallPlan, Task, TaskReply
from vbench.pipeline.engine.progress import Progress
from vbench.store import studies
from vbench.store.database import Connection, Store, StoreBusy, StoreLost, patiently
from vbench.store.engine import calls, liveness, runs
from vbench.store.engine.calls import Call
from vbench.store.privacy import people

_ERASED = "Some text was withdrawn or redacted during the run. Run it again for what has changed."
Claims = dict[Task, Request | None]  # None where another run has claimed the task


@dataclass(frozen=True, slots=True)
class CallRecord:
    """A call and, if that ends its task, the cost of the answer or the cause of the failure."""

    task: Task
    call: Call
    cost_usd: float | None = None
    failure: str | None = None


@dataclass(slots=True)
class _Receipt:
    """What a transaction did. The run goes by it only once that is committed."""

    claims: Claims
    ended: set[Task]
    done: int
    failures: dict[Task, str]
    run_id: int | None
    counts: dict[str, Any] | None = None  # as it left them in the run's record, if it stored any


class Journal:
    """Stores one step's calls and results, and holds its claims."""

    plan: CallPlan  # the one in hand, since an adaptive step has many

    def __init__(self, store: Store, progress: Progress, holder: str, stop: Event) -> None:
        self._store, self._progress, self._holder, self._stop = store, progress, holder, stop
        self.entries: list[CallRecord] = []
        self._claimed: set[Task] = set()
        self._erasures: object = None
        self._run_id: int | None = None  # a run that stores nothing leaves no record
        self._in_doubt: _Receipt | None = None  # of a commit that got no answer

    def commit(self, wanted: Sequence[Task]) -> Claims:
        """Commit the entries. Wanted tasks are claimed, left to another run, or done by now."""
        give_up = None if self.entries else self._stop
        while True:
            try:
                return self._accept(patiently(partial(self._try_commit, wanted), give_up))
            except StoreBusy:
                if give_up and give_up.is_set() and not self._in_doubt:
                    return {}
            except StoreLost:
                self._stop.set()
                raise

    def close(self, ending: str) -> None:
        def write() -> None:
            with self._store.writing() as connection:
                runs.release_all(connection, self._holder)
                if self._run_id:
                    runs.update_run(connection, self._run_id, ending=ending)

        if self._claimed or self._run_id:
            patiently(write, self._stop)

    def _try_commit(self, wanted: Sequence[Task]) -> _Receipt:
        try:
            with self._store.writing() as connection:
                self._progress.activity = None
                receipt = self._in_doubt
                if not (receipt and self._is_stored(connection, receipt)):
                    receipt = self._in_doubt = self._store_and_claim(connection, wanted)
        except (StoreBusy, StoreLost):
            self.plan.forget_ids()
            self._progress.activity = "waiting for the store"
            raise
        self._in_doubt = None
        return receipt

    def _is_stored(self, connection: Connection, receipt: _Receipt) -> bool:
        counts = receipt.counts
        return counts is not None and runs.has_run(connection, holder=self._holder, **counts)

    def _accept(self, receipt: _Receipt) -> Claims:
        progress = self._progress
        self.entries, self._run_id = [], receipt.run_id
        self._claimed -= receipt.ended
        self._claimed.update(task for task, request in receipt.claims.items() if request)
        progress.done += receipt.done
        for task, cause in receipt.failures.items():
            progress.count_failure([target.model for target in task.targets], cause)
        return receipt.claims

    def _store_and_claim(self, connection: Connection, wanted: Sequence[Task]) -> _Receipt:
        plan = self.plan
        if (erasures := people.erasures(connection)) != self._erasures:
            self._requests(connection, list(self._claimed))
            self._erasures = erasures
        requests = self._requests(connection, wanted)
        tasks = [*requests, *(entry.task for entry in self.entries)]
        cached = calls.answered(connection, [task.key for task in tasks])
        answers = self._store_calls(connection, cached)
        failures = {
            one.task: one.failure for one in self.entries if one.failure and one.task.targets
        }
        ended = {task for task in self._claimed if not task.targets}
        ended.update(failures, (answer.task for answer in answers))
        runs.release(connection, [task.key for task in ended], self._holder)

        answers += [TaskReply(task, cached[task.key]) for task in requests if task.key in cached]
        to_call = [task for task in requests if task.key not in cached]
        is_alive = partial(liveness.is_alive, plan.store)
        ours = runs.claim(connection, [task.key for task in to_call], self._holder, is_alive)
        claims = {task: requests[task] if task.key in ours else None for task in to_call}

        if answers:
            plan.save(connection, answers)
        for task, cause in failures.items():
            plan.save_failure(connection, task, cause)
        done = sum(len(answer.task.targets) for answer in answers)
        receipt = _Receipt(claims, ended, done, failures, self._run_id)
        if self.entries or answers:
            self._count(connection, receipt)
        return receipt

    def _store_calls(self, connection: Connection, cached: dict[str, int]) -> list[TaskReply]:
        """Store the entries' calls, and return the answers among them."""
        rows, answered = [], []
        for entry in self.entries:
            call = entry.call
            if not entry.task.targets:  # its text was erased meanwhile, but it was paid for
                call = replace(call, **calls.WITHOUT_TEXT)
            elif call.status == "ok":
                answered.append(entry)
                if call.key in cached:  # while this run was cut off from the server
                    call = replace(call, status="invalid", error="another run had answered it")
            rows.append((call, self.plan.owner(connection, entry.task)))
        keys = calls.add_calls(connection, rows)
        ids = {key: call_id for call_id, key in keys.items()}
        tasks = {entry.task.key: entry.task for entry in self.entries}
        self.plan.link_calls(connection, {at: tasks[key] for at, key in keys.items() if key})
        return [
            TaskReply(entry.task, cached[entry.task.key])
            if entry.task.key in cached
            else TaskReply(entry.task, ids[entry.task.key], entry.call.reply, entry.cost_usd)
            for entry in answered
        ]

    def _requests(self, connection: Connection, tasks: Sequence[Task]) -> dict[Task, Request]:
        before = sum(len(task.targets) for task in tasks)
        requests = self.plan.requests(connection, tasks)
        if dropped := before - sum(len(task.targets) for task in tasks):
            self._progress.total -= dropped
            self._progress.warn(_ERASED)
        return requests

    def _count(self, connection: Connection, receipt: _Receipt) -> None:
        plan, progress = self.plan, self._progress
        receipt.counts = {
            "done": progress.done + receipt.done,
            "failed": progress.failed + sum(len(task.targets) for task in receipt.failures),
            "calls": progress.calls,
        }
        spend = None if progress.unpriced else progress.spend
        columns = receipt.counts | {"total": progress.total, "spend_usd": spend}
        if receipt.run_id is None:
            receipt.run_id = runs.add_run(
                connection,
                study_id=plan.study.id,
                holder=self._holder,
                title=progress.title,
                **columns,
            )
        else:
            runs.update_run(connection, receipt.run_id, **columns)
        studies.note_additions(connection, plan.study.id)
