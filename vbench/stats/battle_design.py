"""Battles as the rows of a logistic regression, without ever holding its matrix."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from vbench.stats.clusters import Floats, Ints

_MOST_STEPS = 60
_LARGEST_STEP = 2.0  # in log odds


@dataclass(frozen=True, slots=True)
class Design:
    """A row is +1 for model `a`, −1 for model `b`, and then the `covariate` if there is one.

    Models and clusters count from 0. A row's two models differ.
    """

    a: Ints
    b: Ints
    cluster: Ints
    covariate: Floats | None
    models: int
    clusters: int

    @property
    def width(self) -> int:
        return self.models + (self.covariate is not None)

    def rows(self, keep: NDArray[np.bool_]) -> "Design":
        covariate = None if self.covariate is None else self.covariate[keep]
        a, b, cluster = self.a[keep], self.b[keep], self.cluster[keep]
        return replace(self, a=a, b=b, cluster=cluster, covariate=covariate)

    def log_odds(self, coefficients: Floats) -> Floats:
        """Multiply each row by the coefficients, or by its cluster's if there is a row for each."""
        each = np.broadcast_to(coefficients, (self.clusters, self.width))
        gaps = each[self.cluster, self.a] - each[self.cluster, self.b]
        return gaps if self.covariate is None else gaps + self.covariate * each[self.cluster, -1]

    def totals(self, values: Floats) -> Floats:
        """Add up the rows, each times its value."""
        return self._totals(values, np.zeros_like(self.cluster), 1)[0]  # type: ignore[no-any-return]

    def cluster_totals(self, values: Floats) -> Floats:
        return self._totals(values, self.cluster, self.clusters)

    def _totals(self, values: Floats, group: Ints, groups: int) -> Floats:
        start, size = group * self.width, groups * self.width
        totals = np.bincount(start + self.a, values, size).astype(np.float64, copy=False)
        totals -= np.bincount(start + self.b, values, size)
        totals = totals.reshape(groups, self.width)
        if self.covariate is not None:
            totals[:, -1] = np.bincount(group, values * self.covariate, groups)
        return totals

    def products(self, weights: Floats) -> Floats:
        """Give X′WX."""
        met = np.bincount(self.a * self.width + self.b, weights, self.width**2)
        met = met.reshape(self.width, self.width)
        met = met + met.T
        products = np.asarray(np.diag(met.sum(axis=1)) - met, np.float64)
        if self.covariate is not None:
            products[-1] = products[:, -1] = self.totals(weights * self.covariate)
        return products

    def fit(self, outcome: Floats, weights: Floats, precision: float = 0) -> Floats | None:
        """Fit by Newton's method, or give None if the battles fix no finite coefficients.

        The models' coefficients average 0. `precision` is that of a normal prior around 0.
        """
        coefficients = np.zeros(self.width)
        # Adding the same to every model changes no chance, so that direction is pinned.
        is_model = np.arange(self.width) < self.models
        pinned = np.outer(is_model, is_model) / self.models + precision * np.eye(self.width)
        for _ in range(_MOST_STEPS):
            chance = expit(self.log_odds(coefficients))
            slope = self.totals(weights * (outcome - chance)) - precision * coefficients
            curvature = self.products(weights * chance * (1 - chance)) + pinned
            roots, axes = np.linalg.eigh(curvature)
            if roots[0] < 1e-11 * roots[-1]:
                return None
            step = axes @ (slope @ axes / roots)
            largest = np.abs(step).max()
            coefficients += step / max(1, largest / _LARGEST_STEP)
            if largest < 1e-7:
                return coefficients
        return None
