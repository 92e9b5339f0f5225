"""Spoiling an answer in known ways, to see whether a judge notices."""

import unicodedata
from functools import cache

from vbench.text.scripts import LATIN, script_counts

# The last is none. It shows how often a score falls by chance.
FAULTS = OTHER_SCRIPT, CUT_OFF, OTHER_ANSWER, PADDED, CONTROL = (
    "other_script", "cut_off", "other_answer", "padded", "control",
)  # fmt: skip
_LEAST_LETTERS, _LEAST_WORDS = 10, 6
_KEPT = 0.4  # of the words of an answer that is cut off
# Each goes to a script of another family, which its readers are unlikely to know.
_SOUTHERN = ("Tamil", "Telugu", "Kannada", "Malayalam")
_NORTHERN = ("Devanagari", "Bengali", "Gurmukhi", "Gujarati", "Odia")
_COMMON_LETTERS = str.maketrans({"ৎ": "ত্", "ன": "ந", "ॲ": "ऍ", "ऱ": "र"})
_CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхижклмнопкрстуввхыз")
_URDU_AS_DEVANAGARI = str.maketrans(
    "اآبپتٹثجچحخدڈذرڑزژسشصضطظعغفقکكگلمنںوہهھةۃءیيئؤے",
    "ाआबपतटसजचहखदडजरडजझसशसजतजअगफकककगलमनंोहहहततअीीइओे",
)


@cache
def _offsets(source: str, target: str) -> dict[int, int]:
    names = (name.replace("Odia", "Oriya") for name in (source, target))
    first, shifted = (ord(unicodedata.lookup(f"{name} LETTER A")) - 5 for name in names)
    return {
        first + offset: shifted + offset
        for offset in range(128)
        if unicodedata.category(chr(shifted + offset)) != "Cn"
    }


def in_script(text: str, source: str, target: str) -> str:
    """Rewrite text in another Indic script, whose block has each letter at the same offset."""
    return text.translate(_COMMON_LETTERS).translate(_offsets(source, target))


def in_other_script(text: str) -> str | None:
    """Rewrite a text's main script letter by letter, if it has enough of one that we know."""
    script, letters = next(iter(script_counts(text).most_common(1)), ("", 0))
    if letters < _LEAST_LETTERS:
        return None
    if script in (*_SOUTHERN, *_NORTHERN):
        return in_script(text, script, "Devanagari" if script in _SOUTHERN else "Telugu")
    if script == LATIN:
        return text.lower().translate(_CYRILLIC)
    return text.translate(_URDU_AS_DEVANAGARI) if script == "Arabic" else None


def cut_off(text: str) -> str | None:
    """Keep the start of a text, and end it in mid-sentence."""
    words = text.split()
    if len(words) < _LEAST_WORDS:
        return None
    rest = text.split(maxsplit=round(len(words) * _KEPT))[-1]
    return text.removesuffix(rest).rstrip().rstrip(".।۔!?؟,:;")


def padded(text: str) -> str:
    """Say it all three times. Filler of our own would be in the wrong language."""
    return "\n\n".join([text.strip()] * 3)
