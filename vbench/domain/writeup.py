"""What goes into a write-up: a chart or a table, as the recipe that makes it."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import pandas as pd
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from vbench.domain.presets import PresetName, Width

MOST_DECIMALS = 6


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise ValueError("an axis must begin below its end")
    return ends


Range = Annotated[tuple[float, float], AfterValidator(_rising)]


class Item(BaseModel):
    """A pinned chart or table. It is stored, so fields may be added but not changed."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    report: str
    options: dict[str, Any] = Field(default_factory=dict)  # as `Study.report` takes them
    chart: str | None = None  # None for the table
    detail: dict[str, Any] = Field(default_factory=dict)  # what part to draw, and in which order
    title: str | None = None
    width: Width | None = None
    signature: str | None = None  # when it was pinned or exported
    name: str | None = None  # of its files and its label; by default they say what it shows
    preset: PresetName | None = None  # by default the export's
    columns: list[str] | None = None  # of a table; by default its usual ones
    decimals: Annotated[int, Field(ge=0, le=MOST_DECIMALS)] | None = None
    x_title: str | None = None
    y_title: str | None = None
    x_range: Range | None = None  # in the data's units, so a share is from 0 to 1
    y_range: Range | None = None
    stamp: bool = True  # a figure's line of version, data hash and seed

    def is_like(self, other: "Item") -> bool:
        """Whether both show the same, however each is edited for print."""
        same = {"report", "options", "chart"}
        own, theirs = (
            (item.model_dump(include=same), item.detail | {"models": None})
            for item in (self, other)
        )
        return own == theirs


@dataclass(frozen=True, slots=True)
class Section:
    """A part of the methods, in plain text."""

    title: str
    paragraphs: list[str]
    table: pd.DataFrame | None = None
    texts: list[tuple[str, str]] = field(default_factory=list)  # named, and quoted verbatim
