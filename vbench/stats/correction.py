"""People's mean from a judge's scores and a few ratings.

PPI++ (Angelopoulos, Duchi and Zrnic 2023, arXiv:2311.01453), with weights and clusters.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np
from scipy.special import stdtr, stdtrit

from vbench.stats.clusters import Clusters
from vbench.stats.means import Estimate, Floats, Ints, wilson

MIN_RATED_PROMPTS = 10
MOSTLY_JUDGED = 0.9
_MOST_FOR_AN_EXACT_TEST = 14


@dataclass(frozen=True, slots=True)
class Population:
    """All the generations, in cells of equal weight: one model's samples for one prompt.

    `judged` counts those that the judge scored, and `sums` and `squares` add up those scores.
    """

    clusters: Ints
    sizes: Ints
    judged: Floats | None = None
    sums: Floats | None = None
    squares: Floats | None = None

    @property
    def is_mostly_judged(self) -> bool:
        """Whether the judge scored most generations. If not, those may be just the rated ones."""
        judged = self.judged
        return judged is not None and bool(judged.sum() >= MOSTLY_JUDGED * self.sizes.sum())

    def guesses(self) -> tuple[float, Floats, Floats]:
        """The judge's mean, and each cell's mean and mean square with that for missing scores."""
        assert self.judged is not None and self.sums is not None and self.squares is not None
        usual, missing = float(self.sums.sum() / self.judged.sum()), self.sizes - self.judged
        means = (self.sums + missing * usual) / self.sizes
        return usual, means, (self.squares + missing * usual**2) / self.sizes


@dataclass(frozen=True, slots=True)
class Sample:
    """The rated part of a population. Each value is the mean of `counts` generations.

    `guesses` are the judge's scores for them, with NaN for none.
    """

    values: Floats
    weights: Floats
    clusters: Ints
    counts: Floats
    guesses: Floats | None
    population: Population

    def within(self, clusters: Ints) -> "Sample":
        return replace(_within(self, clusters), population=_within(self.population, clusters))


_Rows = TypeVar("_Rows", Sample, Population)


def _within(rows: _Rows, clusters: Ints) -> _Rows:
    keep = np.isin(rows.clusters, clusters)
    columns = {field.name: getattr(rows, field.name) for field in fields(rows)}
    kept: dict[str, Any] = {n: x[keep] for n, x in columns.items() if isinstance(x, np.ndarray)}
    return replace(rows, **kept)


@dataclass(frozen=True, slots=True)
class Fit:
    """A mean, and each cluster's `influence` on it. Their squares add up to its variance.

    A pooled mean has two more errors: one `shared` with other cells, as loadings on independent
    standard normals, and one of its `own`, as a variance.
    """

    value: float
    clusters: Ints
    influence: Floats
    n: int  # clusters with a known value
    effective_n: float  # Kish's
    unseen: float  # the share of the generations whose value is not known
    parts: Floats  # each cluster's part of the uncorrected mean
    shared: Floats | None = None
    own: float = 0.0

    @property
    def variance(self) -> float:
        shared = 0 if self.shared is None else self.shared @ self.shared
        return float(self.influence @ self.influence + shared + self.own)


def model_covariance(fits: Sequence[Fit]) -> Floats:
    """Give the covariance of the errors that pooling adds to these means."""
    covariance = np.diag([one.own for one in fits])
    if pooled := [at for at, one in enumerate(fits) if one.shared is not None]:
        loadings = np.array([fits[at].shared for at in pooled])
        covariance[np.ix_(pooled, pooled)] += loadings @ loadings.T
    return covariance


def fit(sample: Sample) -> Fit | None:
    """Estimate people's mean, or None with under two clusters. Without guesses, no correction."""
    population, values = sample.population, sample.values
    rated, all_clusters = Clusters(sample.clusters), Clusters(population.clusters)
    n, size = len(rated), int(population.sizes.sum())
    if n < 2:
        return None
    weights = sample.weights / sample.weights.sum()
    value, unseen = float(weights @ values), 1 - float(sample.counts.sum()) / size
    errors, spread = values - value, np.zeros(len(all_clusters))
    if sample.guesses is not None and unseen and population.is_mostly_judged:
        usual, means, squares = population.guesses()
        overall, guesses = float(means.mean()), np.nan_to_num(sample.guesses, nan=usual)
        variance = (float(squares.mean()) - overall**2) * size / (size - 1)
        if variance > 1e-12 * (1 + overall**2):
            rated_guesses = guesses - weights @ guesses
            # The paper's λ, at most 1, multiplies the mean of the unrated part alone.
            trust = float(np.clip(weights @ (errors * rated_guesses) / variance, 0, 1 / unseen))
            value -= trust * (float(weights @ guesses) - overall)
            errors = errors - trust * rated_guesses
            spread = all_clusters.totals(trust / len(means) * (means - overall))

    def by_cluster(terms: Floats) -> Floats:
        if n == len(all_clusters):
            return rated.totals(terms)
        totals = np.zeros(len(all_clusters))
        totals[np.searchsorted(all_clusters.names, rated.names)] = rated.totals(terms)
        return totals

    of_cluster, residuals = rated.totals(weights), by_cluster(weights * errors)
    return Fit(
        value=value,
        clusters=all_clusters.names,
        influence=residuals * (n / (n - 1)) ** 0.5 + spread,
        n=n,
        effective_n=float(1 / (of_cluster @ of_cluster)),
        unseen=unseen,
        parts=by_cluster(weights * values),
    )


def _least_margin(one: Fit) -> float:
    """The rule of three's margin: 3 in n unrated answers may be a point off, if all else agree."""
    return 3 / one.effective_n * one.unseen


def mean_interval(one: Fit, bounds: tuple[float, float]) -> Estimate:
    margin = float(stdtrit(max(1, one.effective_n - 1), 0.975)) * one.variance**0.5
    margin = max(margin, _least_margin(one))
    value, low, high = np.clip([one.value, one.value - margin, one.value + margin], *bounds)
    return Estimate(float(value), float(low), float(high), len(one.clusters))


def share_interval(one: Fit) -> Estimate:
    """Wilson's interval, at the size at which a binomial has this variance."""
    share = float(np.clip(one.value, 0, 1))
    size = one.effective_n
    # A pooled share's variance is the study's, and does not vanish as the share nears 0 or 1.
    edge = 0 if one.shared is None else min(0.5, 2 * one.variance**0.5)
    if one.variance > 1e-18 and 0 < (inner := min(max(share, edge), 1 - edge)) < 1:
        size = min(inner * (1 - inner) / one.variance, len(one.clusters))
    low, high = wilson(share, size)
    if edge:  # Wilson's interval leaves out 0 and 1, which a small cell may well have
        margin = float(stdtrit(max(1, one.effective_n - 1), 0.975)) * one.variance**0.5
        low, high = min(low, max(0, share - margin)), max(high, min(1, share + margin))
    return Estimate(share, low, high, len(one.clusters))


def _sign_flip_p_value(gaps: Floats) -> float | None:
    """The exact p value, where too few clusters differ for a t test. On 0 and 1, McNemar's."""
    differs = np.abs(gaps) > 1e-12
    if np.count_nonzero(differs) > _MOST_FOR_AN_EXACT_TEST:
        return None
    gaps, sums = gaps[differs], np.zeros(1)
    for gap in gaps:
        sums = np.concatenate([sums + gap, sums - gap])
    return float(np.mean(np.abs(sums) >= abs(gaps.sum()) - 1e-12))


def difference(a: Fit, b: Fit) -> tuple[Estimate, float]:
    """a − b and its two-sided p value. Clusters that both have are paired."""
    if paired := np.array_equal(a.clusters, b.clusters):
        influence = a.influence - b.influence
    else:
        either = Clusters(np.concatenate([a.clusters, b.clusters]))
        influence = either.totals(np.concatenate([a.influence, -b.influence]))
    degrees = max(1, min(a.effective_n, b.effective_n) - 1)
    quantile, gap = float(stdtrit(degrees, 0.975)), a.value - b.value
    least = max(_least_margin(a), _least_margin(b)) / quantile
    variance = float(influence @ influence)
    if a.shared is not None or b.shared is not None:
        signs = np.array([1, -1])
        variance += max(0, float(signs @ model_covariance([a, b]) @ signs))
    error = max(variance**0.5, least)
    if error < 1e-12:
        error = 3 / min(a.n, b.n) / quantile
    p_value = 2 * float(stdtr(degrees, -abs(gap) / error))
    if not a.unseen and not b.unseen and paired:
        exact = _sign_flip_p_value(a.parts - b.parts)
        if exact is not None and exact > p_value:
            p_value = exact
            if exact > 0.05:  # the interval must not claim what the test does not
                error = max(error, abs(gap) / quantile * (1 + min(exact, 0.5)))
    return Estimate(gap, gap - quantile * error, gap + quantile * error, len(influence)), p_value
