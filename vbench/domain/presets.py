"""The pages that figures and tables are made for."""

from dataclasses import dataclass
from typing import Literal

from vbench.domain.errors import VbenchError, listing, quoted

Width = Literal["one", "two"]  # in columns
PresetName = Literal["article", "acl", "neurips", "slide"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Preset:
    """A page's measures in inches, and its type."""

    label: str
    column: float
    text_width: float
    text_height: float
    tallest: float  # of a figure or a table, which leaves room for its caption
    points: int  # of a figure's text, and the least of a table's
    is_serif: bool = False

    def inches(self, width: Width) -> float:
        return self.column if width == "one" else self.text_width


PRESETS: dict[PresetName, Preset] = {
    # Its items fit LaTeX's plain two-column article too, and ACL's page leaves them over 7 points.
    "article": Preset(
        label="Two-column article", column=3.3, text_width=6.9, text_height=9, tallest=6.6, points=8
    ),
    "acl": Preset(
        label="ACL",
        column=3.03,
        text_width=6.29,
        text_height=9.7,
        tallest=8,
        points=8,
        is_serif=True,
    ),
    "neurips": Preset(
        label="NeurIPS",
        column=5.5,
        text_width=5.5,
        text_height=9,
        tallest=7.6,
        points=8,
        is_serif=True,
    ),
    "slide": Preset(
        label="Slide, 16:9", column=6, text_width=12.3, text_height=6.7, tallest=5.6, points=14
    ),
}


def preset_named(name: str | None) -> Preset:
    for known, preset in PRESETS.items():
        if known == (name or "article"):
            return preset
    raise VbenchError(f"There is no preset {quoted(str(name))}", f"Use one of: {listing(PRESETS)}.")
