"""`vbench judge`."""

import os
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from vbench.cli import options
from vbench.cli.output import tell

if TYPE_CHECKING:
    from vbench.jobs import Job

_INTERRUPTED = 130


def judge(
    study: options.Study,
    judge: Annotated[str, typer.Option(help="A litellm model name, or rules.")],
    prompt: Annotated[str | None, typer.Option(help="The judge prompt version.")] = None,
    rated_only: Annotated[
        bool, typer.Option("--rated-only", help="Only generations that people rated.")
    ] = False,
    concurrency: Annotated[int, typer.Option(min=1, max=1024, help="Calls in flight.")] = 8,
    budget: Annotated[float | None, typer.Option(min=0, help="The most to spend, in USD.")] = None,
    max_tokens: Annotated[int, typer.Option(min=1, help="The longest reply.")] = 1024,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the call count and cost, and stop.")
    ] = False,
    state: options.State = None,
    bucket: options.Bucket = None,
    band: options.Band = None,
    language: options.Language = None,
    model: options.Model = None,
) -> None:
    """Score generations with an LLM or the rules. Only what is missing is paid for."""
    from vbench import jobs
    from vbench.analysis.data import load_study
    from vbench.analysis.view import resolve_filters
    from vbench.pipeline.judging.plan import Order, plan_judging
    from vbench.pipeline.judging.run import Run
    from vbench.store.database import Store

    data = load_study(Store(), study)
    typed = options.filters(state=state, bucket=bucket, band=band, language=language, model=model)
    order = Order(
        judge=judge,
        prompt=prompt,
        filters=resolve_filters(data, typed),
        rated_only=rated_only,
        max_tokens=max_tokens,
    )
    plan = plan_judging(data, order)
    if dry_run:
        print(plan.summary())
        return
    run = Run(plan, concurrency, budget)
    tell(plan.summary())
    job = jobs.start(run)
    _follow(job)

    progress = run.progress
    if progress.calls or progress.judged or not job.error:
        print(progress.summary(), flush=True)
    for warning in progress.warnings:
        tell(warning)
    if progress.failed:
        tell(progress.failure_summary())
    if job.error:
        raise job.error
    if progress.judged < progress.total:
        raise typer.Exit(_INTERRUPTED if run.cancelled else 1)


def _follow(job: "Job") -> None:
    console = Console(stderr=True)
    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}"),
    )
    progress = job.run.progress
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=progress.total)
        while not job.finished.is_set():
            try:
                job.finished.wait(0.2)
                bar.update(
                    task,
                    completed=progress.judged + progress.failed,
                    description=progress.summary(),
                )
            except KeyboardInterrupt:
                if job.run.cancelled:
                    bar.stop()
                    os._exit(_INTERRUPTED)  # a normal exit would wait for the calls in flight
                job.run.cancel()
                tell("Stopping once the calls in flight are stored. Ctrl-C again abandons them.")
