"""Commands for the human track."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vbench.cli import options
from vbench.cli.output import print_lines, print_table, tell
from vbench.domain import defaults
from vbench.domain.errors import VbenchError

if TYPE_CHECKING:
    from vbench.domain.study import StudyRecord
    from vbench.store.database import Store

app = typer.Typer(help="Add and revoke raters, and exchange offline sheets.", no_args_is_help=True)


_Rater = Annotated[str, typer.Argument(help="The rater's name or code.")]


def _open(name: str) -> tuple["Store", "StudyRecord"]:
    from vbench.store.studies import get_study

    store = options.store()
    with store.reading() as connection:
        return store, get_study(connection, name)


def sample(
    study: options.Study,
    ratings: Annotated[int | None, typer.Option(min=1, help="The budget, in ratings.")] = None,
    budget: Annotated[float | None, typer.Option(help="The budget, in USD.")] = None,
    price: Annotated[
        float, typer.Option(help="The price of one rating, in USD.")
    ] = defaults.RATING_PRICE,
    share: Annotated[
        list[str] | None,
        typer.Option(metavar="BUCKET=40%", help="Give a task bucket this share of the sample."),
    ] = None,
    twice: Annotated[
        float | None,
        typer.Option(
            help=f"The share that two raters both rate. Default: {defaults.RATED_TWICE}, or 0 with "
            "--compare or --trust."
        ),
    ] = None,
    pairwise: Annotated[
        bool, typer.Option("--pairwise", help="Draw battles: which of two outputs is better?")
    ] = False,
    compare: Annotated[
        tuple[str, str] | None,
        typer.Option(
            metavar="A B",
            help="Draw the ratings that would show which of two judge versions (JUDGE@PROMPT) or "
            "models is better.",
        ),
    ] = None,
    trust: Annotated[
        bool,
        typer.Option(
            "--trust",
            help="Draw the ratings that would show whether the judge can be trusted, within the "
            "filters.",
        ),
    ] = False,
    judge: Annotated[
        str | None,
        typer.Option(
            help="The judge to use with --trust, --pairwise or two models. Default: the "
            "primary judge."
        ),
    ] = None,
    prompt: Annotated[
        str | None, typer.Option(help="The version of that judge's instructions.")
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(
            help="The κ (agreement with people beyond chance) above which a judge is "
            "trusted. Default: "
            f"{defaults.TRUST_THRESHOLD}."
        ),
    ] = None,
    criterion: Annotated[
        list[str] | None,
        typer.Option(
            help="A criterion that raters score. Repeatable. Default: all that are in use."
        ),
    ] = None,
    state: options.State = None,
    bucket: options.Bucket = None,
    band: options.Band = None,
    language: options.Language = None,
    model: options.Model = None,
    where: options.Where = None,
    seed: options.Seed = 0,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan, and stop.")] = False,
) -> None:
    """Draw generations for people to rate. Default: one for each of 15% of the prompts.

    With --compare or --trust, it says how many ratings would settle that, and draws as many.
    With --pairwise, it draws pairs of outputs, and a rating is one vote.
    """
    flags = dict(locals())
    from vbench.pipeline.rating.battle_rounds import BattleProposal
    from vbench.pipeline.rating.flags import read_order
    from vbench.pipeline.rating.rounds import Proposal

    order = read_order(options.load(study), flags)
    print_lines(*order.preface())
    proposal = order.carry_out()
    if isinstance(proposal, Proposal | BattleProposal):
        print_table(proposal.table())
    print_lines("", order.outcome(proposal))


@app.command()
def add(
    name: _Rater,
    study: options.Study,
    language: Annotated[
        list[str] | None, typer.Option(help="A language that the rater reads. Repeatable.")
    ] = None,
    url: Annotated[
        str | None,
        typer.Option(help="The address at which raters reach the dashboard. Default: VBENCH_URL."),
    ] = None,
) -> None:
    """Print a rater's link. For a name in use, it replaces that rater's link, and says so."""
    from vbench.pipeline.rating import roster

    url = url or os.environ.get("VBENCH_URL") or "http://127.0.0.1:8501"
    if not url.startswith(("http://", "https://")):
        raise VbenchError(f"{url} is not a web address", "Start it with http:// or https://.")
    languages = [one.strip() for given in language or () for one in given.split(",")]
    store, found = _open(study)
    before = roster.find_rater(store, found, name)
    token = roster.invite(store, found, name, languages)
    if before:
        after = roster.get_rater(store, found, before.name)
        told = [
            f"{before.name} is already a rater of this study, and keeps their ratings.",
            "This link replaces their old one, which no longer works."
            if before.token_hash
            else "They were revoked, and this link lets them in again.",
        ]
        if set(after.languages) != set(before.languages):
            old, new = roster.languages_of(before), roster.languages_of(after)
            told.append(f"Their languages were {old}, and are now {new}.")
        tell(" ".join([*told, "For another person, use another name."]))
    print(roster.link(url, token))


@app.command()
def revoke(name: _Rater, study: options.Study) -> None:
    """End a rater's link. Their ratings stay."""
    from vbench.pipeline.rating import roster

    store, found = _open(study)
    roster.revoke(store, roster.get_rater(store, found, name))
    print(f"Revoked the link of {name}.")


@app.command("list")
def list_(study: options.Study) -> None:
    """List the raters and their progress."""
    from vbench.pipeline.rating import roster
    from vbench.pipeline.rating.progress import Progress

    store, found = _open(study)
    table, warnings = roster.overview(store, found)
    if table.empty:
        tell("This study has no raters. Add one with `vbench raters add`.")
    else:
        print_table(table)
    tell(*Progress(store, found).by_criterion(), *warnings)


@app.command()
def sheet(
    name: _Rater,
    study: options.Study,
    out: Annotated[Path, typer.Option(help="The .xlsx file to write.")],
    count: Annotated[
        int | None, typer.Option(min=1, help="How many items. Default: all that they can rate.")
    ] = None,
) -> None:
    """Write a blind sheet for a rater who works offline."""
    from vbench.pipeline.rating import offline, roster
    from vbench.pipeline.rating.progress import Progress

    if out.exists():
        raise VbenchError(f"{out} exists, and may hold ratings", "Give another name.")
    store, found = _open(study)
    content, rows = offline.hand_out(store, found, roster.get_rater(store, found, name), count)
    try:
        out.write_bytes(content)
    except OSError as error:
        raise VbenchError(f"{out} cannot be written ({error.strerror})", "Check it.") from error
    print(f"Wrote {rows:,} items to {out}. They are kept for {name} until it comes back.")
    tell(*Progress(store, found).by_criterion())


@app.command("import")
def import_(
    files: Annotated[list[Path], typer.Argument(help="The filled-in sheets.")], study: options.Study
) -> None:
    """Import the ratings in filled-in sheets."""
    from vbench.pipeline.rating import offline
    from vbench.text.decoding import read_bytes

    print(offline.take_back(*_open(study), {str(path): read_bytes(path) for path in files}))
