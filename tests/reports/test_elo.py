"""The reports of ratings, on invented battles."""

import json
from itertools import permutations

import evalica
import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from scipy.stats import kendalltau

from vbench.analysis.data import load_study
from vbench.reports.options import Query
from vbench.reports.registry import REPORTS, run_report
from vbench.reports.rendering import as_item, render
from vbench.store.database import Store

JUDGE = {"judge": "j", "judge_prompt": "pairs"}
QUALITY = {"a": 1.5, "b": 0.5, "c": 0, "d": -1}
TWO_TO_ONE = 400 * np.log10(2)


def battle(prompt, first, second, winner, **more):
    sides = {"model_a": first, "model_b": second, "winner": winner}
    return {"prompt_id": f"p{prompt}", "prompt": f"sawal {prompt}"} | sides | (more or JUDGE)


def series(first, second, winners, start=0, **more):
    """One battle a prompt, whose winners are given as letters, with `t` for a tie."""
    return [
        battle(at, first, second, "tie" if winner == "t" else winner, **more)
        for at, winner in enumerate(winners, start)
    ]


def tournament(seed, favour=0.0, **more):
    rng, rows = np.random.default_rng(seed), []
    for prompt in range(12):
        for first, second in permutations(QUALITY, 2):
            gap = QUALITY[first] - QUALITY[second] + favour * ((first == "d") - (second == "d"))
            gap += rng.logistic()
            winner = "tie" if abs(gap) < 0.3 else "a" if gap > 0 else "b"
            rows.append(battle(prompt, first, second, winner, **more))
    return rows


def report(name="elo", **options):
    return run_report(load_study(Store(), "s"), name, Query(**options))


def by_model(name="elo", **options):
    return report(name, **options).table.set_index("model")


def test_ratings_match_evalicas_and_an_anchor_only_shifts_them(cli):
    cli.load(rows := tournament(0))
    sides = {"a": evalica.Winner.X, "b": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    given = zip(*((r["model_a"], r["model_b"], sides[r["winner"]]) for r in rows), strict=True)
    right = 400 * np.log10(evalica.bradley_terry(*map(list, given), tolerance=1e-10).scores)

    table = pd.DataFrame(cli.report("elo")).set_index("model")
    anchored = pd.DataFrame(cli.report("elo", "--anchor", "d=800")).set_index("model")

    assert dict(table["rating"]) == pytest.approx(dict(right - right.mean() + 1000))
    assert dict(anchored["rating"]) == pytest.approx(dict(right - right["d"] + 800))
    assert list(anchored.loc["d", ["low", "high"]]) == [800, 800]
    assert list(table["rank"]) == [1, 2, 3, 4] and set(table["n_battles"]) == {72}
    assert table["rank"].between(table["rank_low"], table["rank_high"]).all()
    assert table.at["a", "rank_high"] < 4 and table.at["d", "rank_low"] > 1


def test_people_are_the_default_without_a_judge_and_their_votes_are_weighted(cli):
    drawn = series("a", "b", "aa", rater="r", inclusion_probability=0.25)
    cli.load(drawn + series("a", "b", "bbbb", 2, rater="r", inclusion_probability=1))
    table = by_model()
    assert set(table["score_source"]) == {"human"}
    assert table.at["a", "rating"] - table.at["b", "rating"] == pytest.approx(TWO_TO_ONE)
    assert "people's alone" in report(score="corrected").warnings[0]
    assert "vbench judge --pairwise" in report(score="judge").warnings[0]


def test_votes_on_every_battle_leave_the_judge_no_say(cli):
    cli.load(tournament(0, favour=4) + tournament(1, rater="r"))
    judge, human, corrected = (by_model(score=one) for one in ("judge", "human", "corrected"))
    assert judge.index[0] == human.index[-1] == "d"
    pd.testing.assert_frame_equal(*(one[["rating", "low", "high"]] for one in (human, corrected)))


def test_each_slice_rates_what_it_can_and_names_the_rest(cli):
    qa, math = JUDGE | {"bucket": "qa"}, JUDGE | {"bucket": "math"}
    cli.load(
        series("b", "c", "aab", **qa)
        + series("top", "b", "aaa", **qa)
        + series("c", "bottom", "aa", **qa)
        + series("b", "c", "abb", 3, **math)
        + series("top", "bottom", "at", 3, **math)
    )
    found = report(by="bucket", anchor="c=800")
    table = found.table.set_index(["slice", "model"])

    expected = {("qa", "b"): 800 + TWO_TO_ONE, ("math", "b"): 800 - TWO_TO_ONE}
    expected |= {("qa", "c"): 800, ("math", "c"): 800}
    assert dict(table["rating"].dropna()) == pytest.approx(expected)
    said = " ".join(found.warnings)
    assert "QA: top never lost" in said and "QA: bottom never won" in said
    assert "Math: These groups of models never meet" in said and "(b, c) and (bottom, top)" in said
    assert "top for QA" in REPORTS["elo"].finding(found)
    assert "The anchor top has no rating" in " ".join(report(by="bucket", anchor="top=0").warnings)


def test_a_group_that_always_beats_the_rest_is_named(cli):
    cli.load(
        series("x", "y", "ab")
        + series("y", "a", "aaa")
        + series("a", "b", "ab")
        + series("b", "c", "t")
    )
    found = report()
    assert "x and y never lost to the rated models" in found.warnings[0]
    assert list(found.table.dropna(subset="rating")["model"]) == ["a", "b", "c"]
    assert "x and y never lost" in REPORTS["elo"].finding(found)


def test_one_sided_battles_give_no_rating(cli):
    cli.load(series("a", "b", "aaa"))
    result = cli.ok("report", "elo", "--study", "s", "--format", "json")
    assert [row["rating"] for row in json.loads(result.out)] == [None, None]
    assert "a never lost" in result.err and "b never won" in result.err


def with_lengths(rows, first, second):
    return [row | {"output_a": "x" * first, "output_b": "y" * second} for row in rows]


def test_control_for_length_takes_away_a_lead_that_length_gave(cli):
    # The longer output wins two battles in three, and is mostly a's.
    cli.load(
        with_lengths(series("a", "b", "aab" * 3), 40, 20)
        + with_lengths(series("a", "b", "abb", 9), 20, 40)
    )
    assert by_model().at["a", "rating"] > 1020
    table = by_model(control="length")
    assert list(table["rating"]) == pytest.approx([1000, 1000])
    assert table.at["a", "length_points"] == pytest.approx(TWO_TO_ONE)


@pytest.mark.parametrize(
    ("winners", "more", "lengths"),
    [("aab", "ab", (400, 200)), ("aab", "ab", (399, 200)), ("aaa", "bb", (200, 400))],
    ids=["a is always twice as long", "or nearly so", "the longer always wins"],
)
def test_length_that_explains_everything_gives_no_rating(cli, winners, more, lengths):
    cli.load(
        with_lengths(series("a", "b", winners), 400, 200)
        + with_lengths(series("a", "b", more, 3), *lengths)
    )
    found = report(control="length")
    assert found.table["rating"].isna().all() and "Length alone" in found.warnings[0]


def test_bad_options_say_what_to_give(cli):
    cli.load(series("a", "b", "aab"))
    for flags, words in {
        ("--anchor", "a"): "MODEL=RATING",
        ("--anchor", "a=nan"): "MODEL=RATING",
        ("--anchor", "z=800"): "Use one of: a, b",
        ("--control", "style"): "--control length",
        ("--control", "length"): "Import the outputs",
        ("--score", "check"): "judge, human, corrected",
        ("--by", "model"): "a field of the prompt",
    }.items():
        assert words in cli.error("report", "elo", "--study", "s", *flags), flags


@pytest.fixture
def scored(cli):
    """Battles, costs and scores. The scores' judge is another, and one prompt has no battle."""
    costs, scores = (
        {"a": 0.004, "b": 0.001, "c": 0.002, "d": None},
        {"a": 4, "b": 5, "c": 2, "d": 1},
    )
    cli.load(
        [
            {"prompt_id": f"p{at}", "prompt": f"sawal {at}", "model": model, "cost_usd": cost}
            | {"judge": "scorer", "judge_score": scores[model] if at < 12 else 3}
            for at in range(13)
            for model, cost in costs.items()
        ]
    )
    cli.load(tournament(0, favour=1.3) + tournament(1, rater="r")[::3])


def test_the_frontier_leaves_out_unpriced_models(scored):
    found = report("elo-cost")
    table = found.table.set_index("model")
    assert dict(table["on_frontier"].dropna()) == {"b": True, "c": False, "a": True}
    assert table.at["a", "cost_per_1k"] == pytest.approx(4)
    assert "leaves out d, whose cost is not known" in found.warnings[-1]


def test_rankings_are_compared_as_scipy_does_on_the_prompts_of_the_battles(scored):
    table = by_model("rankings")
    assert dict(table["judge_score"]) == {"a": 4, "b": 5, "c": 2, "d": 1}
    assert dict(table["human_rating"]) == dict(by_model(score="human")["rating"])
    for name, column in (("human", "human_rating"), ("judge_score", "judge_score")):
        right = kendalltau(table["judge_rating"], table[column]).statistic
        assert table[f"tau_judge_{name}"].iloc[0] == pytest.approx(right)
    assert table["tau_judge_human_score"].isna().all()


def test_a_pin_names_the_pairwise_judge_and_draws_the_same_report(cli, scored):
    options = {"score": "corrected", "anchor": "c=800", "by": "bucket"}
    items = [as_item(report(name, **options), name) for name in ("elo", "elo-cost", "rankings")]
    cli.load(tournament(2, judge="another", judge_prompt="pairs"))
    for item in items:
        again = render(load_study(Store(), "s"), item)
        assert (item.options["judge"], item.options["prompt"]) == ("j", "pairs")
        assert not again.has_changed and "j (instructions pairs)" in again.caption
        assert go.Figure(again.figure.to_plotly_json()).data
    cli.load(tournament(3, rater="r2"))
    assert all(render(load_study(Store(), "s"), item).has_changed for item in items)


def test_a_model_that_was_mostly_shown_first_gets_a_warning(cli):
    cli.load(series("a", "b", "a" * 30) + series("b", "a", "aa"))
    for name in ("elo", "wins"):
        assert any(
            "(a came first in 94%, b came first in 6%)" in one for one in report(name).warnings
        )
    cli.load(series("b", "a", "a" * 28, start=2))
    assert not any("one side" in one for one in report().warnings)


def test_corrected_ratings_name_the_slices_that_nobody_voted_on(cli):
    judged = series("a", "b", "ab" * 20)
    votes = series("a", "b", "aab" * 6, rater="r")
    rows = [row | {"language": "hi" if int(row["prompt_id"][1:]) < 20 else "ta"} for row in judged]
    cli.load(rows + votes)
    assert any("Nobody voted on Tamil prompts" in one for one in report(score="corrected").warnings)
    cli.load(series("a", "b", "ab", start=30, rater="r"))
    assert not any("Nobody voted" in one for one in report(score="corrected").warnings)


def test_rows_with_one_id_are_one_battle_whoever_decided_it(cli):
    for scorer, winner in (({"rater": "x"}, "a"), ({"rater": "y"}, "b"), (JUDGE, "tie")):
        cli.load([{"id": 2, "model_a": "a", "model_b": "b", "winner": winner} | scorer])
    [row] = report("preferences").records
    assert (row["n_battles"], row["n_voted_twice"], row["agreement"]) == (1, 1, 1)
