"""Bradley-Terry strengths, against statsmodels and ppi-python, on simulated battles."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from vbench.stats.battle_design import Design
from vbench.stats.battle_groups import groups
from vbench.stats.bradley_terry import win_matrix
from vbench.stats.strengths import Judged, strengths

TRUE = np.array([-0.6, -0.2, 0.2, 0.6])


def simulated(prompts, each, seed=0, prompt_effect=0.0):
    """Give a design, the gap in quality of each battle's outputs, and the generator."""
    rng, size = np.random.default_rng(seed), prompts * each
    a, cluster = rng.integers(4, size=size), np.repeat(np.arange(prompts), each)
    b = (a + rng.integers(1, 4, size=size)) % 4
    quality = TRUE + rng.normal(0, prompt_effect, (prompts, 4))
    gaps = quality[cluster, a] - quality[cluster, b] + rng.logistic(size=size)
    return Design(a, b, cluster, None, 4, prompts), gaps, rng


def matrix(design):
    """Give the regression's matrix, with the first model as the reference."""
    rows = (np.eye(4)[design.a] - np.eye(4)[design.b])[:, 1:]
    return rows if design.covariate is None else np.column_stack([rows, design.covariate])


def to_first(covariance):
    contrasts = np.eye(4)[1:] - np.eye(4)[0]
    return contrasts @ covariance @ contrasts.T


def one_order(outcome):
    return Judged(outcome, np.full(len(outcome), -1))


def test_a_weighted_fit_with_ties_and_a_covariate_matches_statsmodels():
    design, gaps, rng = simulated(600, 4, prompt_effect=1)
    design = replace(design, covariate=rng.uniform(-1, 1, len(gaps)))
    outcome = (np.sign(np.round(gaps + design.covariate)) + 1) / 2
    weights = rng.choice([1.0, 3.0], len(gaps))
    model = sm.GLM(outcome, matrix(design), sm.families.Binomial(), var_weights=weights)
    with pytest.warns(UserWarning, match="var_weights"):
        theirs = model.fit(cov_type="cluster", cov_kwds={"groups": design.cluster})

    ours = strengths(design, outcome, weights)

    assert [*(ours.values[1:] - ours.values[0]), ours.slope] == pytest.approx(theirs.params)
    assert to_first(ours.clustered) == pytest.approx(theirs.cov_params()[:3, :3], rel=0.02)


def test_few_clusters_get_bell_and_mccaffreys_variance():
    design, gaps, _ = simulated(6, 30, prompt_effect=1)
    outcome = (gaps > 0) * 1.0
    ours = strengths(design, outcome, np.ones(len(gaps)))

    chance = expit(ours.values[design.a] - ours.values[design.b])
    root = np.sqrt(chance * (1 - chance))
    rows, residuals = matrix(design) * root[:, None], (outcome - chance) / root
    bread, pulls = np.linalg.inv(rows.T @ rows), []
    for own in np.split(np.arange(len(gaps)), 6):
        roots, axes = np.linalg.eigh(np.eye(30) - rows[own] @ bread @ rows[own].T)
        pulls.append(bread @ rows[own].T @ (axes / roots**0.5) @ axes.T @ residuals[own])
    assert to_first(ours.clustered) == pytest.approx(np.transpose(pulls) @ pulls, rel=2e-3)


def test_the_correction_by_a_fair_judge_is_close_to_ppi_pythons(monkeypatch):
    from ppi_py import ppi

    for name, compiled in vars(ppi).items():  # Numba would take ten seconds over them
        if hasattr(compiled, "py_func"):
            monkeypatch.setattr(ppi, name, compiled.py_func)
    design, gaps, rng = simulated(20_000, 1)
    judge, human = (gaps + rng.normal(0, 0.3, len(gaps)) > 0) * 1.0, (gaps > 0) * 1.0
    rows, is_voted = matrix(design), np.arange(len(gaps)) < 2000
    votes, ones = np.where(is_voted, human, np.nan), np.ones(len(gaps))
    theirs = ppi.ppi_logistic_pointestimate(
        rows[is_voted], human[is_voted], judge[is_voted], rows[~is_voted], judge[~is_voted]
    )

    ours, alone = strengths(design, votes, ones, one_order(judge)), strengths(design, votes, ones)

    near, far = (np.abs(one.values[1:] - one.values[0] - theirs).max() for one in (ours, alone))
    assert near < 0.005 < 0.05 < far


def test_a_judges_taste_for_a_model_does_not_reach_the_corrected_strengths():
    """People vote mostly on one pair, with no weights, and the judge saw only some prompts."""
    design, gaps, rng = simulated(3000, 4)
    favour = 2 * ((design.a == 0) * 1.0 - (design.b == 0))
    judge = np.where(design.cluster < 2000, gaps + favour > 0, np.nan)
    chances = np.where(design.a + design.b == 1, 0.6, 0.1)
    votes, ones = np.where(rng.random(len(gaps)) < chances, gaps > 0, np.nan), np.ones(len(gaps))

    ours, alone = strengths(design, votes, ones, one_order(judge)), strengths(design, votes, ones)

    assert (np.abs(ours.values - TRUE) < ours.margins()).all()
    assert (ours.margins() < alone.margins()).all()
    assert strengths(design, judge, ones).values.argmax() == 0


def test_a_useless_judge_does_no_harm():
    design, gaps, rng = simulated(200, 10)
    votes, ones = np.where(rng.random(len(gaps)) < 0.2, gaps > 0, np.nan), np.ones(len(gaps))
    alone = strengths(design, votes, ones)
    for judge in (rng.integers(2, size=len(gaps)) * 1.0, (gaps < 0) * 1.0, ones, ones / 2):
        ours = strengths(design, votes, ones, one_order(judge))
        assert ours.values == pytest.approx(alone.values, abs=0.03)
        assert np.trace(ours.clustered) <= np.trace(alone.clustered)


def test_the_judges_other_order_counts_for_a_voted_battle():
    design, gaps, rng = simulated(200, 10)
    size = len(gaps)
    both = Design(
        np.r_[design.a, design.b],
        np.r_[design.b, design.a],
        np.tile(design.cluster, 2),
        None,
        4,
        200,
    )
    votes, unknown = np.where(rng.random(size) < 0.2, gaps > 0, np.nan), np.full(size, np.nan)
    reverse = Judged(np.r_[unknown, gaps < 0], np.roll(np.arange(2 * size), size))

    ours = strengths(both, np.r_[votes, unknown], np.ones(2 * size), reverse)

    same = strengths(design, votes, np.ones(size), one_order((gaps > 0) * 1.0))
    assert ours.trust > 0.8
    assert ours.values == pytest.approx(same.values)
    assert ours.margins() == pytest.approx(same.margins())


def test_battles_that_all_tie_leave_some_doubt():
    design, gaps, _ = simulated(10, 6)
    ours = strengths(design, np.full(len(gaps), 0.5), np.ones(len(gaps)))
    assert (ours.margins() > 0.05).all()
    assert [set(ends) for ends in ours.rank_ranges()] == [{1}, {4}]


BATTLES = st.tuples(st.integers(0, 4), st.integers(1, 4), st.sampled_from([0, 0.5, 1]))


@given(st.lists(BATTLES, min_size=1, max_size=14))
def test_the_rated_group_has_a_finite_fit_and_no_other_model_can_join_it(battles):
    a, step, outcome = map(np.array, zip(*battles, strict=True))
    b, outcome = (a + step) % 5, outcome.astype(float)

    def fit(models):
        keep = np.isin(a, models) & np.isin(b, models)
        first, second = (np.searchsorted(models, side[keep]) for side in (a, b))
        design = Design(first, second, np.zeros_like(first), None, len(models), 1)
        return design.fit(outcome[keep], np.ones(len(first)))

    rated = groups(win_matrix(a, b, outcome, 5)).rated
    if len(rated):
        assert np.abs(fit(rated)).max() < 6
        for other in set(range(5)) - set(rated):
            assert fit(np.sort([*rated, other])) is None
    else:
        assert all(fit(np.sort(pair)) is None for pair in zip(a, b, strict=True))
