"""Many comparisons at once: adjusted p values, shared ranks, and the range of a position."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from vbench.stats.means import Floats, Ints

ALPHA = 0.05
Name = TypeVar("Name")


def holm(p_values: Floats) -> Floats:
    """Holm's (1979) adjustment; a NaN is no test. statsmodels' takes seconds to import."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def benjamini_hochberg(weighted: Floats) -> Floats:
    """Adjust for the false discovery rate (Benjamini and Hochberg 1995).

    Each of `weighted` is a p value divided by its test's share of all the tests, so that tests
    which are left out count as having found nothing.
    """
    order, adjusted = np.argsort(weighted), np.empty(len(weighted))
    scaled = weighted[order] / np.arange(1, len(order) + 1)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted.clip(max=1)


def shared_ranks(
    best_first: Sequence[Name], beats: Callable[[Name, Name], bool]
) -> dict[Name, int]:
    """Rank names. A group shares its first one's rank, until one is clearly below any member."""
    ranks: dict[Name, int] = {}
    first = 0
    for at, name in enumerate(best_first):
        if any(beats(member, name) for member in best_first[first:at]):
            first = at
        ranks[name] = first + 1
    return ranks


def position_ranges(beats: NDArray[np.bool_]) -> tuple[Ints, Ints]:
    """Give the best and worst position that each item may truly have.

    `beats[i, j]` says that i is clearly above j. If those tests are adjusted together, the ranges
    hold together (Mogstad, Romano, Shaikh and Wilhelm 2024, Review of Economic Studies 91:476).
    """
    return 1 + beats.sum(axis=0), len(beats) - beats.sum(axis=1)


def ranks(values: Floats) -> Ints:
    """Rank from the highest. Values that differ only by rounding error share a rank."""
    return np.asarray(1 + (values > values[:, None] + 1e-6).sum(axis=1))
