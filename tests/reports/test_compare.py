"""Two models head to head, against scipy, statsmodels and the differences report; and the grid."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import ROOT, keyed
from scipy.stats import ttest_rel
from statsmodels.stats.multitest import multipletests
from streamlit.testing.v1 import AppTest
from test_pages_follow_specs import page

import vbench
from vbench.analysis.data import load_study
from vbench.charts.paper import for_paper
from vbench.charts.style import safe_label
from vbench.reports.compare.grid import GRID, cell_text
from vbench.reports.options import Query
from vbench.reports.registry import run_report
from vbench.reports.rendering import render_chart
from vbench.store.database import Store

BUCKETS = ("qa", "math", "cultural")


def scored(prompt, model, score, sample=0, **more):
    row = {"prompt_id": f"p{prompt:03}", "model": model, "sample": sample}
    return row | {"judge": "j", "judge_score": score} | more


@pytest.fixture
def rows(cli):
    """a is better at maths and b at culture. b skipped ten prompts, and c is far behind."""
    rng = np.random.default_rng(0)
    lift = {("a", "math"): 0.35, ("b", "cultural"): 0.25, **{("c", one): -0.3 for one in BUCKETS}}
    found = [
        scored(at, model, 1 + rng.binomial(4, 0.5 + lift.get((model, BUCKETS[at % 3]), 0)), sample)
        | {"bucket": BUCKETS[at % 3], "app": "sms" if at % 2 else "web", "copy": at % 2}
        | ({"human_score": rng.integers(1, 6)} if sample == 0 and rng.random() < 0.7 else {})
        for at in range(130)
        for model in "abc"
        for sample in range(2)
        if model != "b" or at >= 10
    ]
    cli.load(found, "--column=app=slice", "--column=copy=slice")
    return pd.DataFrame(found)


def means(rows):
    return rows.pivot_table("judge_score", "prompt_id", "model")


def test_each_slice_has_a_paired_t_test_and_holms_adjustment(cli, rows):
    whole, *slices = found = cli.report("head-to-head")

    places = ["bucket=qa", "bucket=math", "bucket=cultural", "app=sms", "app=web"]
    assert [row["where"] for row in found] == ["all", *places]  # `copy` has the same slices
    for row in found:
        field, _, value = row["where"].partition("=")
        own = means(rows[rows[field] == value] if value else rows).dropna()
        test, gaps = ttest_rel(own["a"], own["b"]), own["a"] - own["b"]
        counts = [(gaps > 0).sum(), (gaps == 0).sum(), (gaps < 0).sum()]
        assert [row["wins"], row["ties"], row["losses"], row["n"]] == [*counts, len(own)]
        assert row["win_share_low"] < row["win_share"] == pytest.approx(counts[0] / len(own))
        assert row["p_value"] == pytest.approx(test.pvalue)
        assert (row["low"], row["high"]) == pytest.approx(tuple(test.confidence_interval()))
    adjusted = multipletests([row["p_value"] for row in slices], method="holm")[1]
    assert [row["p_adjusted"] for row in slices] == pytest.approx(adjusted)
    assert whole["n"] == 120
    assert [row["leader"] for row in slices] == [None, "a", "b", None, None]


def test_it_agrees_with_the_differences_report_and_says_whose_scores_it_has(cli, rows):
    for score in ("judge", "human"):
        flags = "--model=b", "--model=c", f"--score={score}"
        [theirs], ours = cli.report("differences", *flags), cli.report("head-to-head", *flags)[0]
        sign = 1 if ours["model_a"] == theirs["model_a"] else -1
        expected = sorted(sign * theirs[name] for name in ("low", "difference", "high"))
        assert [ours["low"], ours["difference"], ours["high"]] == pytest.approx(expected)
        assert ours["p_adjusted"] == pytest.approx(theirs["p_adjusted"])

    told = cli.ok("report", "head-to-head", "--study=s", "--score=corrected").err
    assert told.startswith("By the judge's scores, a is ahead of b by ")
    assert "a leads on Math prompts, and b leads on Cultural prompts." in told
    assert "has no corrected score" in told and "rests on the judge j" in told
    assert "scored on different prompts" not in told


def test_the_turns_of_a_conversation_count_as_one_cluster(cli):
    rng = np.random.default_rng(1)
    gaps = np.repeat(rng.integers(-1, 3, 30), 2) + rng.integers(0, 2, 60)
    cli.load(
        [
            scored(at, model, score, follows=f"p{at - 1:03}" if at % 2 else "")
            for at, gap in enumerate(gaps)
            for model, score in (("a", 2 + gap), ("b", 2))
        ],
        "--column=follows=follows",
    )
    fit = sm.OLS(gaps, np.ones(60)).fit("pinv", "cluster", {"groups": np.arange(60) // 2}, True)
    [row] = cli.report("head-to-head")
    assert [row["low"], row["high"]] == pytest.approx(fit.conf_int()[0])


def test_checks_are_compared_in_percentage_points(cli):
    cli.load(
        [
            {"prompt": f"{at} + 0?", "answer": at, "model": model, "output": at + (at > right)}
            for at in range(1, 21)
            for model, right in (("a", 10), ("b", 20))
        ]
    )
    told = cli.ok("report", "head-to-head", "--study=s").err
    assert "By the checks, b beats a by 50.0 percentage points" in told
    assert "It wins 10, ties 10 and loses 0 of 20 prompts." in told
    assert "Holm" not in run_report(load_study(Store(), "s"), "head-to-head", Query()).method
    assert "Give --model twice" in cli.ok("report", "head-to-head", "--study=s", "--model=a").err
    for name in ("grid", "head-to-head"):
        unjudged = cli.ok("report", name, "--study=s", "--score=judge")
        assert "no judge" not in unjudged.out + unjudged.err

    app = AppTest.from_function(page, args=[str(ROOT / "pages" / "compare.py")])
    app.query_params["tab"] = "grid"
    app.run(timeout=120)
    assert any("a red 0 is a failed one" in one.proto.body for one in app.get("html"))


def test_tags_are_neither_searched_nor_tested(cli):
    cli.load([scored(at, one, 1 + 4 * (one == "ab"[at < 10])) for at in range(24) for one in "ab"])
    study = vbench.open_study("s")
    for at in range(10):
        study.tag("odd", prompt_id=f"p{at:03}", all=True)
    assert [row["where"] for row in cli.report("head-to-head")] == ["all"]
    [row] = cli.report("head-to-head", "--where=tag=odd")
    assert (row["model_a"], row["wins"], row["leader"]) == ("b", 10, None)


def test_models_that_never_meet_give_no_row(cli):
    cli.load([scored(at, "ab"[at % 2], 1 + at % 5) for at in range(40)])
    assert cli.report("head-to-head") == []


def test_the_usual_pair_is_the_best_that_shares_most_prompts(cli):
    sizes = {"few": 12, "fewer": 10, "a": 40, "b": 30, "c": 40}
    levels = {"few": 5, "fewer": 5, "a": 3, "b": 2, "c": 1}
    cli.load([scored(at, one, levels[one]) for one, n in sizes.items() for at in range(n)])
    [row] = cli.report("head-to-head")
    assert (row["model_a"], row["model_b"], row["n"]) == ("a", "b", 30)


def test_the_grid_holds_each_mean_and_sorts(cli, rows):
    expected = means(rows)
    grid = pd.DataFrame(cli.report("grid")).set_index("prompt_id")
    for model in "abc":
        own = grid[f"score:{model}"].sort_index().to_numpy(float)
        assert own == pytest.approx(expected[model].to_numpy(), nan_ok=True)
    assert grid["mean_score"].is_monotonic_increasing
    assert list(grid["n_passing"].sort_index()) == list((expected >= 4).sum(axis=1))

    failed = (expected.max(axis=1) < 4).sum()
    report = run_report(load_study(Store(), "s"), "grid", Query())
    assert GRID.finding(report).endswith(f"and {failed} by none.")

    gaps = [row["gap"] for row in cli.report("grid", "--sort=spread")]
    assert gaps == sorted(expected.max(axis=1) - expected.min(axis=1), reverse=True)
    by_b = [row["score:b"] for row in cli.report("grid", "--sort=b")]
    assert by_b == sorted(expected["b"].dropna()) + [None] * 10
    assert "hardest, easiest" in cli.error("report", "grid", "--study=s", "--sort=d")


def test_on_paper_the_grid_has_a_colour_key_and_a_long_tag_stays_as_typed(cli, rows):
    study, long = vbench.open_study("s"), "misunderstands <i>the</i> question"
    study.tag([long, *(f"tag {at}" for at in range(9))], prompt_id="p000", all=True)
    data = load_study(Store(), "s")

    def printed(name):
        rendered = render_chart(data, run_report(data, name, Query()))
        return for_paper(rendered.drawn(on_paper=True), rendered.report, None).figure

    assert printed("grid").data[0].showscale
    tags = printed("tags")
    assert tags.layout.xaxis.tickangle and safe_label(long) in tags.layout.xaxis.ticktext
    assert tags.layout.margin.t < 6 * len(long)


def test_both_are_pinned_and_exported(cli, rows, tmp_path):
    cli.ok("report", "head-to-head", "--study=s", "--model=c", "--model=a", "--pin=table")
    cli.ok("report", "grid", "--study=s", "--sort=easiest", "--pin=table")
    cli.ok("export", "--study=s", "--out", tmp_path / "out", "--no-bundle")

    items = keyed(json.loads((tmp_path / "out" / "writeup.json").read_text())["items"], "report")
    assert items["head-to-head"]["options"]["model"] == ["a", "c"]
    html = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "A is a and B is c;" in html and "rows 1 to 25 of 130, easiest first" in html


@pytest.mark.parametrize(
    ("score", "scale", "text"),
    [(14 / 3, (1, 5), "4.7"), (3.96, (1, 5), "3.9"), (4, (1, 5), "4"), (2 / 3, (0, 1), "0.67")],
)
def test_a_cell_is_never_rounded_up_to_the_pass_mark(score, scale, text):
    assert cell_text(score, *scale) == text
