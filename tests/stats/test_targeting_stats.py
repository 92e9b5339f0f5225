"""Unequal chances, κ's influence values, and the forecast of a margin."""

import numpy as np
import pytest
from helpers import likely_counts
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from vbench.stats import kappa, sampling
from vbench.stats.power import Evidence


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 50)), min_size=1), st.integers(1, 200))
def test_chances_grow_with_the_gap_and_draw_exactly_the_number_asked_for(tiers, total):
    gaps, counts = np.array(sorted(tiers)).T
    chances = sampling.in_proportion(sampling.with_floor(gaps * 1.0, counts, 0.4), counts, total)
    total = min(total, counts.sum())
    assert (np.diff(chances) >= 0).all() and chances[-1] <= 1
    assert chances[0] >= 0.4 * total / counts.sum() - 1e-12
    drawn = sampling.draw_unequally(np.repeat(chances, counts), np.random.default_rng(total))
    assert len(drawn) == total


def test_each_unit_is_drawn_as_often_as_its_chance_says():
    chances, rng = np.array([0.02, 0.5, 1, 0.13, 0.9, 0.3, 0.02]), np.random.default_rng(0)
    times = np.bincount(
        np.concatenate([sampling.draw_unequally(chances, rng) for _ in range(4000)])
    )
    assert all(n in likely_counts(4000, chance) for n, chance in zip(times, chances, strict=True))


def test_influence_is_the_derivative_of_scikit_learns_kappa():
    rng = np.random.default_rng(0)
    human, weights = rng.integers(5, size=40), rng.uniform(1, 9, 40)
    judge = np.clip(human + rng.integers(-1, 3, 40), 0, 4)

    def with_more_of(at):
        more = weights * (1 + 1e-6 * (np.arange(40) == at))
        return cohen_kappa_score(judge, human, weights="quadratic", sample_weight=more)

    slopes = [(with_more_of(at) - with_more_of(-1)) / 1e-6 for at in range(40)]
    pairs = kappa.Pairs(judge, human, weights, np.arange(40))
    assert kappa.influence(pairs) == pytest.approx(slopes, abs=1e-7)


def test_the_fewest_ratings_that_would_settle_it_do_so_four_times_in_five():
    have, effect, rng = 100, 0.1, np.random.default_rng(0)
    evidence = Evidence(effect, 1.96 / have**0.5, np.ones(have))
    total = next(n for n in range(have, 9999) if evidence.would_settle(np.full(have, n / have)))
    new = rng.normal(effect * (total - have), (total - have) ** 0.5, 4000)
    assert np.sum((effect * have + new) / total**0.5 > 1.96) in likely_counts(4000, 0.8)


def test_a_few_targeted_ratings_find_a_better_version_and_rarely_a_false_one():
    rng, differs = np.random.default_rng(0), np.arange(50) < 34
    weights = np.where(differs, 0.2 / 34, 0.8 / 16)

    def is_called(a_is_off):
        human = rng.integers(5, size=50)
        usual = np.clip(human + rng.integers(-1, 2, 50), 0, 4)
        off, is_a = usual + differs * np.where(usual > 2, -2, 2), rng.random(50) < a_is_off
        sides = np.where(is_a, off, usual), np.where(is_a, usual, off)
        a, b = (kappa.Pairs(side, human, weights, np.arange(50)) for side in sides)
        return [kappa.kappa_difference(a, b, 0, targeted=one)[1] < 0.05 for one in (False, True)]

    plain, targeted = np.sum([is_called(0.8) for _ in range(100)], axis=0)
    assert targeted > plain + 10
    assert sum(is_called(0.5)[1] for _ in range(300)) <= likely_counts(300, 0.05)[-1]
