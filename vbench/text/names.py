"""Comparing names as people type them."""

import unicodedata

import regex

_NOT_A_LETTER = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


def folded(text: str) -> str:
    """Text for searching: one case, and one encoding of each letter."""
    return unicodedata.normalize("NFKC", text).casefold()


def squashed(name: str) -> str:
    """A name without case, spaces or punctuation: `Tamil Nadu` and `tamilnadu` are equal."""
    return _NOT_A_LETTER.sub("", folded(name).replace("&", "and"))
