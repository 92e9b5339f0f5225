"""What the API tells its caller: results, notes, warnings and a run's progress bar."""

import sys
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tqdm import tqdm

if TYPE_CHECKING:
    from vbench.jobs import Job
    from vbench.pipeline.engine.control import Limits
    from vbench.pipeline.engine.plan import Plan

_BAR = "{desc} {bar:20} {n_fmt}/{total_fmt}{postfix}"


@dataclass(frozen=True, kw_only=True, repr=False)
class ImportResult:
    """What `Study.add` added. It prints as the command's summary."""

    summary: str
    prompts: int
    generations: int
    verdicts: int
    ratings: int
    skipped: int  # bad rows
    preferences: int = 0

    def __repr__(self) -> str:
        return self.summary


@dataclass(frozen=True, kw_only=True, repr=False)
class RunResult:
    """What a run such as `Study.generate` did. It prints as the command's summary."""

    summary: str
    total: int  # the generations that were to be made or judged, or the texts to gloss
    done: int = 0
    failed: int = 0
    calls: int = 0
    cost_usd: float | None = 0.0  # None if any call's cost is unknown

    def __repr__(self) -> str:
        return self.summary


@dataclass(frozen=True, kw_only=True, repr=False)
class SampleResult:
    """What `Study.sample` drew, or in a dry run would draw. It prints as the command's summary."""

    summary: str
    generations: int
    ratings: int
    cost_usd: float
    ratings_needed: int | None  # for a question; None without one, or if no number would do

    def __repr__(self) -> str:
        return self.summary


def tell(*notes: str) -> None:
    for note in notes:
        print(note, file=sys.stderr)


def warn(*messages: str, depth: int = 1) -> None:
    """Warn at the user's own line, which is `depth` calls above this function's caller."""
    for message in messages:
        warnings.warn(message, stacklevel=depth + 2)


def carry_out(plan: "Plan", limits: "Limits", *, dry_run: bool, progress: bool) -> RunResult:
    """Run a plan on its own thread, so that the caller's may be running an event loop."""
    from vbench import jobs
    from vbench.pipeline.engine.run import Run

    warn(*plan.warnings, depth=2)
    if dry_run:
        return RunResult(summary=plan.summary(), total=plan.total)
    run = Run(plan, limits)
    job = jobs.start(run)
    try:
        if progress:
            tell(plan.summary())
            _show_progress(job)
        job.finished.wait()
    except KeyboardInterrupt:
        run.cancel()
        tell(jobs.STOPPING)
        job.finished.wait()
        raise
    if job.error:
        tell(*job.summaries(), *run.notes())
        raise job.error
    warn(*run.notes(), depth=2)
    is_priced = all(step.is_priced for step in run.steps)
    return RunResult(
        summary=" ".join([*job.summaries(), *job.result()]),
        total=sum(step.total for step in run.steps),
        done=sum(step.done for step in run.steps),
        failed=sum(step.failed for step in run.steps),
        calls=sum(step.calls for step in run.steps),
        cost_usd=sum(step.spend for step in run.steps) if is_priced else None,
    )


def _show_progress(job: "Job") -> None:
    first = job.run.progress
    with tqdm(desc=first.title, total=first.total, bar_format=_BAR, disable=not first.total) as bar:
        for step in job.watch():
            bar.n = sum(one.settled for one in job.run.steps)
            bar.total = sum(one.total for one in job.run.steps)
            bar.set_postfix_str(step.pace())
