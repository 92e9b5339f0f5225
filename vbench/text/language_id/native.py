"""The language of a text in an Indic or Arabic script."""

from collections.abc import Sequence

from vbench.text.language_id.models import DEVANAGARI, shipped

_USUAL = {
    "Arabic": "ur", "Bengali": "bn", "Gujarati": "gu", "Gurmukhi": "pa", "Kannada": "kn",
    "Malayalam": "ml", "Odia": "or", "Tamil": "ta", "Telugu": "te",
}  # fmt: skip
# Letters that the script's usual language lacks. Urdu typed on an Arabic or Sindhi keyboard
# borrows kaf, yeh and heh, so those are left out.
_TELLING_LETTERS = {
    "Bengali": {"as": frozenset("ৰৱ")},
    "Arabic": {"sd": frozenset("ٻڀٺٽٿڃڄڇڊڌڍڏڙڦڱڳڻ"), "ps": frozenset("ټځڅډړږښګڼېۍ")},
}
_SHARED_SCRIPT = 0.9  # no model was asked, and other languages use the script too


def languages(script: str, words: Sequence[str]) -> dict[str, float]:
    """The probability of each language; empty for a script that is not South Asian."""
    line = " ".join(words)
    if script == "Devanagari":
        return shipped(DEVANAGARI).probabilities(line)
    if script not in _USUAL:
        return {}
    if script not in _TELLING_LETTERS:
        return {_USUAL[script]: 1.0}
    for language, letters in _TELLING_LETTERS[script].items():
        if sum(not letters.isdisjoint(word) for word in words) > len(words) / 8:
            return {language: _SHARED_SCRIPT}
    return {_USUAL[script]: _SHARED_SCRIPT}
