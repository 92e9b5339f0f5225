import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel
from statsmodels.stats.multitest import multipletests


@pytest.fixture
def scores(cli):
    """`close` has the scores of `top` on other prompts, but for one lower score in each bucket."""
    top = np.random.default_rng(3).integers(3, 6, 160)
    close = np.roll(top, 2)
    close[[np.flatnonzero(close[at::2] == 4)[0] * 2 + at for at in (0, 1)]] = 3
    frame = pd.DataFrame(
        {"prompt_id": i, "bucket": ("qa", "math")[i % 2], "model": model, "judge": "j"}
        | {"judge_prompt": "v1", "criterion": criterion, "judge_score": int(score)}
        for model, own in {"top": top, "close": close, "far": np.roll(top, 4) - 2}.items()
        for criterion, given in (("overall", own), ("tone", 6 - own))
        for i, score in enumerate(given)
    )
    cli.load(frame.to_dict("records"))
    return frame


@pytest.mark.parametrize("metric", ["score", "accuracy"])
def test_the_marks_are_those_of_paired_t_tests(cli, scores, metric):
    rows = pd.DataFrame(cli.report("results", "--by", "bucket", "--metric", metric))
    overall = scores[scores["criterion"] == "overall"]
    for bucket, own in rows.groupby("slice"):
        wide = overall[overall["bucket"] == bucket].pivot(
            index="prompt_id", columns="model", values="judge_score"
        )
        wide = (wide >= 4).astype(float) if metric == "accuracy" else wide
        first, second, third = wide.mean().sort_values(ascending=False).index
        pairs = (first, second), (first, third), (second, third)
        p_values = [ttest_rel(wide[a], wide[b]).pvalue for a, b in pairs]
        assert list(multipletests(p_values, method="holm")[0]) == [False, True, True]
        own = own.set_index("model")
        assert own["standing"].to_dict() == {first: "best", second: "near best", third: "behind"}
        assert own["estimate"].to_dict() == pytest.approx(wide.mean().to_dict())
    whole = {row["model"]: row[metric] for row in cli.report("leaderboard")}
    assert dict(zip(rows["model"], rows["overall"], strict=True)) == pytest.approx(whole)


def test_each_format_shows_the_best_and_those_near_it(cli, scores):
    means = scores.pivot_table("judge_score", "model", "criterion").map("{:.2f}".format)
    best, near = sorted(means.loc[["top", "close"], "overall"], reverse=True)
    tone = means.loc["far", "tone"]
    for format, wanted in (
        ("md", ["| Model | Overall (1-5) | Tone (1-5) |", f"**{best}**", f"<u>{near}</u>"]),
        ("latex", [rf"\textbf{{{best}}}", rf"\underline{{{near}}}", rf"\textbf{{{tone}}}"]),
        ("table", [f"{best} **", f"{near} * ", "* cannot be told from the best"]),
    ):
        printed = cli.ok("report", "criteria-results", "--study", "s", "--format", format).out
        assert all(part in printed for part in wanted), printed
        assert printed.count(r"\textbf") in (0, 2)


def test_a_tie_is_shared_and_a_thin_cell_is_blank(cli):
    rows = [
        {
            "prompt_id": i,
            "model": model,
            "rater": "r",
            "human_score": 5 if model == "c" else i % 5 + 1,
        }
        for model in "abcd"
        for i in range({"c": 2, "d": 4}.get(model, 10))
    ]
    cli.load(rows)
    printed = cli.ok("report", "results", "--study", "s", "--format", "md").out
    assert "| a | **3.00** |\n| b | **3.00** |" in printed and "| c | – |" in printed
    assert "| d | *2.50* |" in printed and "italics mark under 10 prompts" in printed
    assert "no metric 'x'" in cli.error("report", "results", "--study", "s", "--metric", "x")


@pytest.mark.parametrize(("last", "has_no_width"), [(5, True), (4, False)])
def test_an_interval_of_no_width_is_called_too_narrow(cli, tmp_path, last, has_no_width):
    judged = {"model": "m", "judge": "j", "judge_prompt": "v1"}
    cli.load([judged | {"prompt_id": i, "judge_score": 5 if i else last} for i in range(12)])

    (row,) = cli.report("leaderboard")
    cli.ok("report", "leaderboard", "--study", "s", "--pin", "table")
    cli.ok("export", "--study", "s", "--out", tmp_path / "paper")

    assert (row["low"] == row["high"]) == has_no_width
    methods = (tmp_path / "paper" / "methods.md").read_text()
    assert ("its interval has no width" in methods) == has_no_width
