"""Runs on background threads, which outlive the page or click that started them."""

import logging
from collections.abc import Iterator
from threading import Event, Lock, Thread

from vbench.domain.errors import VbenchError, quoted
from vbench.pipeline.engine.progress import Progress
from vbench.pipeline.engine.run import Run

INTERRUPTED = 130  # the exit code after Ctrl-C
STOPPING = "Stopping once the calls in flight are stored. Ctrl-C again abandons them."
_latest: dict[tuple[str, str, str], "Job"] = {}
_lock = Lock()


class Job:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.error: VbenchError | None = None
        self.finished = Event()
        self._result: list[str] | None = None

    def steps_to_report(self) -> list[Progress]:
        """List the run's steps, but for those that an error stopped before they did anything."""
        return [step for step in self.run.steps if step.calls or step.done or not self.error]

    def watch(self, every_seconds: float = 0.25) -> Iterator[Progress]:
        """Yield the step in hand now and then, until the run has ended, and once after that."""
        while not self.finished.wait(every_seconds):
            yield self.run.progress
        yield self.run.progress

    def summaries(self) -> list[str]:
        """Say what each step did."""
        has_several = len(self.run.steps) > 1
        return [
            f"{step.title}. {step.summary()}" if has_several else step.summary()
            for step in self.steps_to_report()
        ]

    def result(self) -> list[str]:
        """Say what the run found, once it has ended by itself."""
        if self._result is None:
            self._result = [] if self.error or self.run.cancelled else self.run.plan.result()
        return self._result

    def _work(self) -> None:
        try:
            self.run.execute()
        except VbenchError as error:
            self.error = error
        except Exception as error:  # nobody else would hear of it
            logging.getLogger(__name__).exception("A run failed")
            self.error = VbenchError(
                f"The run met an unexpected error ({type(error).__name__})",
                "What it had done is stored; the terminal has the details.",
            )
        finally:
            self.finished.set()


def start(run: Run) -> Job:
    """Start a run. A study has one at a time in this process, so that every tab shows the same."""
    key = (run.plan.store.location, run.plan.study.name, run.plan.job_slot)
    with _lock:
        if key in _latest and not _latest[key].finished.is_set():
            raise VbenchError(
                f"The study {quoted(key[1])} has a run going already", "Wait, or cancel that run."
            )
        job = _latest[key] = Job(run)
    Thread(target=job._work, name="vbench-run", daemon=True).start()
    return job


def latest(location: str, study: str, slot: str = "") -> Job | None:
    return _latest.get((location, study, slot))


def cancel_all() -> list[Job]:
    """Cancel every run of this process, and return those that still await their calls."""
    with _lock:
        running = [job for job in _latest.values() if not job.finished.is_set()]
    for job in running:
        job.run.cancel()
    return running


def forget(location: str, study: str, slot: str = "") -> None:
    """Drop a finished job."""
    with _lock:
        if (job := latest(location, study, slot)) and job.finished.is_set():
            del _latest[location, study, slot]
