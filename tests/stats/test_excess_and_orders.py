"""A slice against the rest, and two orders of the same models."""

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import likely_counts
from scipy.stats import hypergeom, kendalltau
from statsmodels.stats.multitest import multipletests

from vbench.stats.excess import excess_p_values
from vbench.stats.orders import compare_orders


def p_value(loss, inside, strata=None, weights=None, clusters=None):
    n = len(loss)
    return excess_p_values(
        np.array([loss], float),
        inside[:, None],
        np.zeros(n, int) if strata is None else strata,
        np.ones(n) if weights is None else weights,
        np.arange(n) if clusters is None else clusters,
    )[0, 0]


def test_a_balanced_slice_gives_the_cochran_mantel_haenszel_test():
    tables = np.array([[[30, 20], [22, 28]], [[14, 26], [9, 31]]])  # stratum, side, loss or none
    strata, side, kind = np.repeat(np.indices(tables.shape).reshape(3, -1), tables.ravel(), axis=1)
    expected = sm.stats.StratifiedTable(list(tables)).test_null_odds().pvalue / 2
    assert p_value(kind == 0, side == 0, strata) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("hits", [6, 8, 10])
def test_rare_losses_in_a_small_slice_come_near_the_exact_test(hits):
    loss = np.r_[np.arange(30) < hits, np.arange(370) < 30 - hits]
    exact = hypergeom(400, 30, 30)
    mid_p = exact.sf(hits) + exact.pmf(hits) / 2
    found = p_value(loss, np.arange(400) < 30)
    assert 0.8 * mid_p < found < 3 * mid_p  # the far tail errs on the safe side


def test_copies_within_a_prompt_add_no_evidence():
    rng, inside = np.random.default_rng(0), np.arange(200) < 50
    loss = rng.exponential(1 + 0.4 * inside)
    once = p_value(loss, inside)
    copied = np.repeat(loss, 6), np.repeat(inside, 6)
    assert once <= p_value(*copied, clusters=np.repeat(np.arange(200), 6)) < 1.5 * once
    assert p_value(*copied) < once / 1000


def test_weights_undo_a_sample_that_sought_errors_in_one_slice():
    rng, weighted, unweighted = np.random.default_rng(0), 0, 0
    for _ in range(300):
        inside, loss = rng.random(3000) < 0.3, rng.random(3000) < 0.2
        chance = np.where(inside & loss, 0.3, 0.07)
        drawn = rng.random(3000) < chance
        weighted += p_value(loss[drawn], inside[drawn], weights=1 / chance[drawn]) < 0.05
        unweighted += p_value(loss[drawn], inside[drawn]) < 0.05
    assert weighted <= likely_counts(300, 0.05)[-1] and unweighted > 290


def test_equal_slices_with_skewed_clustered_losses_are_seldom_called_worse():
    rng, clusters, called = np.random.default_rng(1), np.repeat(np.arange(120), 4), 0
    for _ in range(600):
        loss = (rng.normal(size=120)[clusters] + rng.normal(size=480)) ** 2
        weights = rng.uniform(1, 4, 480)
        called += p_value(loss, clusters < 20, weights=weights, clusters=clusters) < 0.05
    assert called in likely_counts(600, 0.05)


def test_a_slice_with_nothing_to_compare_gets_one():
    inside = np.arange(40) < 15
    assert p_value(np.zeros(40), inside) == 1
    assert p_value(inside + np.arange(40) % 2, inside, strata=inside.astype(int)) == 1


def test_orders_match_scipy_and_statsmodels():
    rng = np.random.default_rng(2)
    prompts, models = np.indices((40, 6)).reshape(2, -1)
    people = 0.25 * models + rng.normal(size=40)[prompts] + rng.normal(size=240)
    judge, weights = people + 2 * (models == 0), rng.uniform(1, 3, 240)

    found = compare_orders(judge, people, weights, prompts, models + 10)

    means = [
        np.bincount(models, weights * x) / np.bincount(models, weights) for x in (judge, people)
    ]
    assert 2 * found.same / found.pairs - 1 == pytest.approx(kendalltau(*means).statistic)
    options = {"groups": prompts, "use_correction": False}
    fit = sm.WLS(people, np.eye(6)[models], weights).fit(cov_type="cluster", cov_kwds=options)
    a, b = np.triu_indices(6, 1)
    contrasts = np.eye(6)[a] - np.eye(6)[b]
    fit.df_resid_inference = 39
    tests = fit.t_test(contrasts, cov_p=fit.cov_params() * 40 / 39, use_t=True)
    clear = multipletests(tests.pvalue, method="holm")[0]
    same = (contrasts @ means[0]) * (contrasts @ means[1]) > 0
    assert 0 < found.clear_same == (clear & same).sum() < found.clear == clear.sum()
    best = int(np.argmax(means[1]))
    assert found.widest_miss == (best + 10, 10, pytest.approx(means[1][best] - means[1][0]))


def test_a_model_with_few_prompts_is_clear_of_no_other():
    prompts, models = np.indices((9, 2)).reshape(2, -1)
    found = compare_orders(5.0 - 4 * models, 1.0 + 4 * models, np.ones(18), prompts, models)
    assert (found.pairs, found.same, found.clear, found.widest_miss) == (1, 0, 0, None)
