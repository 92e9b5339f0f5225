from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import likely_counts
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from vbench.stats.excess import skewed_as_normal, skewed_quantile
from vbench.stats.multiple import benjamini_hochberg
from vbench.stats.slice_search.lattice import NO_VALUE, distinct, lattice
from vbench.stats.slice_search.scores import Scores
from vbench.stats.slice_search.selection import MOST_FOUND, Search
from vbench.stats.slice_search.winners_curse import selected_size


class Study:
    """Prompts with fields a, b and c, each answered by every model, and noise for scores."""

    def __init__(self, seed, prompts=600, models=4, sizes=(4, 3, 2)):
        self.rng = rng = np.random.default_rng(seed)
        index = pd.MultiIndex.from_product([range(prompts), range(models)], names=["p", "m"])
        self.frame = frame = index.to_frame(index=False).assign(w=1.0)
        for name, size in zip("abc", sizes, strict=True):
            frame[name] = rng.integers(size, size=prompts)[frame.p]
        frame["person"] = frame.p
        frame["y"] = frame.m / 3 + rng.normal(size=prompts)[frame.p] + rng.normal(size=len(frame))

    def shift(self, condition, by):
        self.frame["y"] += by * self.frame.eval(condition)
        return self

    def search(self, bounds=None, least_effect=0.0):
        frame = self.frame
        labels = frame[[*"abc"]].to_numpy().T
        profiles, examples = distinct(*labels)
        self.slices = lattice(labels[:, examples], np.bincount(profiles), 10, [1] * 3, 0.7)
        y, w, m, p, person = (frame[name].to_numpy() for name in ("y", "w", "m", "p", "person"))
        blocks = p if m.any() else m
        scores = Scores(y, w, m, blocks, profiles, (p, person))
        return Search(scores, self.slices, 10, least_effect, bounds)

    def found(self, **options):
        return {
            (
                one.series,
                *(f"{'abc'[f]}{code}" for f, code in self.slices.conditions(one.slice).items()),
            ): one
            for one in self.search(**options).found
        }


@given(
    st.lists(st.tuples(*[st.integers(NO_VALUE, 2)] * 3), min_size=1, max_size=25), st.integers(1, 4)
)
def test_the_lattice_has_each_large_enough_set_of_rows_once(rows, least):
    labels = np.array(rows).T
    profiles, examples = distinct(*labels)
    slices = lattice(labels[:, examples], np.bincount(profiles), least, [1, 1, 0.25], 0.7)

    wanted = {
        tuple(([row[at] for at in fields] == labels[list(fields)].T).all(axis=1))
        for fields in (*combinations(range(3), 1), *combinations(range(3), 2))
        for row in rows
        if all(row[at] != NO_VALUE for at in fields)
    }
    found = [tuple(slices.has(at)[profiles]) for at in range(len(slices))]
    assert sorted(found) == sorted(one for one in wanted if least <= sum(one) <= len(rows) - least)
    for at, members in enumerate(found):
        conditions = slices.conditions(at)
        assert tuple(([*conditions.values()] == labels[list(conditions)].T).all(axis=1)) == members


def test_too_many_pairs_are_left_out_and_an_id_takes_none(monkeypatch):
    labels = np.vstack([np.arange(200), np.random.default_rng(0).integers(2, size=(4, 200))])
    assert not lattice(labels, np.ones(200), 10, [1] * 5, 0.7).lacks_pairs
    monkeypatch.setattr("vbench.stats.slice_search.lattice._MOST_MEMBERS", 400)
    slices = lattice(labels, np.ones(200), 10, [1] * 5, 0.7)
    assert slices.lacks_pairs
    assert set(map(tuple, slices.fields.tolist())) == {(1, 1), (2, 2), (3, 3), (4, 4), (1, 2)}


def test_many_wide_fields_do_not_overflow_the_numbering():
    columns = np.random.default_rng(0).integers(1000, size=(30, 50))
    columns = np.hstack([columns, columns[:, :5]])
    numbers, places = distinct(*columns)
    assert len(places) == 50
    assert (columns[:, places[numbers]] == columns).all()


@given(st.lists(st.floats(1e-9, 0.01), min_size=1, max_size=8), st.integers(0, 50))
def test_the_false_discovery_rate_is_statsmodels(p_values, others):
    expected = multipletests([*p_values, *[1] * others], method="fdr_bh")[1][: len(p_values)]
    weighted = np.array(p_values) * (len(p_values) + others)
    assert benjamini_hochberg(weighted) == pytest.approx(expected)


@pytest.mark.parametrize("skew", [0.1, 0.5, 1])
def test_the_skewed_tail_is_a_gamma_tail(skew):
    needed = skewed_quantile(3.5, skew)
    assert needed == pytest.approx(stats.pearson3.isf(stats.norm.sf(3.5), skew), rel=0.02)
    assert skewed_as_normal(needed, skew) == pytest.approx(3.5)


@pytest.mark.parametrize("seed", range(3))
def test_sizes_are_those_of_a_weighted_regression_with_missing_answers(seed):
    study = Study(seed, prompts=240).shift("m == 0 and a == 1", -2).shift("m == 2 and b == 0", -2)
    kept = study.rng.random(len(study.frame)) < 0.8
    frame = study.frame.assign(w=study.rng.choice([1.0, 2.0], len(kept)))[kept]
    study.frame = frame = frame[frame.groupby("p").p.transform("size") > 1]

    found = study.found()

    terms = {"x": frame.eval("m == 0 and a == 1") * 1.0, "z": frame.eval("m == 2 and b == 0") * 1.0}
    fit = smf.wls("y ~ C(p) + C(m) + x + z", frame.assign(**terms), weights=frame.w).fit()
    assert found.keys() == {(0, "a1"), (2, "b0")}
    for one, name in ((found[0, "a1"], "x"), (found[2, "b0"], "z")):
        assert one.observed == pytest.approx(fit.params[name])
        assert (one.observed - one.low) / 1.96 == pytest.approx(fit.bse[name], rel=0.25)


def test_a_weak_slice_is_reported_without_its_parents_or_its_children():
    assert Study(0).shift("m == 1 and a == 2 and b == 0", -3).found().keys() == {(1, "a2", "b0")}
    assert Study(0).shift("m == 1 and a == 2", -3).found().keys() == {(1, "a2")}


def test_a_weak_model_a_hard_slice_and_a_strength_are_no_weaknesses():
    study = Study(1).shift("m == 0", -3).shift("a == 1", -3).shift("m == 3 and a == 0", 2)
    assert study.found() == {}


def test_of_two_models_the_one_that_dropped_is_blamed():
    assert Study(2, models=2).shift("m == 1 and a == 0", -2).found().keys() == {(1, "a0")}


def test_a_field_that_differs_between_a_prompts_answers_can_be_hard_for_all():
    study = Study(3)
    study.frame["c"] = study.rng.integers(3, size=len(study.frame))
    assert study.shift("c == 1", -3).found() == {}
    assert study.shift("c == 2 and m == 0", -2).found().keys() == {(0, "c2")}


def test_a_ceiling_is_no_weakness():
    study = Study(4, prompts=6000)
    frame = study.frame
    odds = np.array([3.5, 3.5, 3.5, 1])[frame.m] - 2 * (frame.a == 0)
    frame["y"] = (odds + study.rng.logistic(size=len(frame)) > 0).astype(float)
    assert study.found()
    assert study.found(bounds=(0, 1)) == {}


def test_a_difference_too_small_to_matter_is_left_out():
    study = Study(5, prompts=8000).shift("m == 0 and a == 0", -0.2)
    assert study.found()
    assert study.found(least_effect=0.4) == {}


def test_a_slice_gives_way_to_a_wider_one_that_fits_as_well():
    study = Study(6, sizes=(4, 3, 4))
    frame = study.frame
    is_first = frame.p == frame.p[frame.a == 0].min()
    frame["c"] = frame.a.mask(is_first, 1)  # c0 is a0 but for one prompt
    study.shift("m == 0 and c == 0", -1)
    frame["y"] = frame.y.mask(is_first, frame.m / 3)

    [(key, one)] = study.found().items()

    assert key == (0, "a0")
    assert study.slices.conditions(one.rival) == {2: 0}


def test_the_search_says_when_it_stops_early():
    study = Study(7, prompts=3000, sizes=(60, 2, 2))
    search = study.shift("a < 20 and m == a % 4", -3).search()
    assert (len(search.found), search.is_cut_short) == (MOST_FOUND, True)


def _skewed(study):
    study.frame["y"] = -4.0 * (study.rng.random(len(study.frame)) < 0.1)


def _by_person(study):
    """Each person has one value of a, and suits some models better than others."""
    frame = study.frame
    frame["person"] = frame.p // 12
    frame["a"] = frame.person % 10
    frame["y"] += study.rng.normal(0, 0.7, (50, 4))[frame.person, frame.m]


def _noisy_slice(study):
    study.frame["y"] *= np.where(study.frame.a == 0, 2, 1)
    study.frame["y"] -= study.frame.m / 3 * (study.frame.a == 0)


@pytest.mark.parametrize("spoil", [_skewed, _by_person, _noisy_slice])
def test_false_findings_are_rare(spoil):
    claims = 0
    for seed in range(100):
        study = Study(seed, sizes=(10, 4, 2))
        spoil(study)
        claims += bool(study.found())
    assert claims <= max(likely_counts(100, 0.05))


def test_a_loss_of_the_detectable_size_is_mostly_found():
    loss, size = Study(0, sizes=(5, 5, 5)).search().detectable()
    studies = (Study(seed, sizes=(5, 5, 5)) for seed in range(100))
    found = [bool(one.shift("m == 0 and a == 0 and b == 0", -loss).found()) for one in studies]
    assert size == pytest.approx(600 / 25, abs=3)
    assert sum(found) in likely_counts(100, 0.8)


@pytest.mark.parametrize("truth", [2, 3, 4, 5, 7])
def test_a_selected_size_is_nearer_the_truth_and_its_interval_covers(truth):
    draws = stats.truncnorm.rvs(4 - truth, np.inf, loc=truth, size=400, random_state=0)
    size, near, far = np.array([selected_size(one, 1, 4, 1000) for one in draws]).T
    assert ((near <= truth) & (truth <= far)).mean() > 0.93
    assert (near > 0).all() and (near < size).all() and (size <= draws).all()
    if truth < 4:
        assert abs(size.mean() - truth) < abs(draws.mean() - truth) / 2


def test_a_size_far_beyond_selection_is_left_alone():
    assert selected_size(20, 1, 4, 10**6) == pytest.approx((20, 18.04, 21.96), abs=0.01)
