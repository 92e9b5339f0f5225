import numpy as np
import pytest
import statsmodels.api as sm
from helpers import likely_counts
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

from vbench.stats import mixed_model, ridge
from vbench.stats.multiple import position_ranges


def drawn(seed, groups, size, clusters=None):
    """Draw values with an intercept, a slope and an effect of each group, and fit them."""
    rng = np.random.default_rng(seed)
    group, x = rng.integers(groups, size=size), rng.normal(size=size)
    effects = rng.normal(0, 0.5, groups)
    values = 1 + 2 * x + effects[group] + rng.normal(size=size)
    cluster = np.arange(size) if clusters is None else np.arange(size) % clusters
    values += 0 if clusters is None else rng.normal(0, 0.7, clusters)[cluster]
    design = np.column_stack([np.ones(size), x, np.eye(groups + 1)[group]])  # one group is unseen
    terms, priors = np.repeat([0, 1, 2], [1, 1, groups + 1]), np.array([np.inf, np.inf, 0.2])
    model = mixed_model.fit(csr_array(design), terms, priors, values, np.ones(size), cluster)
    return model, design, values, group, effects


def test_it_agrees_with_statsmodels():
    model, design, values, group, _ = drawn(0, 40, 1200)
    theirs = sm.MixedLM(values, design[:, :2], group).fit()
    effects = [theirs.random_effects[at].iloc[0] for at in range(40)]

    assert model.coefficients[1] == pytest.approx(theirs.fe_params[1], abs=0.005)
    means = model.coefficients[0] + model.coefficients[2:-1]
    assert means == pytest.approx(theirs.fe_params[0] + effects, abs=0.08)  # ours have heavy tails
    assert model.noise + model.cluster_variance == pytest.approx(theirs.scale, rel=0.03)
    assert np.linalg.norm(model.loadings(np.eye(43)[1])) == pytest.approx(theirs.bse[1], rel=0.03)


def test_a_group_with_no_values_keeps_the_spread_of_the_others():
    model, *_, effects = drawn(1, 40, 1200)

    assert model.coefficients[-1] == 0
    assert np.linalg.norm(model.loadings(np.eye(43)[-1])) == pytest.approx(effects.std(), rel=0.25)


def test_intervals_cover_groups_of_five_clustered_values():
    covered, rows = 0, np.column_stack([np.ones(30), np.zeros(30), np.eye(31)[:30]])
    for seed in range(40):
        model, *_, effects = drawn(seed, 30, 150, clusters=50)
        errors = np.linalg.norm(model.loadings(rows), axis=1)
        covered += (abs(rows @ model.coefficients - 1 - effects) < 1.96 * errors).sum()
    assert covered >= likely_counts(1200, 0.92).start


@given(st.integers(0, 10**6))
def test_a_fold_s_slopes_are_scikit_learn_s_on_the_other_folds(seed):
    rng = np.random.default_rng(seed)
    columns, values, folds = rng.normal(size=(60, 3)), rng.normal(size=60), np.arange(60) % 5
    slopes, _ = ridge.cross_fit(columns, values, np.ones(60), np.zeros(60, int), folds)

    stretch = np.array([5000, 1, 1])  # which takes the penalty off the first column
    train = ((columns - columns.mean(axis=0)) * stretch)[folds != 2]
    theirs = Ridge(25, fit_intercept=False).fit(train, (values - values.mean())[folds != 2])
    assert slopes[2] == pytest.approx(theirs.coef_ * stretch)


def test_a_position_s_range_counts_the_models_that_are_clearly_apart():
    scores = np.array([9, 8, 7, 1.0])
    lows, highs = position_ranges(scores[:, None] - scores >= 2)
    assert (list(lows), list(highs)) == ([1, 1, 2, 4], [2, 3, 3, 4])
