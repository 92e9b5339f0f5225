"""The command that has a model put a study's texts into English."""

from typing import Annotated

import typer

from vbench.cli import options, runs
from vbench.cli.output import tell
from vbench.domain import defaults


def gloss(
    study: options.Study,
    translator: Annotated[
        str | None,
        typer.Option(
            help="The model that translates: a litellm name, or local/…. Default: the last "
            "one used, "
            "with its settings."
        ),
    ] = None,
    of: Annotated[
        list[str] | None,
        typer.Option(
            help="What to translate: prompt, output or note. Repeatable. Default: prompt."
        ),
    ] = None,
    prompt_id: Annotated[
        list[str] | None, typer.Option(help="Only this prompt. Repeatable.")
    ] = None,
    max_tokens: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=defaults.MOST_TOKENS,
            help="The longest reply, in tokens. Default: enough for the text.",
        ),
    ] = None,
    reasoning_effort: runs.Effort = None,
    param: runs.Params = None,
    api_base: runs.ApiBase = None,
    api_key_env: runs.ApiKeyEnv = None,
    concurrency: runs.Concurrency = defaults.CONCURRENCY,
    budget: runs.Budget = None,
    timeout: runs.Timeout = None,
    dry_run: runs.DryRun = False,
    state: options.State = None,
    bucket: options.Bucket = None,
    band: options.Band = None,
    language: options.Language = None,
    model: options.Model = None,
    where: options.Where = None,
) -> None:
    """Have a model translate prompts, outputs or raters' notes into English."""
    flags = dict(locals())
    from vbench.cli.run_progress import carry_out
    from vbench.pipeline.glossing import plan_gloss

    carry_out(*plan_gloss(options.store(), study, flags), dry_run=dry_run)
    if not dry_run:
        tell("Read them on the case cards, or with `vbench report glosses --format csv`.")
