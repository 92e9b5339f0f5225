"""Pooled and masked cells, positions, corrected failure rates and the frontier's answer."""

import numpy as np
import pytest
from helpers import ROOT, is_near, keyed
from streamlit.testing.v1 import AppTest
from test_pages_follow_specs import page

import vbench

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
STATES = ("Goa", "Kerala", "Assam", "Bihar", "Punjab", "Odisha")


def study(prompts=360, every=9, versions=("v1",), models="ab"):
    """People fail b on 60% of Goa's prompts and all else on 20%. A judge misses half of that."""
    rng, rows = np.random.default_rng(0), []
    for at in range(prompts):
        for place, model in enumerate(models):
            state = STATES[at % 6]
            fails = rng.random() < (0.6 if (model, state) == ("b", "Goa") else 0.2)
            row = {"prompt_id": at, "state": state, "model": model, "cost_usd": 0.01 / (1 + place)}
            for version in versions:
                is_seen = fails and rng.random() < 0.5
                verdict = {
                    "judge": "j",
                    "judge_prompt": version,
                    "judge_score": 1 if is_seen else 5,
                }
                rows.append(row | verdict | {"failure_mode": "refusal" if is_seen else "none"})
            if (at // 6 + 4 * place) % every == 0:
                mode = "hallucination" if fails else "none"
                rating = {"rater": "r", "human_score": 1 if fails else 5}
                rows.append(row | rating | {"human_failure_mode": mode})
    return rows


def test_every_cell_has_a_corrected_score_near_the_truth(cli):
    cli.load(study())
    cells = keyed(cli.report("leaderboard", "--by", "state"), "model", "slice")

    assert len(cells) == 12
    for key, row in cells.items():
        assert (row["score_source"], row["corrected_method"]) == ("judge", "pooled")
        truth = 2.6 if key == ("b", "Goa") else 4.2
        assert is_near(truth, row["corrected_low"], row["corrected_high"])
    errors = {
        name: np.mean(
            [abs(row[name] - (2.6 if key == ("b", "Goa") else 4.2)) for key, row in cells.items()]
        )
        for name in ("corrected", "human_score", "score")
    }
    assert errors["corrected"] < min(errors["human_score"], errors["score"])
    assert {row["corrected_method"] for row in cli.report("leaderboard")} == {"direct"}
    filtered = keyed(cli.report("leaderboard", "--state", "Goa"), "model")["b"]
    assert filtered["corrected"] == pytest.approx(cells["b", "Goa"]["corrected"])


def test_a_pooled_cell_is_marked_and_signed_with_the_ratings_of_other_cells(cli):
    cli.load(study())
    flags = ("--state", "Goa", "--score", "corrected")
    printed = cli.ok("report", "leaderboard", "--study", "s", *flags).out
    figure = vbench.open_study("s").figure("leaderboard", by="state", score="corrected")
    before = cli.report("leaderboard", *flags)[0]
    cli.load([{"prompt_id": 7, "model": "a", "rater": "q", "human_score": 2}])  # in Kerala
    after = cli.report("leaderboard", *flags)[0]

    assert "† [" in printed and "† Pooled" in printed
    assert all("†" in text for text in figure.data[1].text)
    assert before["score"] != after["score"] and before["signature"] != after["signature"]


def test_a_model_that_nobody_rated_is_not_pooled_from_two_others(cli):
    rows = [row for row in study(models="abc") if row["model"] != "c" or "rater" not in row]
    cli.load(rows)

    cells = cli.report("leaderboard", "--by", "state")
    assert {row["model"] for row in cells if row["corrected"] is None} == {"c"}
    assert cli.report("frontier", "--by", "state")[0]["score_source"] == "judge"


def test_more_judge_versions_narrow_the_direct_estimate(cli):
    rows = study(every=4, versions=("v1", "v2", "v3", "v4"))
    cli.load(rows)
    cli.load([row for row in rows if row.get("judge_prompt", "v1") == "v1"], study="one")
    every, one = (
        keyed(cli.report("leaderboard", "--score", "corrected", study=name), "model")["a"]
        for name in ("s", "one")
    )

    assert every["corrected_method"] == "direct" and is_near(4.2, every["low"], every["high"])
    assert every["high"] - every["low"] < 0.8 * (one["high"] - one["low"])


def test_corrected_failures_add_up_to_the_corrected_rate_and_name_what_the_judge_misses(cli):
    cli.load(study())
    flags = ("--by", "state", "--score", "corrected")
    modes = keyed(cli.report("failures", *flags), "slice", "model", "failure_mode")

    for row in cli.report("leaderboard", *flags):
        shares = [
            one["share"] for key, one in modes.items() if key[:2] == (row["slice"], row["model"])
        ]
        assert sum(shares) == pytest.approx(1 - row["accuracy"])
    missed = modes["Goa", "b", "hallucination"]
    assert missed["share"] > 0 and is_near(0.3, missed["share_low"], missed["share_high"])


@pytest.mark.parametrize("prompts", [5, 12])
def test_a_model_with_two_prompts_heads_nothing(cli, prompts):
    scores = {"a": [4, 3] * 6, "b": [2, 3] * 6, "lucky": [5, 5]}
    cli.load(
        [
            {"prompt_id": at, "model": model, "judge_score": score, "cost_usd": 1 / len(model)}
            | ({"human_score": 5} if at < 2 else {})
            for model, own in scores.items()
            for at, score in enumerate(own[:prompts])
        ]
    )
    first, _, last = cli.report("leaderboard")
    figure = vbench.open_study("s").figure("leaderboard")

    assert (first["model"], first["position"]) == ("a", 1)
    assert (last["model"], last["n"], last["position"]) == ("lucky", 2, None)
    assert list(figure.layout.yaxis.ticktext) == ["a", "b"]
    assert not keyed(cli.report("frontier"), "model")["lucky"]["is_cheapest"]
    # A study of a few prompts is a trial of the set-up, whose numbers its maker wants to see.
    assert [last["score"], first["human_score"]] == ([5, 5] if prompts < 10 else [None, None])


def test_positions_tell_apart_the_models_that_share_a_rank(cli):
    rng = np.random.default_rng(0)
    scores = {f"m{at}": np.round(rng.normal(4 - at / 6, 0.6, 20)).clip(1, 5) for at in range(9)}
    scores["twin"] = scores["m0"]
    cli.load(
        [
            {"prompt_id": at, "model": model, "judge_score": score}
            for model, own in scores.items()
            for at, score in enumerate(own)
        ]
    )
    rows = cli.report("leaderboard")

    means = [own.mean() for own in scores.values()]
    for row in rows:
        assert row["position"] == 1 + sum(mean > row["score"] + 1e-9 for mean in means)
        assert 1 <= row["position_low"] <= row["position"] <= row["position_high"] <= 10
    assert len({row["rank"] for row in rows}) < 4
    assert rows[0]["position_high"] < 10 and rows[-1]["position_low"] > 1


def test_the_frontier_names_the_cheapest_model_that_is_good_enough(cli):
    cli.load(study(every=1))
    flags = ("--by", "state", "--good-enough", 0.6)
    rows = keyed(cli.report("frontier", *flags), "slice", "model")
    said = cli.ok("report", "frontier", "--study", "s", *flags)

    assert {key for key, row in rows.items() if row["is_cheapest"]} == {
        (state, "a" if state == "Goa" else "b") for state in STATES
    }
    assert rows["Goa", "b"]["p_good_enough"] < 0.05 < 0.9 < rows["Goa", "a"]["p_cheapest"]
    assert "good_enough=0.6" in rows["Goa", "a"]["signature"]
    assert "a for Goa" in said.err
    lofty = cli.ok("report", "frontier", "--study", "s", "--metric", "score", "--good-enough", 4.9)
    assert "No model with a known cost reaches a score of 4.90 out of 5" in lofty.err
    assert "such as 0.9" in cli.error("report", "frontier", "--study", "s", "--good-enough", 80)


def test_a_flattered_model_with_two_ratings_is_not_routed_to_on_the_others_record(cli):
    rows = study(models="ac")
    rows += [
        {"prompt_id": at, "state": STATES[at % 6], "model": "late", "cost_usd": 0.0001}
        | {"judge": "j", "judge_prompt": "v1", "judge_score": 5 if at % 10 else 1}
        | ({"rater": "r", "human_score": 4} if at in (1, 2) else {})
        for at in range(360)
    ]
    cli.load(rows)
    policies = keyed(cli.report("routing", "--max-loss", 0.5, "--baseline", "a"), "policy")

    widths = {
        name: policies[name]["score_high"] - policies[name]["score_low"] for name in ("a", "late")
    }
    assert widths["late"] > 2 * widths["a"]
    assert policies["Fitted policy"]["models"] != "late"


def test_outputs_that_only_a_check_scored_get_no_pooled_score(cli):
    checked = [
        {"prompt_id": f"q{at}", "state": "Sikkim", "model": model, "answer": "7", "output": output}
        for at in range(60)
        for model, output in (("a", "7"), ("b", "9"))
    ]
    cli.load(study() + [row | {"cost_usd": 0.01} for row in checked])
    row = keyed(
        cli.report("leaderboard", "--by", "state", "--score", "corrected"), "slice", "model"
    )
    said = cli.ok("report", "routing", "--study", "s", "--score", "corrected").err

    assert (row["Sikkim", "b"]["score"], row["Sikkim", "b"]["accuracy"]) == (None, 0)
    assert "on the 360 of 420 prompts" in said and "does not count the fixed-answer checks" in said


@pytest.mark.parametrize("name", ["overview", "failures", "frontier", "routing", "suites"])
def test_a_page_filtered_to_two_prompts_shows_no_score(cli, name, monkeypatch):
    monkeypatch.setattr("vbench.ui.url.link_to", lambda *_: None)  # one page has no navigation
    rows = study(60, every=1)
    for row in rows[:8]:
        row.update(state="Sikkim", answer="7", output="7")
    cli.load(rows)
    for score in ("judge", "human", "corrected", "check"):
        app = AppTest.from_function(page, args=[str(ROOT / "pages" / f"{name}.py")])
        app.query_params.update(state="Sikkim", score=score)
        app.run(timeout=120)

        assert not app.exception, score
        assert "2 prompts" in " ".join(one.proto.body for one in app.get("html"))
        assert not app.get("plotly_chart")
