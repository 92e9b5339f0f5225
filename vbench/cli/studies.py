"""Commands that make, list, change and delete studies."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from vbench.cli import options
from vbench.cli.output import print_lines, print_table, tell
from vbench.domain.errors import quoted

if TYPE_CHECKING:
    from vbench.store.database import Store

Task = Annotated[
    str | None, typer.Option(help="What every prompt asks for, as judges and raters are told.")
]
Criteria = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME[:SCALE][=DESCRIPTION]", help="A criterion to add or change. Repeatable."
    ),
]
FailureModes = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=DESCRIPTION", help="A failure mode to add or change. Repeatable."),
]
Removal = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Remove one that nothing stored uses.")
]


def simulate(
    study: options.Study,
    prompts: Annotated[int | None, typer.Option(min=1, help="Default: 1,476.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Default: the sample study's.")] = None,
) -> None:
    """Write a simulated study with a known truth."""
    from vbench.pipeline.simulation import study as simulation
    from vbench.pipeline.simulation.truth import PROMPTS

    seed = simulation.DEFAULT_SEED if seed is None else seed
    print(simulation.simulate(options.store(), study, prompts or PROMPTS, seed).summary())


def list_() -> None:
    """List the stored studies."""
    from vbench.analysis.study_list import study_list

    store = options.store()
    tell(f"Store: {store.location}")
    print_table(study_list(store))


def copy(
    study: options.Study,
    to: Annotated[
        str | None, typer.Option(help="A SQLite file or postgresql://… Default: VBENCH_DB.")
    ] = None,
    source: Annotated[
        str | None, typer.Option("--from", help="The store that has it. Default: VBENCH_DB.")
    ] = None,
    name: Annotated[str | None, typer.Option("--as", help="Another name for the copy.")] = None,
) -> None:
    """Copy a study, with all that belongs to it, to another store."""
    from vbench.pipeline.copying import copy_study

    if not (to or source or name):
        raise typer.BadParameter("name the other store with --to or --from")
    copied = copy_study(source, study, to, name)
    tell(*copied.notes)
    print(copied.summary)


def create(
    study: options.Study,
    locale: Annotated[str | None, typer.Option(help="Default: in.")] = None,
    scale: Annotated[str | None, typer.Option(help="Of the overall score. Default: 1-5.")] = None,
    pass_mark: options.PassMark = None,
    task: Task = None,
    criterion: Criteria = None,
    failure_mode: FailureModes = None,
) -> None:
    """Make an empty study, to declare what it measures before you import scores.

    Failure modes given here replace the usual five.
    """
    from vbench.pipeline.settings import create_study

    store = options.store()
    notes = create_study(
        store,
        study,
        locale=locale,
        scale=scale,
        pass_mark=pass_mark,
        task=task,
        criteria=criterion,
        failure_modes=failure_mode or None,
    )
    tell(*notes)
    _print_settings(store, study)


def set_(
    study: options.Study,
    judge: Annotated[str | None, typer.Option(help="The new primary judge.")] = None,
    prompt: Annotated[str | None, typer.Option(help="The version of its instructions.")] = None,
    task: Task = None,
    criterion: Criteria = None,
    scale: Annotated[str | None, typer.Option(help="The scale, such as 0-2.")] = None,
    pass_mark: options.PassMark = None,
    anchor: Annotated[
        list[str] | None,
        typer.Option(metavar="LEVEL=MEANING", help="What a level means. Repeatable."),
    ] = None,
    failure_mode: FailureModes = None,
    remove_criterion: Removal = None,
    remove_failure_mode: Removal = None,
    remove_slice: Removal = None,
    label: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=LABEL",
            help="The display name of a model, a judge or a FIELD:VALUE. Repeatable.",
        ),
    ] = None,
    colour: Annotated[
        list[str] | None,
        typer.Option("--colour", "--color", metavar="NAME=#RRGGBB", help="Its colour. Repeatable."),
    ] = None,
    order: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[FIELD:]NAME,NAME…",
            help="The order of the models, or of judge: or a FIELD:. The others come after.",
        ),
    ] = None,
) -> None:
    """Change a study's task, criteria, failure modes, primary judge or display names.

    --scale, --pass-mark and --anchor apply to each --criterion, or else to the overall score.
    An empty label, colour or order, as in --label "NAME=" or --order model:, is the usual one.
    """
    flags = dict(locals())
    from vbench.pipeline.settings import set_study

    store = options.store()
    tell(*set_study(store, flags.pop("study"), **flags))
    _print_settings(store, study)


def _print_settings(store: "Store", name: str) -> None:
    from vbench.analysis.study_list import criteria_table, display_table, settings_in_words
    from vbench.store.studies import get_study

    with store.reading() as connection:
        study = get_study(connection, name)
    print_lines(*settings_in_words(study))
    if study.settings.criteria:
        print_table(criteria_table(study.settings))
    if study.settings.display.styles:
        print_table(display_table(study.settings.display))


def rename(
    study: options.Study, new: Annotated[str, typer.Argument(help="The study's new name.")]
) -> None:
    """Give a study another name. Its results, pseudonyms and raters' links stay."""
    from vbench.pipeline.settings import rename_study

    print_lines(f"Renamed {quoted(study)} to {quoted(rename_study(options.store(), study, new))}.")


def _is_at_a_terminal() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))


def delete(
    study: options.Study,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first at a terminal.")] = False,
) -> None:
    """Erase a study and all that it holds. This cannot be undone."""
    from vbench.pipeline.settings import delete_study, deletion_warning

    store = options.store()
    if _is_at_a_terminal() and not yes and (warning := deletion_warning(store, study)):
        tell(warning)
        typer.confirm("Delete it?", abort=True, err=True)
    print_lines(delete_study(store, study))


def panel(
    study: options.Study,
    members: Annotated[
        list[str], typer.Argument(metavar="JUDGE@VERSION...", help="Two or more judge versions.")
    ],
) -> None:
    """Add the mean of several judge versions as a judge of its own."""
    from vbench.analysis.name_lookup import resolve_judge
    from vbench.pipeline.settings import add_panel, judges_with_verdicts

    data = options.load(study)
    named = {str(version): version for version in judges_with_verdicts(data)}
    found = [named.get(member) or resolve_judge(data, member, None) for member in members]
    added = add_panel(data, [version for version in found if version])
    print(f"Added the judge {added.judge} with the version {added.prompt}.")


def check(study: options.Study) -> None:
    """Check outputs against their fixed answers again, and the suite itself. Calls no model."""
    from vbench.pipeline.checking import check_study
    from vbench.reports.options import Query
    from vbench.reports.registry import run_report
    from vbench.text.labels import counted, readable

    data = options.load(study)
    tell(f"Brought {counted(check_study(data.store, data.study), 'result')} up to date.")
    report = run_report(data, "suite", Query())
    if report.table.empty:
        print(f"{report.method} None has a problem.")
    else:
        print_table(readable(report))
        raise typer.Exit(1)
