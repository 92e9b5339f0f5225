"""The cost-quality frontier."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from vbench.stats.bootstrap import resampled_sums
from vbench.stats.means import Estimate, Floats

_TIE = 1e-9


@dataclass(frozen=True, slots=True)
class WeightedSums:
    """Each model's weighted total and weight by prompt. A prompt that it lacks has weight 0."""

    total: list[Floats]
    weight: list[Floats]


def on_frontier(cost: Floats, quality: Floats) -> NDArray[np.bool_]:
    """Models (the last axis) that no other matches on both counts and beats on one.

    A model with a NaN is off the frontier and pushes nobody off it.
    """
    cost_ties = np.isclose(cost[..., None, :], cost[..., :, None], rtol=_TIE, atol=0)
    cheaper = (cost[..., None, :] < cost[..., :, None]) & ~cost_ties
    gain = quality[..., None, :] - quality[..., :, None]
    beaten = (cheaper & (gain >= -_TIE)) | (cost_ties & (gain > _TIE))
    return np.asarray(~beaten.any(axis=-1) & ~np.isnan(cost) & ~np.isnan(quality))


def resampled(
    cost: WeightedSums, quality: WeightedSums, seed: int, covariance: Floats | None = None
) -> tuple[Floats, Floats]:
    """Give costs and qualities as resamples × models. `covariance` is of more error in quality."""
    columns = np.array(cost.total + cost.weight + quality.total + quality.weight).T
    costs, cost_weights, qualities, quality_weights = np.hsplit(resampled_sums(columns, seed), 4)
    with np.errstate(invalid="ignore", divide="ignore"):
        costs, qualities = costs / cost_weights, qualities / quality_weights
    if covariance is not None and covariance.any():
        roots, axes = np.linalg.eigh(covariance)
        noise = np.random.default_rng([seed, 2]).standard_normal(qualities.shape)
        qualities = qualities + noise @ (axes * roots.clip(min=0) ** 0.5) @ axes.T
    return costs, qualities


def chance_to_reach(mean: Estimate, target: float) -> float | None:
    """Give the confidence at which a mean's one-sided bound would just reach the target."""
    if mean.value is None or mean.low is None or mean.high is None:
        return None
    gap = mean.value - target
    margin = mean.value - mean.low if gap > 0 else mean.high - mean.value
    return float(ndtr(gap / margin * ndtri(0.975))) if margin > _TIE else float(gap >= -_TIE)


def cheapest_shares(costs: Floats, qualities: Floats, chances: Floats, seed: int) -> Floats:
    """For each model, give the share of resamples in which it is the cheapest that is good enough.

    A model is good enough in its best resamples, as many as its `chances` say. So the shares agree
    with the intervals even at 100%, where all resamples are alike.
    """
    luck = np.random.default_rng([seed, 3]).random((len(qualities), 1)) * _TIE
    order = np.argsort(np.argsort(-np.nan_to_num(qualities + luck, nan=-np.inf), axis=0), axis=0)
    offers = np.where((order + 0.5 < chances * len(order)) & ~np.isnan(costs), costs, np.inf)
    cheapest = np.isclose(offers, offers.min(axis=1, keepdims=True), rtol=_TIE, atol=0)
    return np.asarray((cheapest & np.isfinite(offers)).mean(axis=0))
