"""A table of results, with all that a reader needs to trust and reproduce it."""

from collections.abc import Callable, Container, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

import pandas as pd

from vbench.domain.display import REAL_NAMES, Display
from vbench.domain.schema import OVERALL, Scale
from vbench.domain.slices import fields_of, slice_values
from vbench.domain.study import JudgeVersion

Row = dict[str, Any]
SIMULATED = "Simulated data: fictional models, judges and raters"
# Where a model stands in a column of results. One that is behind has no mark.
BEST, NEAR_BEST, TOO_FEW, BEHIND = "best", "near best", "too few", "behind"


class Marked(str):
    """A cell's text, with the standing that its type shows."""

    standing: str

    @classmethod
    def of(cls, text: str, standing: str) -> Self | str:
        if standing == BEHIND:
            return text
        marked = cls(text)
        marked.standing = standing
        return marked


def with_mark(text: str, written: str, marks: Mapping[str, str]) -> str:
    """Put a cell, as a format writes it, into that format's mark. `{}` stands for the cell."""
    return marks[text.standing].replace("{}", written) if isinstance(text, Marked) else written


@dataclass(frozen=True, slots=True, kw_only=True)
class Signature:
    metric: str
    data: str  # hash of the values that the report was computed from
    judge: str
    score: str  # source, scale and pass mark
    slice: str
    ci: str
    seed: int
    vbench: str

    def __str__(self) -> str:
        return "|".join(f"{key}:{value}" for key, value in asdict(self).items())


@dataclass(frozen=True, slots=True)
class Column:
    """How a column is shown to people. What it leaves out follows from the column's name."""

    heading: str | None = None
    format: str | None = None  # as `format()` takes it
    field: str | None = None  # whose values it holds, such as "model", for their display names


def field_column(name: str, taken: Container[str]) -> str:
    """Name a slice field's column: as the field, or `slice_NAME` if a report has such a column."""
    return field_column(f"slice_{name}", taken) if name in taken else name


@dataclass(frozen=True, kw_only=True)
class Report:
    table: pd.DataFrame
    signature: Signature
    headline: tuple[str, ...]  # the columns to show a person; scripts get them all
    columns: Mapping[str, Column] = field(default_factory=dict)
    by: str | None = None  # FIELD, or FIELD,FIELD
    # By slice (or, in an unsplit table, by bucket), the share of prompts whose bucket is a guess.
    guessed: Mapping[str, float] = field(default_factory=dict)
    criterion: str | None = None  # of its scores, where the study has several
    scale: Scale = field(default_factory=Scale)  # of that criterion
    pass_mark: float = 4
    display: Display = REAL_NAMES
    # What people read in place of a cell or a column's name that is made of real names.
    phrases: Mapping[str, str] = field(default_factory=dict)
    decimals: int | None = None  # in place of each column's own
    method: str = ""
    of_columns: str = ""  # more of the method, which only the table needs
    warnings: tuple[str, ...] = ()
    trust_warning: str = ""  # that its judge is not trusted; it stays with the chart
    simulated: bool = False
    credit: str | None = None
    judges: tuple[JudgeVersion, ...] = ()
    asked: dict[str, Any] = field(default_factory=dict)  # the options that make it again
    # Where people see the values of one column as the columns: that column, and what lays them out.
    across: str | None = None
    cells: Callable[["Report"], pd.DataFrame] | None = None

    @property
    def name(self) -> str:
        return self.signature.metric

    @property
    def named_criterion(self) -> str | None:
        """Its criterion, for a title or a file's name. The overall score goes without saying."""
        return None if self.criterion == OVERALL else self.criterion

    @cached_property
    def records(self) -> list[Row]:
        columns = {str(name): cells.tolist() for name, cells in self.table.items()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def rows(self) -> pd.DataFrame:
        """The table as it leaves vbench: every row says what it rests on."""
        rows = self.table.copy(deep=False)
        if self.guessed:
            shares = rows["slice" if self.by else "bucket"].map(dict(self.guessed))
            rows["bucket_guessed"] = shares.astype(float).fillna(0)
        if self.criterion and "criterion" not in rows:
            rows["criterion"] = self.criterion
        rows = rows.assign(simulated=self.simulated, signature=str(self.signature))
        if len(fields := fields_of(self.by)) > 1:
            values = [slice_values(self.by, name) for name in rows["slice"]]
            for place, name in enumerate(fields, list(rows.columns).index("slice") + 1):
                column = pd.Index([one[name] for one in values], dtype="str")
                rows.insert(place, field_column(name, rows.columns), column)
        return rows

    @property
    def all_warnings(self) -> tuple[str, ...]:
        return (self.trust_warning, *self.warnings) if self.trust_warning else self.warnings

    def footnotes(self, *, for_chart: bool = False) -> list[str]:
        criterion = f"Criterion: {self.criterion.replace('_', ' ')}." if self.criterion else ""
        lines = [f"{SIMULATED}." if self.simulated else "", criterion, self.method]
        lines += ["" if for_chart else self.of_columns, self.credit or ""]
        return [line for line in lines if line]
