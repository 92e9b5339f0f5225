"""Keeping the providers busy. One thread decides and stores; the others only make requests."""

import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from vbench.domain.errors import VbenchError
from vbench.domain.prices import TokenPrice
from vbench.domain.vocabulary import FILTERED
from vbench.llm import http_exchange
from vbench.llm.budget import Reservation
from vbench.llm.faults import CallFailed, SettingRefused
from vbench.llm.pacing import backoff
from vbench.llm.providers import Model
from vbench.pipeline.engine.control import Control
from vbench.pipeline.engine.journal import CallRecord, Journal
from vbench.pipeline.engine.pending_call import PendingCall, reservation_for
from vbench.pipeline.engine.plan import CallPlan
from vbench.pipeline.engine.progress import Progress
from vbench.pipeline.engine.provider_queue import Attempt, ProviderQueue
from vbench.text.labels import counted, money

if TYPE_CHECKING:
    from vbench.pipeline.engine.workers.worker_pool import WorkerPool

TRIES = 8  # for a request to get any reply
_BILLED_TRIES = 3  # where the provider fails, and bills all the same
_TRIES_TO_CONNECT = 3  # to a provider that has never replied
_MOST_THROTTLED = 20  # 429s for one request
_PAUSES_IN_A_ROW = 12  # over a minute, which outlasts a limit per minute
_FAILED_IN_A_ROW = 10
_LONGEST_WAIT_SECONDS = 600
_TICK_SECONDS = 0.02
_GATHER_SECONDS = 0.1
_AGAIN = "When that is put right, run it again for the rest."


class Dispatcher:
    """Starts a plan's calls within the budget and the limits, and deals with each outcome."""

    def __init__(
        self,
        progress: Progress,
        journal: Journal,
        control: Control,
        workers: "WorkerPool | None",
    ) -> None:
        self._progress, self._journal, self._control = progress, journal, control
        self._workers = workers
        self._finished: SimpleQueue[Future[PendingCall]] = SimpleQueue()
        self._dropped_settings: dict[Model, set[str]] = defaultdict(set)
        self._failed_in_a_row: dict[Model, int] = defaultdict(int)
        self._is_trying_a_model = False

    @property
    def _plan(self) -> CallPlan:
        return self._journal.plan

    def run_queues(self, queues: list[ProviderQueue]) -> None:
        """Make calls until the work is done or the run is stopped, and store all that was paid."""
        self._failed_in_a_row.clear()
        with ThreadPoolExecutor(sum(queue.most for queue in queues), "vbench-call") as pool:
            while True:
                self._commit_and_claim(queues)
                if not self._control.stop.is_set():
                    self._launch(queues, pool)
                is_over = self._control.stop.is_set() or not any(queue.has_work for queue in queues)
                if is_over and not any(queue.in_flight for queue in queues):
                    return
                self._collect()
                for call in self._workers.gather() if self._workers else ():
                    self._finish(call)

    def _collect(self) -> None:
        """Deal with finished calls. While the CPU is the limit, wait for more to share a commit."""
        until = time.monotonic() + _GATHER_SECONDS
        with suppress(Empty):
            while True:
                self._finish(self._finished.get(timeout=_TICK_SECONDS).result())
                if self._finished.empty() and (
                    time.monotonic() > until or not http_exchange.is_congested()
                ):
                    return

    def _commit_and_claim(self, queues: list[ProviderQueue]) -> None:
        now, is_running = time.monotonic(), not self._control.stop.is_set()
        wanted = {task: queue for queue in queues if is_running for task in queue.wanted(now)}
        if wanted or self._journal.entries:
            for task, request in self._journal.commit(list(wanted)).items():
                if request:
                    wanted[task].ready.append(Attempt(task, request))
                else:
                    wanted[task].defer(task)
        pause = max(queue.throttle.paused_until for queue in queues) - now
        self._progress.activity = f"rate-limited for {pause:.0f} s" if pause >= 1 else None

    def _launch(self, queues: list[ProviderQueue], pool: ThreadPoolExecutor) -> None:
        budget, unaffordable = self._control.budget, None
        if self._is_trying_a_model:
            return
        if queue := next(filter(self._puts_untried_first, queues), None):
            # Until a model has replied, nothing shows that its limit bounds its bill.
            if budget.is_idle:
                unaffordable = self._start_next(queue, pool)
                self._is_trying_a_model = not budget.is_idle
        else:
            for queue in queues:
                while queue.ready and queue.room(time.monotonic()) and not self._is_untried(queue):
                    if reservation := self._start_next(queue, pool):
                        unaffordable = reservation
                        break
        if self._workers:
            self._workers.hand_over()
        if unaffordable and budget.is_idle:
            self._control.halt(
                f"The next call could cost {money(unaffordable.most)}, which the budget of "
                f"{money(budget.cap or 0)} no longer covers",
                "Run it again, with a larger budget if need be, for the rest.",
            )

    def _is_untried(self, queue: ProviderQueue) -> bool:
        """Whether the queue's next call is under a budget, to a model that has not yet replied."""
        budget, model = self._control.budget, queue.ready[0].task.model
        is_capped = budget.cap is not None and isinstance(model.price, TokenPrice)
        return is_capped and model.address not in budget.tried

    def _puts_untried_first(self, queue: ProviderQueue) -> bool:
        return bool(queue.ready and queue.room(time.monotonic()) and self._is_untried(queue))

    def _start_next(self, queue: ProviderQueue, pool: ThreadPoolExecutor) -> Reservation | None:
        """Start the queue's next call, or return its reservation if the budget is too small."""
        budget, task = self._control.budget, queue.ready[0].task
        if not task.targets:  # erased meanwhile
            queue.ready.popleft()
            return None
        timeout = self._control.limits.timeout_for(task.model)
        reservation = reservation_for(queue, timeout, budget)
        if not budget.reserve(reservation):
            return reservation
        attempt = queue.ready.popleft()
        dropped = self._dropped_settings[task.model] | self._plan.refused
        request = {k: v for k, v in attempt.request.items() if k not in dropped}
        call = PendingCall(queue, attempt, request, timeout, reservation)
        queue.in_flight += 1
        self._progress.started_at = self._progress.started_at or time.monotonic()
        if not (self._workers and self._workers.accept(call)):
            pool.submit(call.send).add_done_callback(self._finished.put)
        return None

    def _finish(self, call: PendingCall) -> None:
        queue, fault = call.queue, call.fault
        queue.in_flight -= 1
        self._is_trying_a_model = False
        if call.is_unsent:
            self._control.budget.settle(call.reservation, 0.0)
            queue.ready.appendleft(call.attempt)
            return
        self._settle(call)
        if fault is None:
            self._answered(call)
        elif isinstance(fault, CallFailed):
            self._failed(call, fault)
        elif isinstance(fault, SettingRefused):
            self._refused(call, fault)
        else:
            self._record(call)
            self._control.halt(fault.cause, fault.fix)

    def _settle(self, call: PendingCall) -> None:
        budget, reply = self._control.budget, call.reply
        model = call.attempt.task.model
        budget.settle(call.reservation, call.cost_usd)
        self._control.note_bill(model, call.record())
        if reply and not reply.failure and reply.finish_reason != FILTERED:
            budget.tried.add(model.address)
        if budget.is_passed:
            self._control.stop.set()

    def _record(
        self, call: PendingCall, problem: str | None = None, failure: str | None = None
    ) -> None:
        """Queue a call for the next commit. `problem` is what was wrong with its reply."""
        if not call.queue.reached:
            return  # a run that never gets through leaves the store as it was
        row, attempt = call.record(), call.attempt
        if problem:
            row.status, row.error = "invalid", problem
        self._progress.count_call(row)
        self._journal.entries.append(CallRecord(attempt.task, row, attempt.cost_usd, failure))

    def _answered(self, call: PendingCall) -> None:
        queue, attempt, cost = call.queue, call.attempt, call.cost_usd
        assert call.reply is not None
        queue.reached = True
        queue.throttle.answered()
        attempt.cost_usd = (
            None if cost is None or attempt.cost_usd is None else attempt.cost_usd + cost
        )
        review = self._plan.review(attempt.task, attempt.request, call.reply)
        if review is None:
            self._failed_in_a_row[attempt.task.model] = 0
            self._record(call)
            return
        problem, again = review
        attempt.invalid, attempt.faults = attempt.invalid + 1, 0
        if again and attempt.invalid < self._plan.attempts:
            attempt.request = again
            self._record(call, problem)
            queue.ready.appendleft(attempt)
        else:
            failure = f"no valid reply in {counted(attempt.invalid, 'attempt')} ({problem})"
            self._record(call, problem, failure)
            self._count_failure(call, failure)

    def _count_failure(self, call: PendingCall, cause: str) -> None:
        model, queue = call.attempt.task.model, call.queue
        self._failed_in_a_row[model] += 1
        if self._failed_in_a_row[model] >= _FAILED_IN_A_ROW and (queue.fresh or queue.ready):
            self._control.halt(
                f"{model.name} failed {_FAILED_IN_A_ROW} times in a row ({cause})", _AGAIN
            )

    def _refused(self, call: PendingCall, refusal: SettingRefused) -> None:
        model = call.attempt.task.model
        self._record(call)
        try:
            self._progress.warn(self._plan.go_without(model, refusal))
        except VbenchError as error:
            self._control.halt(error.cause, error.fix)
        else:
            self._dropped_settings[model].add(refusal.setting)
            call.queue.ready.appendleft(call.attempt)

    def _failed(self, call: PendingCall, fault: CallFailed) -> None:
        queue, attempt, now = call.queue, call.attempt, time.monotonic()
        model, wait = attempt.task.model, fault.retry_after or 0.0
        queue.reached |= fault.kind != "unreachable"
        if fault.kind == "throttled":
            attempt.throttled += 1
            queue.throttle.refused(call.sent_at, now, wait)
        else:
            attempt.faults += 1
            attempt.billed_faults += call.is_billed
            wait = max(wait, backoff(attempt.faults))
        gives_up = (
            fault.kind == "rejected"
            or attempt.faults == TRIES
            or attempt.billed_faults == _BILLED_TRIES
            or attempt.throttled == _MOST_THROTTLED
        )
        self._record(call, failure=str(fault) if gives_up else None)
        if not gives_up:
            queue.retry(attempt, now + wait)

        halt = self._control.halt
        if not queue.reached and attempt.faults >= _TRIES_TO_CONNECT:
            fix = "Check the address, your connection, and that the server is running."
            halt(f"{model.name} cannot be reached at {model.place}", fix)
        elif wait > _LONGEST_WAIT_SECONDS:
            cause = f"{model.place} asks for a wait of {wait / 60:.0f} minutes ({fault})"
            halt(cause, "Run it again after that, for the rest.")
        elif queue.throttle.pauses_in_a_row >= _PAUSES_IN_A_ROW:
            halt(f"{model.place} keeps refusing {model.name} for its rate limit ({fault})", _AGAIN)
        elif gives_up:
            self._count_failure(call, str(fault))
