"""Choosing the colour of the text on a heatmap's cells, so that it can be read on each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

# The luminance on which black and white stand out alike, at 4.58 to 1.
_MIDDLE = (1.05 * 0.05) ** 0.5 - 0.05


def inks(colorscale: Sequence[Sequence[Any]], heights: ArrayLike) -> list[str]:
    """Give black or white for cells that lie this far up a scale of opaque colours, from 0 to 1.

    One of the two always has the contrast of 4.5 to 1 that WCAG 2 asks for, on any theme.
    """
    places = [place for place, _ in colorscale]
    channels = np.array([list(bytes.fromhex(colour[1:])) for _, colour in colorscale]).T / 255
    mixed = np.array([np.interp(np.asarray(heights, np.float64), places, one) for one in channels])
    linear = np.where(mixed <= 0.04045, mixed / 12.92, ((mixed + 0.055) / 1.055) ** 2.4)
    luminance = np.array([0.2126, 0.7152, 0.0722]) @ linear
    return ["#000000" if one > _MIDDLE else "#ffffff" for one in luminance]
