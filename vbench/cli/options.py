"""Options that several commands share, and opening the store and study that they name."""

from typing import TYPE_CHECKING, Annotated

import typer

from vbench.domain.study import Filters

if TYPE_CHECKING:
    from vbench.analysis.data import StudyData
    from vbench.store.database import Store

Study = Annotated[str, typer.Option("--study", help="The study's name.")]
State = Annotated[list[str] | None, typer.Option("--state", help="Only this state. Repeatable.")]
Bucket = Annotated[
    list[str] | None,
    typer.Option("--bucket", help="Only this task bucket (kind of task), such as math."),
]
Band = Annotated[
    list[str] | None,
    typer.Option("--band", help="Only this code-mix band: native, heavy, romanised or english."),
]
Language = Annotated[list[str] | None, typer.Option("--language", help="Only this language.")]
Model = Annotated[list[str] | None, typer.Option("--model", help="Only this model's generations.")]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="FIELD=VALUE", help="Only this value of any slice field. Repeatable."),
]
Criterion = Annotated[
    str | None,
    typer.Option("--criterion", help="The criterion to use. Default: the overall score."),
]
Seed = Annotated[int, typer.Option(min=0, help="The seed of every random step.")]
PassMark = Annotated[float | None, typer.Option(help="The lowest score that counts as correct.")]


def store() -> "Store":
    from vbench.store.database import Store

    return Store()


def load(study: str, criterion: str | None = None) -> "StudyData":
    from vbench.analysis.data import load_study
    from vbench.cli.output import tell
    from vbench.text.locales import locale_warning

    data = load_study(store(), study, criterion)
    if warning := locale_warning(data.study.settings.locale):
        tell(warning)
    return data


def filters(data: "StudyData", **given: list[str] | None) -> Filters:
    from vbench.analysis.name_lookup import resolve_filters

    return resolve_filters(data, Filters.from_arguments(given))
