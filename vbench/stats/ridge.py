"""Ridge regression, cross-fitted, for a predictor that PPI++ can use (Zrnic and Candès 2024)."""

import numpy as np

from vbench.stats.clusters import Floats, Ints

FOLDS = 5
_PENALTY = 25.0  # a prior in which a slope is about a fifth of the noise


def cross_fit(
    columns: Floats, values: Floats, weights: Floats, groups: Ints, folds: Ints
) -> tuple[Floats, float]:
    """Give each fold's slopes, fitted to the other folds, and their held-out squared error.

    Each group has its own intercept. Columns are standardised, and the first has no penalty.
    """
    weights = weights * weights.sum() / (weights @ weights)
    totals = np.bincount(groups, weights)[groups]

    def centred(column: Floats) -> Floats:
        return column - np.bincount(groups, weights * column)[groups] / totals

    columns, values = np.column_stack([centred(one) for one in columns.T]), centred(values)
    penalty = np.diag([1e-6, *[_PENALTY] * (columns.shape[1] - 1)])
    slopes = np.zeros((FOLDS, columns.shape[1]))
    for fold in range(FOLDS):
        weighted = columns.T * (weights * (folds != fold))
        slopes[fold] = np.linalg.solve(weighted @ columns + penalty, weighted @ values)
    errors = values - np.einsum("ij,ij->i", columns, slopes[folds])
    return slopes, float(weights @ errors**2 / weights.sum())
