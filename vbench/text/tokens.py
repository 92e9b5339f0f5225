"""Guessing token counts without a tokeniser."""

import math


def rough_tokens(text: str) -> int:
    """A rule of thumb: four ASCII characters to a token, and two of any other script."""
    plain = len(text.encode("ascii", errors="ignore"))
    return math.ceil(plain / 4 + (len(text) - plain) / 2)
