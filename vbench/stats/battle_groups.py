"""Which models have finite ratings on one scale.

They do if, however they are cut in two, each part won or tied against the other (Ford 1957).
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from vbench.stats.clusters import Floats, Ints


@dataclass(frozen=True, slots=True)
class Groups:
    """Models by their places in a win matrix. One with no battle is in no group."""

    rated: Ints  # none, or at least two
    above: Ints  # they beat rated models, or those who did, and never lost or tied to them
    below: Ints
    islands: list[Ints]  # groups that never meet, if there are several


def groups(wins: Floats, preferred: int | None = None) -> Groups:
    """Choose the models to rate: those that can be with `preferred`, or else the most."""
    games, beats = (wins + wins.T).sum(axis=1), csr_array(wins > 0)
    island = connected_components(beats, connection="weak")[1]
    islands = [np.flatnonzero(island == one) for one in dict.fromkeys(island[games > 0])]
    islands = islands if len(islands) > 1 else []
    circle = connected_components(beats, connection="strong")[1]
    sizes, battles = np.bincount(circle)[circle], np.bincount(circle, games)[circle]
    first = int(np.lexsort((-battles, -sizes))[0])
    if preferred is not None and sizes[preferred] > 1:
        first = preferred
    if sizes[first] < 2:
        none = np.empty(0, np.int64)
        return Groups(none, none, none, islands)
    rated = np.flatnonzero(circle == circle[first])
    above, below = (
        np.setdiff1d(breadth_first_order(graph, first, return_predecessors=False), rated)
        for graph in (beats.T, beats)
    )
    return Groups(rated, above, below, islands)
