"""Following a run in the terminal: its progress, Ctrl-C, and how it ended."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from vbench import jobs
from vbench.cli.output import print_lines, tell
from vbench.pipeline.engine.control import Limits
from vbench.pipeline.engine.plan import Plan
from vbench.pipeline.engine.run import Run

_LINE_EVERY_SECONDS = 30  # where there is no terminal for a bar


def carry_out(plan: Plan, limits: Limits, *, dry_run: bool) -> None:
    run = None if dry_run else Run(plan, limits)
    announce([plan.summary()], plan.warnings, limits, run)


def announce(estimates: list[str], warnings: list[str], limits: Limits, run: Run | None) -> None:
    """Print the estimate and follow the run. Without a run, the estimate is the result."""
    for line in estimates if limits.budget is None else [*estimates, limits.in_words()]:
        (tell if run else print)(line)
    tell(*warnings)
    if run:
        follow(run)


def follow(run: Run, say: Callable[..., None] = print_lines) -> None:
    with stopping_on_signals(run.cancel):
        job = jobs.start(run)
        _show_progress(job)
    say(*job.summaries(), *job.result())
    sys.stdout.flush()
    tell(*run.notes())
    if job.error:
        raise job.error
    if not run.is_complete:
        raise typer.Exit(jobs.INTERRUPTED if run.cancelled else 1)


@contextmanager
def stopping_on_signals(cancel: Callable[[], None]) -> Iterator[None]:
    """Make the first Ctrl-C or SIGTERM cancel, and the second end the process."""
    is_cancelled = False

    def stop(*_: object) -> None:
        nonlocal is_cancelled
        if is_cancelled:
            os.write(2, b"\x1b[?25h\n" if os.isatty(2) else b"")  # the bar hid the cursor
            os._exit(jobs.INTERRUPTED)  # a normal exit would wait for the calls in flight
        is_cancelled = True
        cancel()

    usual = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


def _show_progress(job: jobs.Job) -> None:
    console = Console(stderr=True)
    columns = BarColumn(20), MofNCompleteColumn(), TextColumn("{task.description}", markup=False)
    told_at, told_of_stop = time.monotonic(), False
    with Progress(
        *columns,
        console=console,
        transient=True,
        auto_refresh=False,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("")
        for step in job.watch():
            bar.update(task, completed=step.settled, total=step.total, description=step.pace())
            bar.refresh()
            if job.run.cancelled and not told_of_stop:
                told_of_stop = True
                tell(jobs.STOPPING)
            if not console.is_terminal and time.monotonic() > told_at + _LINE_EVERY_SECONDS:
                told_at = time.monotonic()
                tell(f"{step.verb} {step.done:,} of {step.total:,}: {step.pace()}.")
