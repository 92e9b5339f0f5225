"""A linear mixed model, for estimating small cells from all the ratings.

This is small-area estimation at the level of units (Battese, Harter and Fuller 1988, JASA 83:28).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array, diags_array

from vbench.stats.clusters import Floats, Ints

_ROUNDS, _STEPS = 2, 4
_PRIOR_LEVELS = 1.0  # a term's prior is worth this many well-measured levels
_PRIOR_PAIRS, _PRIOR_CORRELATION = 5, 0.1  # of two values in one cluster
_TAILS = 3.0  # the degrees of freedom of the effects, so that a rare large one is not shrunk away


@dataclass(frozen=True, eq=False)
class MixedModel:
    """The posterior of a model's coefficients, and of its clusters' effects given those.

    Variances are in the values' units. A column that no row has keeps its prior.
    """

    coefficients: Floats
    is_seen: np.ndarray
    root: Floats  # of the covariance of the seen columns' coefficients
    spreads: Floats  # each column's prior standard deviation
    noise: float
    cluster_variance: float
    cluster_effects: Floats
    cluster_variances: Floats
    cluster_rows: csr_array  # what a rise in each coefficient takes from each cluster's effect

    def loadings(self, rows: Floats) -> Floats:
        """Write the error of `rows @ coefficients` as a sum of independent standard normals."""
        seen = self.is_seen
        return np.hstack([rows[..., seen] @ self.root, rows[..., ~seen] * self.spreads[~seen]])


def fit(
    design: csr_array,
    terms: Ints,
    priors: Floats,
    values: Floats,
    weights: Floats,
    clusters: Ints,
    least_noise: float = 0.0,
) -> MixedModel:
    """Fit `values` to the columns of `design` and a random effect of each cluster.

    The columns of one term share a variance, which is fitted by MacKay's (1992) updates. `priors`
    has each term's expected standard deviation, as a multiple of the noise's, and keeps it off
    zero. An infinite one makes a fixed effect. A weight of 1 is one value's worth of evidence.
    """
    is_seen = np.asarray(abs(design).sum(axis=0)).ravel() > 0
    seen, term = design[:, np.flatnonzero(is_seen)], terms[is_seen]
    members = csr_array((weights, (clusters, np.arange(len(values)))))
    totals, of_clusters, sums = members.sum(axis=1), members @ seen, members @ values
    products, targets = (seen.T @ diags_array(weights) @ seen).toarray(), (weights * values) @ seen
    is_fixed = np.isinf(priors)
    expected = np.where(is_fixed, 1e6, priors**2)
    ratios, correlation = expected, _PRIOR_CORRELATION  # ratios are variances ÷ the noise's
    own = ratios[term]
    for _ in range(_ROUNDS):
        cluster_ratio = correlation / (1 - correlation)
        pull = 1 / (1 / cluster_ratio + totals)
        cluster_rows = csr_array(diags_array(pull) @ of_clusters)
        left = products - (of_clusters.T @ cluster_rows).toarray()
        right = targets - sums @ cluster_rows
        for _ in range(_STEPS):
            root = _inverse_root(left + np.diag(1 / own))
            found, unsure = root @ (right @ root), np.einsum("ij,ij->i", root, root)
            residuals = values - seen @ found
            in_clusters = members @ residuals
            effects = pull * in_clusters
            squares = weights @ residuals**2 - effects @ in_clusters
            learnt = 1 - unsure / own
            noise = max(squares / max(weights.sum() - learnt.sum(), 1), least_noise, 1e-12)
            heavy = ratios[term] / own
            sizes, counts = (
                np.bincount(term, x, len(priors)) for x in (heavy * found**2 / noise, learnt)
            )
            fitted = (sizes + _PRIOR_LEVELS * expected) / (counts + _PRIOR_LEVELS)
            ratios = np.where(is_fixed, expected, fitted)
            own = (_TAILS * ratios[term] + found**2 / noise + unsure) / (_TAILS + 1)
        correlation = _correlation(residuals, clusters)
    coefficients = np.zeros(design.shape[1])
    coefficients[is_seen] = found
    return MixedModel(
        coefficients=coefficients,
        is_seen=is_seen,
        root=root * noise**0.5,
        spreads=np.sqrt(ratios[terms] * noise),
        noise=noise,
        cluster_variance=cluster_ratio * noise,
        cluster_effects=effects,
        cluster_variances=pull * noise,
        cluster_rows=csr_array(diags_array(pull) @ members @ design),
    )


def _inverse_root(matrix: Floats) -> Floats:
    """Give the triangular R for which R Rᵀ is the inverse of a positive definite matrix."""
    inverse: Floats = lapack.dtrtri(np.linalg.cholesky(matrix).T)[0]
    return inverse


def _correlation(residuals: Floats, clusters: Ints) -> float:
    """Estimate how alike two residuals of one cluster are, by the method of moments."""
    sizes, squares = np.bincount(clusters), float(residuals @ residuals)
    pairs = float(sizes @ (sizes - 1)) / 2
    products = (float((np.bincount(clusters, residuals) ** 2).sum()) - squares) / 2
    seen = products / max(squares / len(residuals), 1e-12)
    return float(
        np.clip((seen + _PRIOR_PAIRS * _PRIOR_CORRELATION) / (pairs + _PRIOR_PAIRS), 0.02, 0.9)
    )
