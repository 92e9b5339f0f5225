"""What a study's owner writes on a generation, and the views that they save."""

import unicodedata
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field

from vbench.domain.errors import VbenchError, quoted
from vbench.domain.vocabulary import UNKNOWN

KINDS = TAG, STAR, NOTE, SCORE = ("tag", "star", "note", "score")
LONGEST_TAG, LONGEST_NOTE, LONGEST_VIEW_NAME = 60, 4000, 80
# How the slices of a split by tag are named. No tag may look like one of those names.
UNTAGGED, AND, ALONE = "untagged", " + ", " (alone)"
SEARCH, OPENED_PROMPT = "q", "prompt"  # the parameters of a URL that can come from a participant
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

    def cleaned(self, clean: Callable[[str], str]) -> "SavedView":
        """Change the texts that someone typed: its name, and the words that it searches for."""
        searches = {
            key: list(map(clean, self.params[key])) for key in self.params.keys() & {SEARCH}
        }
        return SavedView(clean(self.name), self.page, self.params | searches)

    def filters(self) -> set[tuple[str, str]]:
        """Give its parameters with their values, and `where=app=sms` as `app` and `sms`."""
        pairs = ((key, value) for key, values in self.params.items() for value in values)
        return {
            value.partition("=")[::2] if key == "where" else (key, value) for key, value in pairs
        }


def one_line(text: str) -> str:
    """Make a name of typed text. Joiners stay, since Indic and Urdu spelling needs them."""
    shown = (" " if unicodedata.category(char) in ("Cc", "Cs") else char for char in text)
    return " ".join(unicodedata.normalize("NFC", "".join(shown)).split())


def looks_like_a_slice(name: str) -> bool:
    folded = name.casefold()
    return folded in (UNTAGGED, UNKNOWN) or AND in f" {name} " or folded.endswith(ALONE)


def checked_tag(text: str) -> str:
    """Spell a tag, or say why it cannot be one."""
    name = one_line(text)
    if not any(unicodedata.category(char)[0] in "LNPS" for char in name):
        raise VbenchError("A tag needs a name", "Type a word or two.")
    if len(name) > LONGEST_TAG:
        fix = "Shorten it, and put the rest in a note."
        raise VbenchError(f"A tag can have at most {LONGEST_TAG} characters", fix)
    if looks_like_a_slice(name):
        raise VbenchError(
            f"{quoted(name)} cannot be a tag, since reports name their slices in that way",
            "Choose another name. Put a comma between two tags.",
        )
    return name


def field_name(name: str, taken: Container[str]) -> str:
    """Name the field `tag` or `starred`. If the user has a field of that name, it is `my_tag`."""
    return field_name(f"my_{name}", taken) if name in taken else name
