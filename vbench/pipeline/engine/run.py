"""Carrying out plans, one after another, under one budget."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from vbench.llm.local import server, weights
from vbench.llm.providers import litellm
from vbench.pipeline.engine.control import Control, Limits
from vbench.pipeline.engine.dispatch import Dispatcher
from vbench.pipeline.engine.journal import Journal
from vbench.pipeline.engine.plan import CallPlan, FreePlan, Plan, Task
from vbench.pipeline.engine.progress import Progress
from vbench.pipeline.engine.provider_queue import ProviderQueue
from vbench.store.database import patiently
from vbench.store.engine import liveness
from vbench.text.locales import using_locale

_COPIED_AT_ONCE = 1000


class Run:
    """Carries out a plan, and `then` the steps that can only be planned once that is done.

    `execute` raises `VbenchError` if the run cannot go on; what it has done stays stored.
    """

    def __init__(self, plan: Plan, limits: Limits, then: Sequence[Callable[[], Plan]] = ()) -> None:
        limits.require(plan.models, plan.store)
        self.plan = plan
        self.steps = [plan.progress()]
        self.cancelled = False
        self._then: deque[Callable[[], Plan | None]] = deque(then)
        self._control = Control(limits)

    @property
    def progress(self) -> Progress:
        return self.steps[-1]

    @property
    def is_complete(self) -> bool:
        return not self._then and all(step.done == step.total for step in self.steps)

    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for step in self.steps for note in step.notes()))

    def cancel(self) -> None:
        """Start no new call. Those in flight are paid for, so they are awaited and stored."""
        self.cancelled = True
        self._control.stop.set()

    def execute(self) -> None:
        # Requests are built and outputs checked on this thread, whichever one planned them.
        with using_locale(self.plan.study.settings.locale):
            self._execute()

    def _execute(self) -> None:
        self._carry_out(self.plan)
        while self._then and not self._control.stop.is_set():
            plan = patiently(self._then[0], self._control.stop)
            self._then.popleft()
            if plan:
                self.steps.append(plan.progress())
                self._carry_out(plan)
        self._control.raise_any_error()

    def _carry_out(self, plan: Plan) -> None:
        progress = self.progress
        if plan.has_next_step:
            self._then.appendleft(partial(plan.next_step, progress))
        alive = partial(liveness.registered, plan.store, study_id=plan.study.id)
        if isinstance(plan, CallPlan):
            patiently(lambda: self._control.recall_bills(plan), self._control.stop)
            with alive() as holder, ExitStack() as cleanup:
                journal, workers = Journal(plan, progress, holder, self._control.stop), None
                cleanup.callback(lambda: journal.close(self._ending()))
                if not plan.store.is_file:
                    from vbench.pipeline.engine.workers.worker_pool import WorkerPool

                    workers = WorkerPool(plan, progress, holder, self._control.stop)
                    cleanup.callback(workers.close)
                dispatcher = Dispatcher(plan, progress, journal, self._control, workers)
                self._call(plan, journal, dispatcher)
        elif isinstance(plan, FreePlan):
            with alive():
                plan.carry_out(progress, self._control.stop, self._control.limits.concurrency)
        if progress.done:
            progress.warnings += patiently(plan.closing_warnings, self._control.stop)

    def _ending(self) -> str:
        progress = self.progress
        if progress.settled == progress.total:
            return "finished with failures" if progress.failed else "finished"
        return "cancelled" if self.cancelled else "stopped"

    def _call(self, plan: CallPlan, journal: Journal, dispatcher: Dispatcher) -> None:
        control, progress = self._control, self.progress
        hosted: dict[object, ProviderQueue] = defaultdict(
            lambda: ProviderQueue(control.limits.concurrency)
        )
        local: dict[str, list[Task]] = {}
        for task in plan.tasks:
            if task.model.is_local:
                local.setdefault(task.model.name, []).append(task)
            else:
                hosted[task.model.provider, task.model.endpoint].fresh.append(task)
        if hosted:
            dispatcher.run_queues(list(hosted.values()))
        for name, tasks in local.items():  # one at a time, since each takes the whole machine
            if not control.stop.is_set():
                with self._local_queue(name) as queue:
                    queue.fresh.extend(tasks)
                    dispatcher.run_queues([queue])
        if progress.calls or not control.error:  # else the store is as it was
            for at in range(0, len(plan.cached), _COPIED_AT_ONCE):
                journal.commit(plan.cached[at : at + _COPIED_AT_ONCE])

    @contextmanager
    def _local_queue(self, name: str) -> Iterator[ProviderQueue]:
        def tell(activity: str) -> None:
            self.progress.activity = activity

        found = weights.fetch(name, tell)
        tell(f"loading {name}")
        litellm()  # before the clock of an hourly rate starts
        # More calls than slots would queue in the server, and that would count as latency.
        slots = min(self._control.limits.concurrency, server.MOST_SLOTS)
        with server.serving(found, slots) as route:
            yield ProviderQueue(slots, route)
