"""Themes: kinds of failure that a machine found, and that the user may have edited."""

from collections.abc import Iterable
from dataclasses import dataclass

from vbench.domain.config import Config
from vbench.domain.study import JudgeVersion

THEME = "theme"  # the slice field
ROLE = "themes"  # of the model calls
UNSORTED = "Unsorted"  # a failure that was looked at, and fits no theme
NOT_YET_SORTED = "Not yet sorted"
NO_THEME = "no theme"  # the field's value for what was never sorted, such as a pass
NAMELESS = "Theme"  # with a number, it stands for a name
MOST_THEMES = 30
LONGEST_DESCRIPTION = 500


@dataclass(frozen=True, slots=True)
class Theme:
    name: str
    description: str = ""
    # These came from the study's text, and so go when any of that text is erased.
    has_derived_name: bool = False
    has_derived_description: bool = False
    id: int | None = None


@dataclass(frozen=True, slots=True)
class ThemeDraft:
    """A theme as the user wants it. It takes over the failures of the themes that it `was`."""

    name: str
    description: str | None = None  # None keeps that of the first that it was
    was: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class ThemeSet:
    """How a study's themes were made."""

    criterion: str
    score: str  # whose failures they were made from
    judge: JudgeVersion | None
    filtered_by: tuple[str, ...] = ()
    proposed_by: str | None = None  # a model; None if they were found without one
    readers: tuple[Config, ...] = ()  # the models that proposed or sorted, the latest last
    edition: int = 1  # it rises when a theme is added or described, which can move a failure
    is_edited: bool = False
    is_erased: bool = False  # its derived names and descriptions are gone
    identity: str = ""  # random; it outlasts edits
    revision: str = ""  # random; it changes with every write

    @property
    def usual_reader(self) -> Config | None:
        """The model that proposed them or else the last to sort, with its latest settings."""
        proposers = (one for one in self.readers if one.model == self.proposed_by)
        return next(proposers, self.readers[-1] if self.readers else None)


def unused_name(wanted: str, taken: Iterable[str], gap: str = " ") -> str:
    """Give the name, with a number after it if it is taken or reserved."""
    folded = {name.casefold() for name in (*taken, UNSORTED, NOT_YET_SORTED, NO_THEME)}
    names = (f"{wanted}{gap}{at}" if at > 1 else wanted for at in range(1, len(folded) + 2))
    return next(name for name in names if name.casefold() not in folded)
