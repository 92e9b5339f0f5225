"""Choosing a model for each cell of prompts.

Tables are cells × models, and a policy is the column of its model in each cell.
"""

from collections.abc import Sequence

import numpy as np

from vbench.stats.means import Floats, Ints
from vbench.stats.shrinkage import CellSums, shrunk_effects

_DIGITS = 12  # values that differ beyond these are tied


def qualities(sums: CellSums, levels: Sequence[Ints], shares: Floats) -> Floats:
    """Give each model's own mean, plus its effect in each cell. `shares` are of the traffic."""
    effects, seen = shrunk_effects(sums, levels), shares * (sums.counts > 0)
    return np.asarray(seen @ (sums.means - effects) / seen.sum() + effects)


def usual_costs(costs: Floats, cells: Ints, levels: Sequence[Ints], shares: Floats) -> Floats:
    """Give a model's mean cost × the cell's relative size × the model's own effect there."""
    means = CellSums.of(costs, cells, len(shares)).means
    price, usual = shares @ means, np.zeros(means.shape)
    if (paid := price > 0).any():
        size = (means[:, paid] / price[paid]).mean(axis=1, keepdims=True)
        relative = costs[:, paid] / (price[paid] * np.where(size > 0, size, 1))[cells]
        effects = shrunk_effects(CellSums.of(relative, cells, len(shares)), levels)
        shape = size * np.maximum(1 + effects, 1e-3)
        usual[:, paid] = price[paid] * shape / (shares @ shape)
    return usual


def cheapening(losses: Floats, costs: Floats) -> Ints:
    """List policies from the least loss to the least cost, each one cell away from the last.

    Each step loses least for what it saves, so no policy is both cheaper and better than one of
    these. They are the corners of the multiple-choice knapsack's relaxation.
    """
    losses, costs = losses.round(_DIGITS), (costs / (costs.max() or 1)).round(_DIGITS)
    cells = np.arange(len(costs))
    first = now = np.lexsort((costs, losses))[:, 0]
    steps: list[tuple[float, int, np.intp, np.intp]] = []
    while (saved := costs[cells, now][:, None] - costs).max() > 0:
        lost = losses - losses[cells, now][:, None]
        rates = np.divide(lost, saved, out=np.full(lost.shape, np.inf), where=saved > 0).round(9)
        best = np.lexsort((saved, rates))[:, 0]
        moving = np.flatnonzero(np.isfinite(rates[cells, best]))
        steps += [(rates[cell, best[cell]], len(steps), cell, best[cell]) for cell in moving]
        now = np.where(np.isin(cells, moving), best, now)
    policies = np.tile(first, (len(steps) + 1, 1))
    for at, (*_, cell, model) in enumerate(sorted(steps), 1):
        policies[at:, cell] = model
    return policies


def summed(table: Floats, policies: Ints) -> Floats:
    """Add up a table's value in each cell, for each policy."""
    return np.asarray(table[np.arange(len(table)), policies].sum(axis=-1))


def upper_envelope(costs: Floats, qualities: Floats) -> Ints:
    """From the cheapest model to the best, those that no mix of two others beats."""
    kept: list[int] = []
    for model in np.lexsort((-qualities, costs)):
        if kept and qualities[model] <= qualities[kept[-1]]:
            continue
        while len(kept) > 1:
            a, b = kept[-2:]
            rise, run = qualities[[b, model]] - qualities[a], costs[[b, model]] - costs[a]
            if rise[0] * run[1] >= rise[1] * run[0]:
                break
            kept.pop()
        kept.append(int(model))
    return np.array(kept, dtype=np.int64)


def best_mix(costs: Floats, qualities: Floats, cost: float) -> tuple[Floats, float]:
    """Give each model's share in the best random mix of that cost, and its quality for a dollar."""
    on, shares = upper_envelope(costs, qualities), np.zeros(len(costs))
    place = round(float(np.interp(cost, costs[on], np.arange(len(on)))), 9)
    cheaper, dearer = on[int(place)], on[int(np.ceil(place))]
    shares[dearer] = place % 1
    shares[cheaper] = 1 - place % 1
    run = costs[dearer] - costs[cheaper]
    return shares, float((qualities[dearer] - qualities[cheaper]) / run) if run else 0.0
