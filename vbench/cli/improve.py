"""`vbench improve`: the search for a better judge prompt."""

import sys
from typing import Annotated, Literal

import typer

from vbench.cli import options, runs
from vbench.cli.output import print_lines, tell
from vbench.domain import defaults

_OF_THE_WRITER = "The same as the judge's flag, but for the writer model."


def improve(
    study: options.Study,
    judge: Annotated[str, typer.Option(help="The judge: a litellm name, or local/….")],
    prompt: Annotated[
        str, typer.Option(help="The version of the judge instructions to start from.")
    ],
    save: Annotated[str, typer.Option(metavar="NAME", help="The name of the new version.")],
    writer: Annotated[
        str | None, typer.Option(help="The model that proposes wordings. Default: the judge.")
    ] = None,
    criterion: Annotated[
        str | None,
        typer.Option(help="The criterion to improve, if the instructions score several."),
    ] = None,
    rounds: Annotated[int, typer.Option(help="The most wordings to try.")] = defaults.SEARCH_ROUNDS,
    limit: Annotated[
        int,
        typer.Option(
            help="The most rated cases to search on. The result is tested on up to four "
            "times as many "
            "held-out cases, which the search never sees."
        ),
    ] = defaults.SEARCH_CASES,
    seed: options.Seed = 0,
    budget: runs.Budget = None,
    format: Annotated[
        Literal["table", "json", "csv"], typer.Option(help="How to print the result.")
    ] = "table",
    dry_run: runs.DryRun = False,
    max_tokens: runs.MaxTokens = None,
    reasoning_effort: runs.Effort = None,
    param: runs.Params = None,
    api_base: runs.ApiBase = None,
    api_key_env: runs.ApiKeyEnv = None,
    writer_max_tokens: Annotated[int | None, typer.Option(help=_OF_THE_WRITER)] = None,
    writer_reasoning_effort: Annotated[str | None, typer.Option(help=_OF_THE_WRITER)] = None,
    writer_api_base: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="The writer's server. Default: the judge's, at the same provider."
        ),
    ] = None,
    writer_api_key_env: Annotated[
        str | None, typer.Option(metavar="VARIABLE", help=_OF_THE_WRITER)
    ] = None,
    concurrency: runs.Concurrency = defaults.CONCURRENCY,
    timeout: runs.Timeout = None,
    state: options.State = None,
    bucket: options.Bucket = None,
    band: options.Band = None,
    language: options.Language = None,
    model: options.Model = None,
    where: options.Where = None,
) -> None:
    """Search for judge instructions that agree better with people, and test them on unseen cases.

    If it is stopped, run the same command to resume. No call is paid for twice.
    """
    flags = dict(locals())
    from vbench.cli.run_progress import carry_out, follow
    from vbench.formats.writers import report_text
    from vbench.pipeline.engine.run import Run
    from vbench.pipeline.run_flags import plan_improve

    plan, limits = plan_improve(options.store(), study, flags)
    if dry_run:
        carry_out(plan, limits, dry_run=True)
        return
    run = Run(plan, limits)
    tell(plan.summary(), limits.in_words(), *plan.warnings)
    follow(run, print_lines if format == "table" else tell)
    if not (gain := plan.gain):
        return
    if format == "table":
        changes = ["", *gain.diff(), ""] if gain.saved else []
        print_lines(*changes, *gain.report.footnotes(), str(gain.report.signature))
    else:
        tell(*gain.diff())
        sys.stdout.buffer.write(report_text.printed(gain.report, format, "").encode())
