"""How a study shows its models, judges and slice values: their names, order and colours."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from vbench.domain.config import divided_name
from vbench.domain.errors import VbenchError, quoted

MODEL, JUDGE = "model", "judge"  # the fields of models and judges
LONGEST_NAME = 80


@dataclass(frozen=True, slots=True)
class ValueStyle:
    """What the user chose for one value of one field. None leaves that choice to vbench."""

    field: str
    value: str
    name: str | None = None
    colour: str | None = None  # as #rrggbb
    place: int | None = None  # in the field's order

    def __post_init__(self) -> None:
        if self.colour is not None and not re.fullmatch("#[0-9a-f]{6}", self.colour):
            fix = "Give its six hex digits, as in #0072b2."
            raise VbenchError(f"{quoted(self.colour)} is not a colour", fix)


@dataclass(frozen=True)
class Display:
    """It changes only what people read. Data, links and requests keep the real names."""

    styles: tuple[ValueStyle, ...] = ()

    @cached_property
    def _by_value(self) -> dict[tuple[str, str], ValueStyle]:
        return {(one.field, one.value): one for one in self.styles}

    def style(self, field: str, value: str) -> ValueStyle:
        """Give what was chosen for exactly this value."""
        return self._by_value.get((field, value)) or ValueStyle(field, value)

    def _inherited(self, field: str, value: str) -> tuple[ValueStyle, str]:
        """Give the style of the model in a name such as `m (T=0.7)`, and the rest of that name."""
        model, settings = divided_name(value) if field in (MODEL, JUDGE) else (value, "")
        return self.style(field, model), settings

    def name(self, field: str, value: str) -> str | None:
        """Give the name that the user chose, if any."""
        inherited, settings = self._inherited(field, value)
        return self.style(field, value).name or (inherited.name and inherited.name + settings)

    def model(self, name: str) -> str:
        return self.name(MODEL, name) or name

    def judge(self, name: str) -> str:
        return self.name(JUDGE, name) or name

    def version(self, version: object) -> str:
        """Name a `JudgeVersion`, or its text, as JUDGE@VERSION."""
        judge, at, prompt = str(version).rpartition("@")
        return f"{self.judge(judge)}@{prompt}" if at else self.judge(prompt)

    def colour(self, field: str, value: str) -> str | None:
        return self.style(field, value).colour or self._inherited(field, value)[0].colour

    def has_order(self, field: str) -> bool:
        return any(one.field == field and one.place is not None for one in self.styles)

    def place(self, field: str, value: str) -> float:
        """Give a key that sorts values into the user's order, with the others last."""
        places = self.style(field, value).place, self._inherited(field, value)[0].place
        return next((place for place in places if place is not None), float("inf"))

    def ordered(self, field: str, values: Iterable[str]) -> list[str]:
        return sorted(values, key=lambda value: self.place(field, value))

    def shortened(self, field: str, names: Sequence[str]) -> "Display":
        """Name those with no display name without their providers, where that confuses no two."""
        short = {
            one: self.name(field, one) or re.sub("^(?:[^/ ]+/)+(?=.)", "", one) for one in names
        }
        times = Counter(short.values())
        return self.with_styles(
            replace(self.style(field, one), name=name)
            for one, name in short.items()
            if times[name] == 1 and name != one
        )

    def with_styles(self, styles: Iterable[ValueStyle]) -> "Display":
        """Put these in the place of their values' styles. One that chooses nothing is dropped."""
        merged = self._by_value | {(one.field, one.value): one for one in styles}
        return Display(tuple(one for key, one in merged.items() if one != ValueStyle(*key)))


REAL_NAMES = Display()
