"""Saying so wherever a result rests on cases that were picked after they were read."""

from collections.abc import Sequence

from vbench.domain.errors import listing
from vbench.domain.themes import THEME

HAND_PICKED = "The cases were picked after their outputs were read, and are not a fair sample."


def hand_picked_warnings(fields: Sequence[str]) -> list[str]:
    return [
        f"Cases chosen by {listing(fields)} were picked after their outputs were read. These "
        "numbers describe those cases alone: they do not measure a model or a judge, and none "
        "is corrected by people's ratings."
        + (" Themes are machine-made." if any(name.endswith(THEME) for name in fields) else "")
    ]
