"""A rough statistic for every slice and series at once, which says what is worth a test."""

import numpy as np

from vbench.stats.clusters import Floats
from vbench.stats.slice_search.fit import Fit
from vbench.stats.slice_search.lattice import Lattice
from vbench.stats.slice_search.scores import Groups

_TINY = 1e-18


class Screen:
    """Each array is slices × series. It takes no account of skew, clusters or other terms."""

    def __init__(self, groups: Groups, slices: Lattice) -> None:
        self._groups, self._members = groups, slices.members
        self._weights = np.maximum(self._sums(groups.weight), _TINY)
        totals, sums = (np.bincount(groups.series, groups.weight * one) for one in (1, groups.raw))
        totals = np.maximum(totals, _TINY)
        outside = np.maximum(1 - self._weights / totals, _TINY)
        inside = self._sums(groups.weight * groups.raw) / self._weights
        self.own_change = (inside - sums / totals) / outside  # the plain mean there, less elsewhere
        self._freedom = np.maximum(self._sums(groups.freedom) * outside, _TINY)
        self._spread = self._sums(groups.weight_2 * groups.freedom / groups.weight) * outside

    def _sums(self, values: Floats) -> Floats:
        return np.asarray(self._members @ self._groups.by_profile(values))

    def rough(self, fit: Fit) -> tuple[Floats, Floats]:
        """Give the z of what the fit leaves unexplained, and the size of that effect."""
        weight, weights = self._groups.weight, self._weights
        sums = self._sums(weight * fit.residuals)
        if self._groups.n_series > 1:
            sums -= weights * (sums.sum(axis=1) / weights.sum(axis=1))[:, None]
        variance = self._sums(weight * fit.moments[0]) / weights * self._spread
        return sums / np.sqrt(np.maximum(variance, _TINY)), sums / self._freedom
