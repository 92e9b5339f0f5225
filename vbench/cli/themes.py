"""`vbench themes`: grouping failures by what went wrong."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from vbench.cli import options, runs
from vbench.cli.output import print_lines, tell
from vbench.domain import defaults

app = typer.Typer(help="Group failures by what went wrong.", no_args_is_help=True)

Judge = Annotated[
    str | None,
    typer.Option(help="The judge whose scores mark the failures. Default: the primary judge."),
]
Prompt = Annotated[str | None, typer.Option(help="The version of the judge instructions.")]
Score = Annotated[
    str | None, typer.Option(help="Which scores mark the failures: judge, human or check.")
]
Replace = Annotated[
    bool, typer.Option("--replace", help="Replace themes that you edited or a model made.")
]
MaxTokens = Annotated[
    int | None, typer.Option(min=1, max=defaults.MOST_TOKENS, help="The longest reply, in tokens.")
]
_Texts = list[str] | None
_LONGEST_QUOTE = 160


@app.command()
def find(
    study: options.Study,
    replace: Replace = False,
    criterion: options.Criterion = None,
    judge: Judge = None,
    prompt: Prompt = None,
    score: Score = None,
    seed: options.Seed = 0,
    state: options.State = None,
    bucket: options.Bucket = None,
    band: options.Band = None,
    language: options.Language = None,
    model: options.Model = None,
    where: options.Where = None,
) -> None:
    """Find themes from comments and from faults such as loops. It calls no model, and is free."""
    flags = dict(locals())
    from vbench.cli.run_progress import carry_out
    from vbench.pipeline.themes.flags import plan_find

    carry_out(*plan_find(options.store(), study, flags), dry_run=False)
    list_(study)


@app.command()
def propose(
    study: options.Study,
    reader: Annotated[str, typer.Option(help="The model: a litellm name, or local/….")],
    sample: Annotated[
        int,
        typer.Option(
            min=1, max=defaults.MOST_THEME_SAMPLE, help="How many failures the model reads."
        ),
    ] = defaults.THEME_SAMPLE,
    replace: Replace = False,
    criterion: options.Criterion = None,
    judge: Judge = None,
    prompt: Prompt = None,
    score: Score = None,
    seed: options.Seed = 0,
    max_tokens: MaxTokens = None,
    reasoning_effort: runs.Effort = None,
    param: runs.Params = None,
    api_base: runs.ApiBase = None,
    api_key_env: runs.ApiKeyEnv = None,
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
    """Have a model propose themes from a sample of the failures, in one call."""
    flags = dict(locals())
    from vbench.cli.run_progress import carry_out
    from vbench.pipeline.themes.flags import plan_propose

    carry_out(*plan_propose(options.store(), study, flags), dry_run=dry_run)
    if not dry_run:
        list_(study)
        tell("Change them with `vbench themes edit`, and then run `vbench themes sort`.")


@app.command()
def sort(
    study: options.Study,
    reader: Annotated[
        str | None,
        typer.Option(
            help="The model. Default: the one that proposed them, with its server and settings."
        ),
    ] = None,
    criterion: Annotated[
        str | None,
        typer.Option(help="The criterion whose failures to sort. Default: the themes' own."),
    ] = None,
    judge: Annotated[
        str | None, typer.Option(help="The judge whose failures to sort. Default: the themes' own.")
    ] = None,
    prompt: Prompt = None,
    score: Score = None,
    max_tokens: MaxTokens = None,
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
    """Have a model sort the failures into the themes. Only what is missing is paid for."""
    flags = dict(locals())
    from vbench.cli.run_progress import carry_out
    from vbench.pipeline.themes.flags import plan_sort

    carry_out(*plan_sort(options.store(), study, flags), dry_run=dry_run)
    if not dry_run:
        tell("Compare the models with `vbench report themes`.")


@app.command("list")
def list_(
    study: options.Study,
    format: Annotated[
        Literal["text", "toml"], typer.Option(help="toml gives a file for `edit --file`.")
    ] = "text",
) -> None:
    """List the themes, each with its number of failures and a typical one."""
    from vbench.formats.own_files.theme_file import theme_file
    from vbench.pipeline.themes.flags import stored_failures
    from vbench.reports.themes import provenance
    from vbench.text.labels import counted

    failures = stored_failures(options.store(), study)
    if format == "toml":
        print(theme_file(failures.themes.listed), end="")
        return
    for at, one in enumerate(failures.summaries(), 1):
        print_lines(f"{at}. {one.theme.name} ({counted(one.failures, 'failure')})")
        lines = [one.theme.description]
        if case := one.typical:
            lines.append(f"{one.label}: prompt {case.prompt_id}, by {case.model}.")
            for label, text in (("Output", case.output), ("Comment", "".join(case.complaints[:1]))):
                if line := " ".join(text.split()):
                    cut = "…" if len(line) > _LONGEST_QUOTE else ""
                    lines.append(f"{label}: {line[:_LONGEST_QUOTE]}{cut}")
        print_lines(*(f"   {line}" for line in lines if line))
    print_lines(*(f"{name}: {counted(n, 'failure')}." for name, n in failures.left_over.items()))
    print_lines("", provenance(failures.themes))
    tell(*failures.warnings())


@app.command()
def edit(
    study: options.Study,
    rename: Annotated[
        _Texts, typer.Option(metavar="THEME=NAME", help="Give a theme another name.")
    ] = None,
    describe: Annotated[
        _Texts, typer.Option(metavar="THEME=DESCRIPTION", help="Replace a theme's description.")
    ] = None,
    add: Annotated[_Texts, typer.Option(metavar="NAME=DESCRIPTION", help="Add a theme.")] = None,
    merge: Annotated[
        _Texts,
        typer.Option(metavar="THEME=OTHER", help="Move the first theme's failures to the second."),
    ] = None,
    remove: Annotated[
        _Texts, typer.Option(metavar="THEME", help="Remove a theme. Its failures become unsorted.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option(help="The whole list, as `list --format toml` writes it.")
    ] = None,
) -> None:
    """Edit the themes. A THEME is a name, or a number from `list`. Flags are repeatable."""
    flags = dict(locals())
    from vbench.pipeline.themes import flags as themes

    tell(*themes.edit(options.store(), study, flags))
    list_(study)


@app.command()
def declare(
    theme: Annotated[str, typer.Argument(help="Its name, or its number from `list`.")],
    study: options.Study,
    name: Annotated[str | None, typer.Option(help="The mode's name. Default: the theme's.")] = None,
) -> None:
    """Make a theme one of the study's failure modes. No verdict or rating changes."""
    from vbench.pipeline.themes.editing import declare_theme

    print_lines(*declare_theme(options.store(), study, theme, name))


@app.command()
def clear(study: options.Study) -> None:
    """Remove all the themes. Failure modes that were declared from them stay."""
    from vbench.pipeline.themes.editing import clear_themes

    clear_themes(options.store(), study)
    print("Removed the themes.")
