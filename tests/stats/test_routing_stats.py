import itertools

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import likely_counts
from hypothesis import given
from hypothesis import strategies as st

from vbench.stats.crossfit import WeightedEstimator, folds, linked_groups, optimism
from vbench.stats.policies import best_mix, cheapening, summed, upper_envelope
from vbench.stats.shrinkage import CellSums, shrunk_effects

seeds = st.integers(0, 10**6)


@given(seeds)
def test_no_policy_beats_one_on_the_path_from_best_to_cheapest(seed):
    rng = np.random.default_rng(seed)
    costs, losses = rng.integers(1, 6, (5, 3)) / 5, rng.integers(-2, 4, (5, 3)) / 10
    every = np.array(list(itertools.product(range(3), repeat=5)))
    all_costs, all_losses = summed(costs, every), summed(losses, every)

    path = cheapening(losses, costs)

    assert summed(losses, path[0]) == pytest.approx(all_losses.min())
    assert summed(costs, path[-1]) == pytest.approx(all_costs.min())
    for cost, loss in zip(summed(costs, path), summed(losses, path), strict=True):
        assert cost <= all_costs[all_losses <= loss + 1e-9].min() + 1e-9


def test_the_best_mix_has_the_cost_that_was_asked():
    shares, price = best_mix(np.array([1, 2, 3, 5.0]), np.array([1, 1.5, 3, 4]), 2.5)
    assert (list(shares), price) == ([0.25, 0, 0.75, 0], 1)


def test_effects_are_found_where_planted_and_seldom_in_noise():
    cells, levels, found = np.arange(400) % 4, [np.array([0, 0, 1, 1]), np.arange(4)], 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(400, 2)) + 5 * rng.normal(size=(400, 1))
        found += shrunk_effects(CellSums.of(values, cells, 4), levels).any()
    assert found in likely_counts(200, 0.05)
    values[cells < 2, 0] += 2
    effects = shrunk_effects(CellSums.of(values, cells, 4), levels)
    assert effects[:, 0] == pytest.approx([0.5, 0.5, -0.5, -0.5], abs=0.12)


def test_optimism_gives_back_what_choosing_on_noise_hides():
    """Every model is as good as the baseline, so any policy truly loses nothing."""
    seeming, corrected = [], []
    for seed in range(300):
        losses = np.random.default_rng(seed).normal(size=(5, 8, 3))
        whole = losses.sum(axis=0)
        chosen = np.array([(whole - own).argmin(axis=1) for own in losses])
        seeming.append(whole.min(axis=1).sum())
        corrected.append(seeming[-1] + optimism(losses, np.full(5, 0.2), chosen))
    assert np.mean(seeming) < -14
    assert abs(np.mean(corrected)) < 0.15 * -np.mean(seeming)


def test_the_envelope_skips_what_a_mix_beats():
    costs, qualities = np.array([1, 2, 3, 5, 6.0]), np.array([1, 1.5, 3, 4, 3.9])
    assert list(upper_envelope(costs, qualities)) == [0, 2, 3]


def test_a_weighted_clustered_mean_matches_statsmodels():
    rng = np.random.default_rng(1)
    clusters, weights = rng.integers(400, size=3000), rng.uniform(0.5, 2, 3000)
    values = rng.normal(size=400)[clusters] + rng.normal(size=3000)
    fit = sm.WLS(values, np.ones(3000), weights).fit(
        cov_type="cluster", cov_kwds={"groups": clusters}, use_t=True
    )

    found = WeightedEstimator(weights, clusters).ratio(values).estimate()

    assert [found.low, found.high] == pytest.approx(fit.conf_int()[0], abs=1e-4)


def test_groups_join_people_who_share_a_question():
    groups = linked_groups(np.array([0, 0, 1, 1, 2, -1, -1]), np.array([0, 1, 1, 2, 3, 4, 5]))
    assert list(groups) == [0, 0, 0, 0, 1, 2, 3]


@given(seeds, st.integers(2, 30))
def test_a_group_is_never_split_between_folds(seed, count):
    groups = np.random.default_rng(seed).permutation(np.arange(90) % count)
    found = folds(groups, seed)
    assert len(set(found)) == min(5, count)
    assert len(set(zip(groups, found, strict=True))) == count
