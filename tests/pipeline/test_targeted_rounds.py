"""Rounds that are drawn to settle two judge versions, two models or a judge's trust."""

import json
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from helpers import keyed
from sklearn.metrics import cohen_kappa_score
from study_steps import invite, work

import vbench
from vbench.analysis.data import load_study
from vbench.pipeline.publishing.bundling import write_bundle
from vbench.store.database import Store

VERSIONS = ("--compare", "j@v1", "j@v2")


def truth(prompts=200):
    """On a fifth of the generations one version is off by 1 or 2, and that is mostly v1."""
    rng, n = np.random.default_rng(0), 2 * prompts
    human = rng.integers(1, 6, n)
    usual = np.clip(human + rng.integers(-1, 2, n), 1, 5)
    gap = np.resize([1, 0, 0, 0, 0, 2, 0, 0, 0, 0], n)
    off, is_v1 = np.where(usual > 2, usual - gap, usual + gap), rng.random(n) < 0.9
    return pd.DataFrame(
        {"human": human, "v1": np.where(is_v1, off, usual), "v2": np.where(is_v1, usual, off)}
        | {"gap": gap, "bucket": np.resize(["qa"] * 4 + ["math"] * 2, n)},
        pd.MultiIndex.from_product([[f"p{i:03}" for i in range(prompts)], ["a", "b"]]),
    )


TRUTH = truth()


def rows(versions=("v1", "v2"), table=TRUTH):
    return [
        {"prompt_id": key, "prompt": f"sawal {key}", "language": "hi", "bucket": one["bucket"]}
        | {"model": model, "output": "jawab", "judge": "j", "judge_prompt": version}
        | {"judge_score": one[version]}
        for (key, model), one in table.iterrows()
        for version in versions
    ]


def rate(cli, keys=None, rater="R"):
    """Import people's scores for these generations, or for all that are drawn."""
    keys = keyed(cli.report("sample"), "prompt_id", "model") if keys is None else keys
    scores = TRUTH["human"]
    cli.load(
        [{"prompt_id": p, "model": m, "rater": rater, "human_score": scores[p, m]} for p, m in keys]
    )


def sample(cli, *flags):
    return cli.ok("sample", "--study", "s", *flags).out


def chances(name="s", store=None, **how):
    data = load_study(store or Store(), name)
    every = data.design.chances(data.cells, data.stored_ratings, **how)
    assert list(data.prompts["prompt_id"]) == sorted(data.prompts["prompt_id"])
    keys = data.prompts["prompt_id"].to_numpy()[data.generations["cluster"]]
    return pd.Series(every, [keys, data.generations["model"].astype(str)]).sort_index()


def test_the_chance_grows_with_the_gap_and_kappa_is_weighted_back(cli):
    cli.load(rows())
    plan = sample(cli, *VERSIONS, "--dry-run", "--price", 0.5)
    assert plan.startswith("To start with, expect to need 100 more ratings, or $50.00 at $0.50")
    assert "differ on 80 of 400" in plan and not cli.report("sample")

    sample(cli, *VERSIONS, "--budget", 24)
    drawn = keyed(cli.report("sample"), "prompt_id", "model")
    by_gap = {0: 0.15 * 0.4, 1: 0.15 * (0.4 + 0.6 / 0.3), 2: 0.15 * (0.4 + 1.2 / 0.3)}
    stated = TRUTH["gap"].map(by_gap)
    assert len(drawn) == 60 and {row["wanted"] for row in drawn.values()} == {1}
    assert [row["inclusion_probability"] for row in drawn.values()] == pytest.approx(
        list(stated[list(drawn)])
    )

    rate(cli)
    rate(cli, [key for key in drawn if TRUTH["gap"][key]], "second")  # which must not count double
    rated, weights = TRUTH.loc[list(drawn)], 1 / stated[list(drawn)]
    (row,) = cli.report("versions", "--judge", "j", "--prompt", "v1", "--against", "v2")
    for column, version in (("kappa_a", "v1"), ("kappa_b", "v2")):
        assert row[column] == pytest.approx(
            cohen_kappa_score(
                rated[version], rated["human"], weights="quadratic", sample_weight=weights
            )
        )
    assert load_study(Store(), "s").rated["weight"].sum() == pytest.approx(weights.sum())
    assert sample(cli, *VERSIONS, "--dry-run").startswith("This is settled already")


def test_the_stated_number_is_drawn_and_counted_while_it_awaits_its_ratings(cli):
    cli.load(rows())
    study = vbench.open_study("s")
    study.sample(ratings=60, twice=0)
    rate(cli)
    (row,) = cli.report("agreement", "--prompt", "v1")
    threshold = 0.8 * row["low"] + 0.2 * row["kappa_quadratic"]  # just inside the interval
    asked = {"trust": True, "prompt": "v1", "threshold": threshold}
    plan = study.sample(**asked, dry_run=True)
    assert "an 80% chance of settling this" in plan.summary and len(cli.report("sample")) == 60
    assert plan.cost_usd == pytest.approx(0.4 * plan.ratings_needed)

    assert study.sample(**asked).generations == plan.ratings_needed
    assert study.sample(**asked, dry_run=True).ratings_needed == 0
    with pytest.raises(vbench.VbenchError, match="Nothing was drawn"):
        study.sample(**asked)


def test_the_margin_of_two_versions_narrows_as_stated(cli):
    cli.load(rows())
    sample(cli, *VERSIONS, "--ratings", 50)
    rate(cli)
    plan = sample(cli, *VERSIONS, "--ratings", 100)
    before, after = map(float, re.findall(r"± (\d\.\d+)", plan))
    rate(cli)
    (row,) = cli.report("versions", "--prompt", "v1", "--against", "v2")
    assert (row["high"] - row["low"]) / 2 == pytest.approx(after, rel=0.3)
    assert after < 0.75 * before


def test_two_models_are_drawn_on_the_same_prompts_and_rated_side_by_side(cli):
    cli.load(rows(["v1"]) + [row | {"model": "c"} for row in rows(["v1"])[::2]])
    sample(cli, "--compare", "a", "b", "--ratings", 41)
    drawn = cli.report("sample")
    assert Counter(row["model"] for row in drawn) == {"a": 20, "b": 20}
    assert set(Counter(row["prompt_id"] for row in drawn).values()) == {2}
    work(invite(cli, "R"), 24)
    rated = cli.report("ratings")
    assert len({row["prompt_id"] for row in rated}) == 12
    assert [row["inclusion_probability"] for row in rated] == pytest.approx([12 / 200] * 24)
    assert "could be chance" in sample(cli, "--compare", "b", "a", "--dry-run")


def test_trust_is_drawn_for_within_its_slice_unless_no_number_would_do(cli):
    cli.load(rows())
    flags = "--trust", "--bucket", "math", "--prompt", "v2"
    sample(cli, *flags, "--ratings", 40)
    assert Counter(row["bucket"] for row in cli.report("sample")) == {"math": 40}
    rate(cli)
    (row,) = cli.report("agreement", "--bucket", "math", "--prompt", "v2")
    near = sample(cli, *flags, "--threshold", row["kappa_quadratic"] + 0.001, "--dry-run")
    assert near.startswith("No feasible number") and "the 92 generations left" in near
    assert sample(cli, *flags, "--threshold", 0.2, "--dry-run").startswith("This is settled")


def test_a_round_cannot_reach_what_an_earlier_one_drew_and_nobody_rated(cli):
    cli.load(rows())
    sample(cli, *VERSIONS, "--ratings", 160)
    first = list(keyed(cli.report("sample"), "prompt_id", "model"))
    before = chances(as_drawn=True)
    assert set(before[TRUTH["gap"] == 2]) == {1}
    sample(cli, "--compare", "a", "b", "--ratings", 101)
    second = [key for key in keyed(cli.report("sample"), "prompt_id", "model") if key not in first]
    assert 99 <= len(second) <= 101
    rate(cli, first[:80] + second)
    assert list(chances()) == pytest.approx(list(before / 2 + (1 - before) * 100 / 240))


@pytest.mark.both_stores
def test_the_chances_of_mixed_rounds_survive_a_bundle_and_a_copy(cli, tmp_path):
    cli.load(rows(table=TRUTH[:6]), study="earlier")  # so that ids differ from places
    cli.load(rows())
    for flags in (VERSIONS, (), ("--compare", "a", "b"), ("--trust", "--bucket", "qa")):
        sample(cli, *flags, "--ratings", 30)
    rate(cli)
    right = chances()
    assert right.nunique() > 4
    write_bundle(Store(), "s", bundle := tmp_path / "bundle")
    cli.ok("import", bundle, "--study", "restored")
    cli.ok("copy", "--study", "s", "--to", other := tmp_path / "other.db")
    assert chances("restored").equals(right) and chances(store=Store(other)).equals(right)
    manifest = json.loads((bundle / "vbench-bundle.json").read_text())
    asked = [one["target"] and one["target"]["question"] for one in manifest["rounds"]]
    assert asked == ["versions", None, "models", "trust"]


def test_a_version_that_missed_the_targeted_ratings_is_warned_of(cli):
    cli.load(rows() + rows(["v3"], TRUTH.assign(v3=TRUTH["v2"])[:200]))
    sample(cli, *VERSIONS, "--ratings", 60)
    rate(cli)
    flags = "report", "versions", "--study", "s", "--prompt", "v1", "--against"
    assert "κ may be biased" in cli.ok(*flags, "v3").err
    assert "κ may be biased" not in cli.ok(*flags, "v2").err


def test_a_question_that_cannot_be_drawn_for_says_why(cli):
    table = TRUTH.assign(same=TRUTH["v1"].clip(upper=4.6), few=3)[:40]
    cli.load(rows(["v1", "same"], table) + rows(["few"], table[:10]))
    for flags, cause in (
        (["--compare", "j@v1", "j@same"], "never differ"),
        (["--compare", "j@v1", "j@few"], "j@few has judged only 10 of these 40"),
        (["--compare", "j@v1", "j@v1"], "with itself"),
        (["--compare", "a", "a"], "with itself"),
        (["--compare", "j@v1", "a"], "cannot be compared with a model"),
        (["--compare", "j@v9", "j@v1"], "The judge versions are j@few, j@same, j@v1"),
        (["--compare", "a", "b", "--model", "a"], "No generation of b"),
        (["--compare", "a", "b", "--ratings", 1], "nothing to draw"),
        (["--compare", "a", "b", "--trust"], "not both"),
        (["--trust", "--share", "qa=40%"], "cannot fix the buckets' shares"),
        (["--threshold", 0.5], "Add --trust"),
    ):
        assert cause in cli.error("sample", "--study", "s", *flags)
    assert not cli.report("sample")
