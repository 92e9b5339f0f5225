"""What a study's owner writes on a generation, and the views that they save."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field

from vbench.domain.errors import VbenchError, quoted
from vbench.domain.vocabulary import UNKNOWN

KINDS = TAG, STAR, NOTE, SCORE = ("tag", "star", "note", "score")
LONGEST_TAG, LONGEST_NOTE, LONGEST_VIEW_NAME = 60, 4000, 80
# How the slices of a split by tag are named. No tag may look like one of those names.
UNTAGGED, AND, ALONE = "untagged", " + ", " (alone)"
NOT_BLIND = "Your own score is not blind, so it is left out of κ and every other statistic."


@dataclass(frozen=True, slots=True, kw_only=True)
class Annotation:
    """What counts now for one generation."""

    tags: tuple[str, ...] = ()
    is_starred: bool = False
    note: str | None = None
    scores: Mapping[str, float] = field(default_factory=dict)  # by criterion


@dataclass(frozen=True, slots=True)
class SavedView:
    name: str
    page: str
    params: dict[str, list[str]]  # its URL's query, without the study


def one_line(text: str) -> str:
    """Make a name of typed text. Joiners stay, since Indic and Urdu spelling needs them."""
    shown = (" " if unicodedata.category(char) in ("Cc", "Cs") else char for char in text)
    return " ".join(unicodedata.normalize("NFC", "".join(shown)).split())


def checked_tag(text: str) -> str:
    """Spell a tag, or say why it cannot be one."""
    name = one_line(text)
    if not any(unicodedata.category(char)[0] in "LNPS" for char in name):
        raise VbenchError("A tag needs a name", "Type a word or two.")
    if len(name) > LONGEST_TAG:
        fix = "Shorten it, and put the rest in a note."
        raise VbenchError(f"A tag can have at most {LONGEST_TAG} characters", fix)
    folded = name.casefold()
    if folded in (UNTAGGED, UNKNOWN) or AND in f" {name} " or folded.endswith(ALONE):
        raise VbenchError(
            f"{quoted(name)} cannot be a tag, since reports name their slices in that way",
            "Choose another name. Put a comma between two tags.",
        )
    return name
