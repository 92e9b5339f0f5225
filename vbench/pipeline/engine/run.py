"""Carrying out plans, one after another, under one budget."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial

from vbench.llm.client import Request
from vbench.llm.local import server, weights
from vbench.llm.providers import litellm
from vbench.pipeline.engine.control import Control, Limits
from vbench.pipeline.engine.dispatch import Dispatcher
from vbench.pipeline.engine.journal import Journal
from vbench.pipeline.engine.plan import AdaptivePlan, CallPlan, FreePlan, Plan, RunStopped, Task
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
        self._local = _LocalServer()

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
        if isinstance(plan, CallPlan | AdaptivePlan):
            patiently(lambda: self._control.recall_bills(plan), self._control.stop)
            with alive() as holder, ExitStack() as cleanup:
                journal, workers = Journal(plan.store, progress, holder, self._control.stop), None
                cleanup.callback(lambda: journal.close(self._ending()))
                cleanup.callback(self._local.close)
                if not plan.store.is_file:
                    from vbench.pipeline.engine.workers.worker_pool import WorkerPool

                    workers = WorkerPool(plan, progress, holder, self._control.stop)
                    cleanup.callback(workers.close)
                dispatcher = Dispatcher(progress, journal, self._control, workers)
                if isinstance(plan, CallPlan):
                    self._call(journal, dispatcher, plan)
                else:
                    with suppress(RunStopped):
                        plan.carry_out(progress, partial(self._call_or_stop, journal, dispatcher))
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

    def _call_or_stop(self, journal: Journal, dispatcher: Dispatcher, plan: CallPlan) -> None:
        if not self._control.stop.is_set():
            self._call(journal, dispatcher, plan)
        if self._control.stop.is_set():
            raise RunStopped

    def _call(self, journal: Journal, dispatcher: Dispatcher, plan: CallPlan) -> None:
        control, progress = self._control, self.progress
        journal.plan = plan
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
                queue = self._local.queue(name, control.limits.concurrency, progress)
                queue.fresh.extend(tasks)
                dispatcher.run_queues([queue])
        if progress.calls or not control.error:  # else the store is as it was
            for at in range(0, len(plan.cached), _COPIED_AT_ONCE):
                journal.commit(plan.cached[at : at + _COPIED_AT_ONCE])


class _LocalServer:
    """Serves one local model at a time, and keeps it loaded until another is wanted."""

    def __init__(self) -> None:
        self._serving = ExitStack()
        self._name: str | None = None
        self._route: Request = {}

    def queue(self, name: str, concurrency: int, progress: Progress) -> ProviderQueue:
        def tell(activity: str) -> None:
            progress.activity = activity

        # More calls than slots would queue in the server, and that would count as latency.
        slots = min(concurrency, server.MOST_SLOTS)
        if name != self._name:
            self.close()
            found = weights.fetch(name, tell)
            tell(f"loading {name}")
            litellm()  # before the clock of an hourly rate starts
            self._route = self._serving.enter_context(server.serving(found, slots))
            self._name = name
        return ProviderQueue(slots, self._route)

    def close(self) -> None:
        self._name = None
        self._serving.close()
