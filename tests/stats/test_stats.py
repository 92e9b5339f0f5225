import numpy as np
import pytest
import statsmodels.api as sm
from helpers import likely_counts
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from scipy.stats import bootstrap
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.proportion import proportion_confint

from vbench.stats import kappa
from vbench.stats.bootstrap import percentile_interval, resampled_sums
from vbench.stats.clusters import Clusters
from vbench.stats.frontier import (
    WeightedSums,
    chance_to_reach,
    cheapest_shares,
    on_frontier,
    resampled,
)
from vbench.stats.means import Estimate, clustered_mean, clustered_share

UNBOUNDED = (-np.inf, np.inf)


def pairs(judge, human, weights=None, clusters=None):
    n = len(judge)
    return kappa.Pairs(
        np.array(judge),
        np.array(human),
        np.ones(n) if weights is None else np.array(weights, dtype=float),
        np.arange(n) if clusters is None else np.array(clusters),
    )


@pytest.mark.parametrize(
    ("table", "weighting", "published"),
    [
        ([[88, 14, 18], [10, 40, 10], [2, 6, 12]], "none", 0.492),  # Cohen 1960, table 2
        ([[0, 4, 1], [0, 8, 0], [0, 1, 5]], "none", 0.4842),
        ([[0, 4, 1], [0, 8, 0], [0, 1, 5]], "linear", 0.4701),
        ([[13, 0, 0], [0, 20, 4], [0, 7, 56]], "none", 0.796),  # Gwet
        ([[13, 0, 0], [0, 20, 4], [0, 7, 56]], "quadratic", 0.892),
    ],
)
def test_kappa_matches_published_values(table, weighting, published):
    assert kappa.cohen_kappa(np.array(table), weighting) == pytest.approx(published, abs=0.0006)


def test_unused_levels_still_count_as_distance():
    sides = (kappa.Levels(1, 5).of(np.array(s)) for s in ([1, 2, 5, 5, 1, 2], [2, 1, 5, 2, 1, 5]))
    assert kappa.quadratic_kappa(pairs(*sides), seed=0).value == pytest.approx(0.423, abs=0.0005)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.floats(1, 90)), min_size=2))
def test_kappa_matches_scikit_learn(rows):
    judge, human, weights = zip(*rows, strict=True)
    assume(len(set(judge + human)) > 1)
    sample = pairs(judge, human, weights)
    for ours, theirs in (("none", None), ("linear", "linear"), ("quadratic", "quadratic")):
        expected = cohen_kappa_score(
            judge, human, labels=range(6), weights=theirs, sample_weight=weights
        )
        assert kappa.cohen_kappa(kappa.confusion(sample, 6), ours) == pytest.approx(
            expected, abs=1e-9
        )
    assert kappa.quadratic_kappa(sample, seed=0).value == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("level", [0, 3])
def test_kappa_is_undefined_for_one_shared_label(level):
    sample = pairs([level] * 9, [level] * 9, weights=np.linspace(1.1, 7.3, 9))
    assert kappa.quadratic_kappa(sample, seed=0) == Estimate(n=9)
    assert kappa.cohen_kappa(kappa.confusion(sample, 5), "none") is None


def test_halves_round_up():
    assert list(kappa.Levels(1, 5).of(np.array([1.5, 2.5, 2.4999, 4.5]))) == [1, 2, 1, 4]


def test_every_half_of_a_hundredth_goes_up_however_it_was_multiplied():
    halves = np.array([float(f"0.{at:02}5") for at in range(100)])
    assert list(kappa.HUNDREDTHS.of(halves)) == list(range(1, 101))
    assert list(kappa.Levels(0, 100).of(halves * 100)) == list(range(1, 101))


def test_kappa_interval_matches_a_loop_that_resamples_prompts():
    rng = np.random.default_rng(1)
    human = np.repeat(rng.integers(5, size=40), 6)
    judge = np.clip(human + np.repeat(rng.integers(-2, 3, size=40), 6), 0, 4)
    rows = np.arange(240).reshape(40, 6)
    draws = [rows[rng.integers(40, size=40)].ravel() for _ in range(600)]
    looped = [
        cohen_kappa_score(judge[i], human[i], labels=range(5), weights="quadratic") for i in draws
    ]

    ours = kappa.quadratic_kappa(pairs(judge, human, clusters=np.repeat(range(40), 6)), seed=0)

    assert (ours.low, ours.high) == pytest.approx(np.percentile(looped, [2.5, 97.5]), abs=0.03)


def test_equally_good_versions_are_seldom_called_different():
    rng = np.random.default_rng(2)
    called = 0
    for seed in range(200):
        human = rng.integers(5, size=120)
        a, b = (np.clip(human + rng.integers(-2, 3, size=120), 0, 4) for _ in "ab")
        called += kappa.kappa_difference(pairs(a, human), pairs(b, human), seed)[1] < 0.05
    assert 0 < called < likely_counts(200, 0.05).stop  # the test may be cautious, but not blind


def test_a_version_does_not_differ_from_its_copy():
    same = pairs([0, 1, 2, 3, 4, 2], [0, 2, 2, 4, 4, 1])
    assert kappa.kappa_difference(same, same, seed=0) == (Estimate(0, 0, 0, 6), 1.0)


@pytest.mark.parametrize(
    ("low", "high", "rated", "expected"),
    [
        (0.61, 0.9, 30, "trusted"),
        (0.61, 0.9, 29, "too few"),
        (0.6, 0.9, 30, "undecided"),
        (0.2, 0.59, 30, "unreliable"),
        (None, None, 30, "undecided"),
    ],
)
def test_trust(low, high, rated, expected):
    assert kappa.trust(Estimate(0.5, low, high), rated, 0.6) == expected


@given(st.lists(st.integers(1, 5), min_size=3))
def test_mean_of_single_samples_is_students_interval(scores):
    assume(len(set(scores)) > 1)
    n = len(scores)
    ours = clustered_mean(np.array(scores, dtype=float), np.ones(n), np.arange(n), UNBOUNDED)
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert (ours.low, ours.high) == pytest.approx(tuple(expected))


def test_clustered_mean_matches_statsmodels_and_the_bootstrap():
    rng = np.random.default_rng(3)
    clusters = rng.integers(300, size=1000)
    values, weights = (
        rng.normal(size=300)[clusters] + rng.normal(size=1000),
        rng.uniform(1, 9, 1000),
    )
    fit = sm.WLS(values, np.ones(1000), weights).fit(
        cov_type="cluster", cov_kwds={"groups": clusters}, use_t=True
    )
    totals = [Clusters(clusters).totals(x) for x in (values * weights, weights)]
    sums = resampled_sums(np.column_stack(totals), 0)

    ours = clustered_mean(values, weights, clusters, UNBOUNDED)

    assert (ours.low, ours.high) == pytest.approx(tuple(fit.conf_int()[0]))
    assert (ours.low, ours.high) == pytest.approx(
        percentile_interval(sums[:, 0] / sums[:, 1]), abs=0.015
    )


@given(st.lists(st.booleans(), min_size=1, max_size=60))
def test_share_of_single_samples_is_wilsons_interval(hits):
    n = len(hits)
    ours = clustered_share(np.array(hits, dtype=float), np.ones(n), np.arange(n))
    expected = proportion_confint(sum(hits), n, method="wilson")
    assert (ours.low, ours.high) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("prompts", "a", "b"), [(25, 0.8, 0.2), (25, 9, 1), (200, 2, 2)])
def test_share_interval_covers_with_correlated_samples(prompts, a, b):
    rng = np.random.default_rng(4)
    clusters, covered = np.repeat(range(prompts), 3), 0
    for _ in range(1000):
        hits = rng.random(3 * prompts) < rng.beta(a, b, prompts)[clusters]
        share = clustered_share(hits.astype(float), np.ones(len(hits)), clusters)
        covered += share.low <= a / (a + b) <= share.high
    assert (
        likely_counts(1000, 0.95).start <= covered < 1000
    )  # only too wide an interval never misses


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=8))
def test_frontier_follows_its_definition(models):
    expected = [
        not any(c <= cost and q >= quality and (c, q) != (cost, quality) for c, q in models)
        for cost, quality in models
    ]
    assert list(on_frontier(*np.array(models, dtype=float).T)) == expected


def test_rounding_error_does_not_push_a_tied_model_off_the_frontier():
    assert on_frontier(np.array([0.1 + 0.2, 0.3]), np.array([0.7, 0.1 * 7])).all()


def test_a_dearer_twin_is_on_the_frontier_half_the_time():
    quality = np.random.default_rng(5).random(500)
    ones, costs = [np.ones(500)] * 3, [np.full(500, cost) for cost in (1.0, 2, 3)]
    qualities = [quality, quality[::-1], quality - 0.3]
    draws = resampled(WeightedSums(costs, ones), WeightedSums(qualities, ones), 0)
    assert on_frontier(*draws).mean(axis=0) == pytest.approx([1, 0.5, 0], abs=0.04)


def test_the_cheapest_that_is_good_enough_follows_from_the_chances():
    ones = [np.ones(50)] * 3
    cost = WeightedSums([np.full(50, price) for price in (1.0, 2, 3)], ones)
    chances = np.array([0.5, 0.8, 0.9])
    apart, together = (
        cheapest_shares(*resampled(cost, WeightedSums(ones, ones), 0, errors), chances, 0)
        for errors in (np.eye(3), np.ones((3, 3)))
    )
    assert apart == pytest.approx([0.5, 0.5 * 0.8, 0.5 * 0.2 * 0.9], abs=0.03)
    assert together == pytest.approx([0.5, 0.3, 0.1], abs=0.001)
    reach = [chance_to_reach(Estimate(0.9, 0.7, 0.95), target) for target in (0.7, 0.9, 0.95)]
    assert reach == pytest.approx([0.975, 0.5, 0.025])


@pytest.mark.parametrize("hard", [0.02, 0.1, 0.3])
def test_a_share_near_one_is_covered_with_few_clusters(hard):
    """Twelve tries at each of ten questions, a few of which are nearly always failed."""
    rng, clusters, covered = np.random.default_rng(0), np.repeat(np.arange(10), 12), 0
    for _ in range(400):
        chances = np.where(rng.random(10) < hard, 0.1, 0.98)
        hits = (rng.random(120) < chances[clusters]).astype(float)
        found = clustered_share(hits, np.ones(120), clusters)
        covered += found.low <= 0.98 - 0.88 * hard <= found.high
    assert covered >= likely_counts(400, 0.95).start


@pytest.mark.parametrize("rare", [4, 60, 3000])
def test_the_shortcut_for_many_clusters_matches_resampling_them(rare):
    rng = np.random.default_rng(rare)
    common, skewed = rng.normal(5, 1, 3000), np.zeros(3000)
    skewed[:rare] = rng.exponential(1, rare)
    totals = np.column_stack([common, common, np.ones(3000), skewed, skewed + 0.1 * common])
    ours = resampled_sums(totals, seed=0)
    theirs = bootstrap(
        (np.arange(3000),),
        lambda rows: totals[rows].sum(axis=0),
        n_resamples=2000,
        vectorized=False,
        method="percentile",
        rng=1,
    ).bootstrap_distribution.T
    assert ours[:, 2] == pytest.approx(3000)
    for column in (0, 3, 4):
        # Rounded, since a sum of a few rare values takes few values, but for its last digits.
        both = (sums[:, column].round(9) for sums in (ours, theirs))
        assert stats.ks_2samp(*both).pvalue > 1e-4
    assert ours[:, 0] == pytest.approx(ours[:, 1], rel=1e-12)
