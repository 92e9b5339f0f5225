"""All criteria at once, and agreement on one criterion in any split."""

import html
from itertools import product

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from helpers import ROOT, keyed
from sklearn.metrics import cohen_kappa_score
from streamlit.testing.v1 import AppTest
from test_pages_follow_specs import page

import vbench
from vbench.analysis.data import load_study
from vbench.analysis.view import View
from vbench.charts.style import crowded_width
from vbench.domain.study import Filters
from vbench.reports.methods import methods
from vbench.reports.options import Query
from vbench.reports.registry import run_report
from vbench.reports.rendering import as_item, render
from vbench.store.database import Store

TOPS = {"fluency": 2, "accuracy": 10}
FLAGS = (
    "--scale", "fluency=0-2", "--pass-mark", "fluency=2", "--scale", "accuracy=0-10",
    "--pass-mark", "accuracy=6", "--column", "app=slice", "--column", "run=slice",
)  # fmt: skip


@pytest.fixture
def rows(cli):
    """A study with no overall score. `app` is a prompt's field, and `run` differs by sample."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"prompt_id": i, "model": model, "sample": sample, "output": "x" * (1 + i + 9 * sample)}
        | {"app": "sms" if i % 2 else "web", "run": f"run {sample}", "criterion": name}
        | {"judge": "j", "judge_prompt": "v", "judge_score": judged, "rater": "r"}
        | {"human_score": int(np.clip(judged + rng.integers(-1, 2), 0, top))}
        for i in range(24)
        for model in ("a", "b<i>")
        for sample in range(2)
        for name, top in TOPS.items()
        for judged in [int(rng.integers(top // 2 * (model == "a"), top + 1))]
    )
    cli.load(frame.to_dict("records"), *FLAGS)
    return frame


def kappa(part):
    labels = range(TOPS[part["criterion"].iloc[0]] + 1)
    sides = part["judge_score"], part["human_score"]
    return cohen_kappa_score(*sides, labels=labels, weights="quadratic")


def test_each_criterion_has_the_numbers_of_its_own_reports(cli, rows):
    for flags in ([], ["--score", "corrected", "--where", "app=sms"], ["--by", "run"]):
        found = keyed(cli.report("criteria", *flags), "criterion", "slice", "model")
        expected = {
            (name, row["slice"], row["model"]): row
            for name in TOPS
            for row in cli.report("leaderboard", "--criterion", name, *flags)
        }
        assert found.keys() == expected.keys()
        fields = ("n", "n_rated", "rank", "score", "low", "high", "accuracy", "score_source")
        for key, row in found.items():
            assert [row[name] for name in fields] == [expected[key][name] for name in fields]

    passes = rows["judge_score"] >= rows["criterion"].map({"fluency": 2, "accuracy": 6})
    found = keyed(cli.report("criteria"), "criterion", "model")
    shares = passes.groupby([rows["criterion"], rows["model"]]).mean()
    assert {key: row["accuracy"] for key, row in found.items()} == pytest.approx(dict(shares))
    assert {
        (row["criterion"], row["scale"]): row["kappa_quadratic"] for row in cli.report("kappas")
    } == pytest.approx(
        {(name, f"0-{TOPS[name]}"): kappa(part) for name, part in rows.groupby("criterion")}
    )
    assert "no effect" in cli.ok("report", "criteria", "--study", "s", "--criterion", "fluency").err


def test_agreement_splits_by_model_and_by_the_users_fields(cli, rows):
    own = rows[rows["criterion"] == "accuracy"]
    for fields in (["model"], ["app", "model"], ["run"]):
        flags = "--criterion", "accuracy", "--by", ",".join(fields)
        parts = {" × ".join(values): part for values, part in own.groupby(fields)}
        found = {row["slice"]: row["kappa_quadratic"] for row in cli.report("agreement", *flags)}
        assert found == pytest.approx({value: kappa(part) for value, part in parts.items()})
        checks, linear = (
            keyed(cli.report(name, *flags), "slice", key)
            for name, key in (("biases", "check"), ("correlations", "level"))
        )
        for value, part in parts.items():
            gaps = part["judge_score"] - part["human_score"]
            slope, _ = np.polyfit(np.log2(part["output"].str.len()), gaps, 1)
            assert checks[value, "verbosity"]["effect"] == pytest.approx(slope)
            r = part["judge_score"].corr(part["human_score"])
            assert linear[value, "generation"]["pearson"] == pytest.approx(r)


def test_a_criterion_has_its_own_judge_unless_one_is_named(cli, rows):
    tone = {"criterion": "tone", "judge": "k", "judge_prompt": "w", "judge_score": 3}
    cli.load([{"prompt_id": i, "model": "a", "sample": 0} | tone for i in range(3)])
    judges = {(row["criterion"], row["judge"]) for row in cli.report("criteria")}
    assert judges == {("fluency", "j"), ("accuracy", "j"), ("tone", "k")}
    assert {row["criterion"] for row in cli.report("criteria", "--judge", "j")} == set(TOPS)
    command = "report", "criteria", "--study", "s"
    assert "Tone has no verdicts here" in cli.ok(*command, "--judge", "j").err
    assert "Tone has no ratings here" in cli.ok(*command, "--score", "human").err
    assert "no κ for Tone" in cli.ok("report", "kappas", "--study", "s").err


def test_pins_and_charts_of_every_criterion(cli, rows, tmp_path):
    data = load_study(Store(), "s")
    for name in ("criteria", "kappas"):
        report = run_report(data, name, Query(by="app"))
        again = render(data, as_item(report, name))
        assert not again.has_changed and "Fluency" in str(go.Figure(again.figure.to_plotly_json()))
        cli.ok("report", name, "--study", "s", "--where", "app=sms", "--pin", "table")
    assert (
        "b&lt;i&gt;"
        in render(
            data, as_item(run_report(data, "criteria", Query()), "criteria")
        ).figure.layout.yaxis.ticktext
    )
    cli.ok("export", "--study", "s", "--out", tmp_path / "out", "--no-bundle")
    exported = pd.read_csv(tmp_path / "out" / "tables" / "kappas-sms.csv")
    expected = {name: kappa(part) for name, part in rows[rows["app"] == "sms"].groupby("criterion")}
    assert dict(exported[["criterion", "kappa_quadratic"]].to_numpy()) == pytest.approx(expected)


def test_a_filter_in_force_is_in_sight_and_any_field_is_a_split(cli):
    row = {"prompt": "Who wrote Godan?", "model": "m", "judge_score": 4}
    cli.load([row | {"prompt_id": at, "all": at % 5} for at in range(20)], "--column", "all=slice")
    app = AppTest.from_function(page, args=[str(ROOT / "pages" / "overview.py")])
    app.query_params.update(where="prompt_length=under 50", by="all")
    app.run(timeout=120)
    filters = {one.label: one.value for one in app.multiselect}
    assert filters["Prompt length"] == ["under 50"] and "State" not in filters
    assert any("by model and all" in one.proto.body for one in app.get("html"))


def test_a_grid_of_many_columns_is_given_room(cli):
    cells = product(range(60), "abcdefghijklmnop")
    rows = [
        {"prompt_id": at, "app": at % 20, "model": model, "judge_score": 4} for at, model in cells
    ]
    cli.load(rows, "--column", "app=slice")
    study = vbench.open_study("s")
    with pytest.warns(UserWarning):
        assert crowded_width(study.figure("leaderboard", by="app")) > 16 * 60
        assert crowded_width(study.figure("leaderboard", by="band")) == 0


def test_the_pages_show_every_criterion_and_the_correlations(cli, rows, monkeypatch):
    monkeypatch.setattr("vbench.ui.url.link_to", lambda *_: None)  # one page has no navigation

    def shown(name, **params):
        app = AppTest.from_function(page, args=[str(ROOT / "pages" / f"{name}.py")])
        app.query_params.update(params)
        app.run(timeout=120)
        assert not app.exception
        return html.unescape(" ".join(element.proto.body for element in app.get("html")))

    assert "a has the highest score on every criterion" in shown("overview")
    text = shown("agreement", by="model")
    assert all(f"{kappa(part):.2f}" in text for _, part in rows.groupby("criterion"))
    assert text.index("on Accuracy") < text.index("over every pair of a verdict")
    row, _ = cli.report("correlations")
    assert f"correlation of {row['pearson']:.2f}" in shown("agreement", tab="correlations")

    cli.load([{"prompt_id": 0, "model": "a", "sample": 0, "criterion": "tone", "human_score": 3}])
    text = shown("agreement", criterion="tone", judge="j")
    assert "no scores on the criterion tone" in text and "on Fluency" in text

    # Corrected scores would leave out a criterion that only the judge scored.
    verdict = {"criterion": "safety", "judge": "j", "judge_prompt": "v", "judge_score": 5}
    cli.load([{"prompt_id": at, "model": "b<i>", "sample": 0} | verdict for at in range(3)])
    assert "b<i> has the highest score on Safety" in shown("overview")
    assert "Safety has too few ratings" in shown("overview", score="corrected")


def test_the_methods_have_the_task_and_only_the_criteria_in_use(cli, rows):
    cli.ok("set", "--study", "s", "--task", "Answer the farmer.")
    data = load_study(Store(), "s")
    sections = {
        one.title: one for one in methods(View(data, Filters(), data.default_judge), {}, [], [], {})
    }
    assert list(sections["Criteria"].table["Criterion"]) == ["Fluency", "Accuracy"]
    assert "Answer the farmer." in repr(sections["Scoring and judges"])
    assert "fluency 0-2, accuracy 0-10" in cli.ok("studies").out
