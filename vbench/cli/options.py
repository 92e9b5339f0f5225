"""Options that several commands share."""

from typing import Annotated

import typer

from vbench.domain.study import Filters

Study = Annotated[str, typer.Option("--study", help="The study's name.")]
State = Annotated[list[str] | None, typer.Option("--state", help="Only this state. Repeatable.")]
Bucket = Annotated[list[str] | None, typer.Option("--bucket", help="Only this task bucket.")]
Band = Annotated[list[str] | None, typer.Option("--band", help="Only this code-mix band.")]
Language = Annotated[list[str] | None, typer.Option("--language", help="Only this language.")]
Model = Annotated[list[str] | None, typer.Option("--model", help="Only this model's generations.")]
Seed = Annotated[int, typer.Option(min=0, help="Seeds every random step.")]
PassMark = Annotated[float | None, typer.Option(help="The lowest score that counts as correct.")]


def filters(**given: list[str] | None) -> Filters:
    return Filters(**{field: tuple(values or ()) for field, values in given.items()})
