"""`vbench tags`: tags, stars, notes and own scores."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from vbench.cli import options
from vbench.cli.output import tell
from vbench.cli.report import report
from vbench.domain.annotations import NOT_BLIND
from vbench.domain.errors import VbenchError

if TYPE_CHECKING:
    from vbench.analysis.data import StudyData
    from vbench.pipeline.annotating import Outcome

app = typer.Typer(help="Tag, star, note and score cases, and export them.", no_args_is_help=True)

Tags = Annotated[list[str], typer.Argument(metavar="TAG...", help="One tag, or several.")]
PromptId = Annotated[str, typer.Option("--prompt-id", help="The id that the case's card shows.")]
Model = Annotated[
    str | None, typer.Option("--model", help="The case's model, if several answered.")
]
Sample = Annotated[
    int | None, typer.Option("--sample", help="The case's sample number, if there are several.")
]
Every = Annotated[bool, typer.Option("--all", help="Apply to every generation that matches.")]


def _cases(
    study: str,
    prompt_id: str,
    model: str | None,
    sample: int | None,
    every: bool,
    criterion: str | None = None,
) -> tuple["StudyData", list[int]]:
    from vbench.pipeline.annotating import chosen

    data = options.load(study, criterion)
    return data, chosen(data, prompt_id, model, sample, every=every)


def _say(done: str, outcome: "Outcome") -> None:
    from vbench.text.labels import counted

    tell(*outcome.warnings)
    changed = outcome.changed
    print(f"{done} {counted(changed, 'generation')}." if changed else "Nothing needed to change.")


@app.command()
def add(
    tags: Tags,
    study: options.Study,
    prompt_id: PromptId,
    model: Model = None,
    sample: Sample = None,
    every: Every = False,
) -> None:
    """Put tags on a case."""
    from vbench.pipeline import annotating

    _say("Tagged", annotating.tag(*_cases(study, prompt_id, model, sample, every), tags))


@app.command()
def remove(
    tags: Tags,
    study: options.Study,
    prompt_id: PromptId,
    model: Model = None,
    sample: Sample = None,
    every: Every = False,
) -> None:
    """Take tags off a case."""
    from vbench.pipeline import annotating

    _say("Untagged", annotating.untag(*_cases(study, prompt_id, model, sample, every), tags))


@app.command()
def star(
    study: options.Study,
    prompt_id: PromptId,
    model: Model = None,
    sample: Sample = None,
    every: Every = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take the star off.")] = False,
) -> None:
    """Star a case, for the table of examples."""
    from vbench.pipeline import annotating

    cases = _cases(study, prompt_id, model, sample, every)
    _say("Unstarred" if remove else "Starred", annotating.star(*cases, is_starred=not remove))


@app.command()
def note(
    text: Annotated[str, typer.Argument(help='The note. "" removes it.')],
    study: options.Study,
    prompt_id: PromptId,
    model: Model = None,
    sample: Sample = None,
    every: Every = False,
) -> None:
    """Write a case's note, in place of any that it has."""
    from vbench.pipeline import annotating

    done = "Wrote the note of" if text.strip() else "Removed the note of"
    _say(done, annotating.note(*_cases(study, prompt_id, model, sample, every), text))


@app.command()
def score(
    study: options.Study,
    prompt_id: PromptId,
    score: Annotated[
        float | None, typer.Argument(help="Your score, on the criterion's scale.")
    ] = None,
    model: Model = None,
    sample: Sample = None,
    every: Every = False,
    criterion: options.Criterion = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take your score off.")] = False,
) -> None:
    """Give a case your own score. It is not blind, so no statistic uses it."""
    from vbench.pipeline import annotating

    if remove == (score is not None):
        raise VbenchError("This takes either a score or --remove", "Give one of them.")
    outcome = annotating.score(*_cases(study, prompt_id, model, sample, every, criterion), score)
    _say("Removed your score of" if remove else "Scored", outcome)
    tell(*([] if remove else [NOT_BLIND]))


@app.command("list")
def list_(
    study: options.Study,
    criterion: options.Criterion = None,
    model: options.Model = None,
    where: options.Where = None,
    format: Annotated[
        Literal["table", "csv", "json"], typer.Option(help="How to print it.")
    ] = "table",
) -> None:
    """List the cases with a tag, star, note or own score, as `vbench report annotations` does."""
    report("annotations", study, criterion=criterion, model=model, where=where, format=format)


@app.command()
def examples(
    study: options.Study,
    tag: Annotated[
        str | None, typer.Option(help="Export the cases with this tag. Default: the starred cases.")
    ] = None,
    format: Annotated[
        Literal["latex", "md", "csv"], typer.Option(help="How to print it.")
    ] = "latex",
    criterion: options.Criterion = None,
    judge: Annotated[
        str | None, typer.Option(help="The judge whose scores to show. Default: the primary judge.")
    ] = None,
    prompt: Annotated[
        str | None, typer.Option(help="The version of the judge instructions.")
    ] = None,
    model: options.Model = None,
    where: options.Where = None,
) -> None:
    """Print a table of examples for a paper, with personal data removed."""
    from vbench.analysis.name_lookup import resolve_judge
    from vbench.analysis.view import View
    from vbench.pipeline.publishing import examples

    data = options.load(study, criterion)
    filters = options.filters(data, model=model, where=where)
    view = View(data, filters, resolve_judge(data, judge, prompt))
    text, warnings = examples.examples(view, tag, format)
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()
    tell(*warnings)
