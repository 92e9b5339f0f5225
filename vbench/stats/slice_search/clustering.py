"""How much less a slice's scores say because some of them go together."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from vbench.stats.clusters import Floats
from vbench.stats.slice_search.scores import Groups


class Clustering:
    """The clusters of one series' scores. Arguments have an element for each of its groups.

    The correlation within clusters is that of the whole series, which a small slice could not
    estimate for itself.
    """

    def __init__(self, groups: Groups, series: int) -> None:
        rows, own = np.flatnonzero(groups.scores.series == series), groups.own[series]
        place = np.zeros(len(groups), np.int64)
        place[own] = np.arange(len(own))
        group, deviations = place[groups.of_score[rows]], groups.deviations[rows]
        self._counts, self._deviations = groups.count[own], np.bincount(group, deviations)
        self._squares = deviations @ deviations
        # For each clustering that joins any scores: clusters × groups, sizes and deviations.
        self._tables: dict[int, tuple[sparse.coo_array, Floats, Floats]] = {}
        for at, every in enumerate(groups.scores.clusterings):
            clusters = every[rows]
            if (sizes := np.bincount(clusters)).max() > 1:
                table = sparse.coo_array((np.ones(len(rows)), (clusters, group)))
                sums = np.asarray(np.bincount(clusters, deviations), np.float64)
                self._tables[at] = table, sizes.astype(np.float64), sums

    def of_slice(self, is_in: NDArray[np.bool_], residuals: Floats) -> tuple[int, float]:
        """Count the units on a slice's smaller side, and give the design effect of its contrast."""
        total, inside = self._counts.sum(), self._counts @ is_in
        squares = self._squares + residuals @ (2 * self._deviations + self._counts * residuals)
        units, share, effect = min(inside, total - inside), inside / total, 1.0
        for at, (table, sizes, deviations) in self._tables.items():
            within, sums = table @ is_in.astype(np.float64), deviations + table @ residuals
            if at == 0:
                units = min(np.count_nonzero(within), np.count_nonzero(sizes > within))
            if squares > 0:
                correlation = (sums @ sums / squares - 1) * total / (sizes @ sizes - total)
                contrasts = within - share * sizes
                bunching = contrasts @ contrasts / (total * share * (1 - share))
                effect += min(max(correlation, 0), 1) * max(bunching - 1, 0)
        return int(units), float(effect)
