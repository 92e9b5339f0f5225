"""Choosing generations to rate, and where more ratings help most."""

import heapq

import numpy as np

from vbench.stats.means import Floats, Ints


def allocate(need: Floats, have: Ints, room: Ints, total: int) -> Ints:
    """Add `total` units to strata so that Σ need² ÷ size is least (Neyman 1934).

    With `need` as a stratum's size alone, that is in proportion; times a spread, it is Neyman's.
    """
    added = np.zeros(len(need), dtype=np.int64)

    def gain(at: int) -> tuple[float, float, int]:
        size = have[at] + added[at]
        return -(need[at] ** 2 / (size * (size + 1)) if size else np.inf), -need[at], at

    queue = [gain(at) for at in range(len(need)) if room[at]]
    heapq.heapify(queue)
    for _ in range(min(total, int(room.sum()))):
        at = heapq.heappop(queue)[-1]
        added[at] += 1
        if added[at] < room[at]:
            heapq.heappush(queue, gain(at))
    return added


def draw(groups: Ints, count: int, rng: np.random.Generator) -> Ints:
    """The positions of `count` units, each of which has the same chance.

    Units of one group (a prompt) are adjacent. Groups are taken at even steps, which balances
    whatever they are sorted by; and the place within a group rotates, which balances that too.
    """
    starts = np.flatnonzero(np.diff(groups, prepend=groups[:1] - 1))
    sizes = np.diff(starts, append=len(groups))
    points = (rng.random() + np.arange(count)) * len(groups) / count
    hit, times = np.unique(np.searchsorted(starts, points, side="right") - 1, return_counts=True)
    turn, chosen = rng.random(), []
    for group, wanted in zip(hit, times, strict=True):
        places = (turn + np.arange(wanted) / wanted) % 1 * sizes[group]
        chosen.append(starts[group] + places.astype(np.int64))
        turn += (5**0.5 - 1) / 2  # the golden ratio fills a circle evenly, in any number of parts
    return np.concatenate(chosen)


def with_floor(gaps: Floats, counts: Ints, floor: float) -> Floats:
    """Give relative chances that spread the share `floor` evenly, and the rest by the gaps.

    `counts` units have each gap. No weight is then over 1 ÷ `floor` times that of an even draw
    (a defensive mixture; Hesterberg 1995).
    """
    mean = float(np.average(gaps, weights=counts))
    return floor + (1 - floor) * gaps / mean if mean else np.ones(len(gaps))


def in_proportion(sizes: Floats, counts: Ints, total: int) -> Floats:
    """Give chances in proportion to `sizes`, but at most 1, that draw `total` units on average."""
    if total >= counts.sum():
        return np.ones(len(sizes))
    is_certain = np.zeros(len(sizes), dtype=bool)
    while True:
        left = (total - counts[is_certain].sum()) / (sizes @ (counts * ~is_certain))
        if not (over := ~is_certain & (left * sizes > 1)).any():
            return np.where(is_certain, 1.0, left * sizes)
        is_certain |= over


def draw_unequally(chances: Floats, rng: np.random.Generator) -> Ints:
    """The positions of units that are each drawn with their own chance (Madow 1949).

    They are taken at even steps along the running total, which balances what they are sorted by.
    """
    passed = np.floor(np.cumsum(chances).round(9) + rng.random())
    return np.flatnonzero(np.diff(passed, prepend=0))
