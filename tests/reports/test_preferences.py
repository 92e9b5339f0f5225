import re
import shlex
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from battle_steps import battle_table
from helpers import keyed
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from vbench.analysis.data import load_study
from vbench.pipeline import annotating
from vbench.store.database import Store

BATTLE = ["prompt_id", "model_a", "model_b"]
SHARE = {"a": 1, "tie": 0.5, "b": 0}


def majority(votes):
    most = votes.value_counts()
    return most.index[0] if 2 * most.iloc[0] > len(votes) else "tie"


def decided(rows):
    """Each battle with the judge's winner, people's, and their votes."""
    frame = pd.DataFrame(rows)
    votes = frame[frame["rater"].notna()].groupby(BATTLE)["winner"]
    judged = frame[frame["judge"].notna()].set_index(BATTLE)
    return judged.assign(human=votes.agg(majority), votes=votes.agg(list)).reset_index()


def battle(prompt, first, second, winner, **scorer):
    sides = {"prompt_id": prompt, "model_a": first, "model_b": second, "winner": winner}
    return sides | (scorer or {"judge": "j", "judge_prompt": "v1"})


def test_agreement_matches_scikit_learn_and_peoples_matches_fleiss(cli):
    cli.load(rows := battle_table())
    found = keyed(cli.report("preferences", "--by", "bucket"), "slice")
    for bucket, own in decided(rows).groupby("bucket"):
        row, each = found[bucket], own.explode("votes")
        assert (row["n_battles"], row["n_prompts"], row["n_swapped"]) == (36, 6, 18)
        assert row["agreement"] == pytest.approx((own["winner"] == own["human"]).mean())
        assert row["kappa"] == pytest.approx(cohen_kappa_score(own["winner"], own["human"]))
        assert row["low"] < row["kappa"] < row["high"]
        assert row["kappa_person"] == pytest.approx(
            cohen_kappa_score(each["winner"], list(each["votes"]))
        )
        counts = aggregate_raters(np.array(list(own["votes"])))[0]
        assert row["kappa_people"] == pytest.approx(fleiss_kappa(counts))
        alike = [one == other for votes in own["votes"] for one, other in permutations(votes, 2)]
        assert row["agreement_people"] == pytest.approx(np.mean(alike))


def test_votes_are_weighted_and_the_judges_own_shares_are_not(cli):
    rows = [
        row | {"inclusion_probability": 0.1 if row["bucket"] == "qa" else 0.8}
        if "rater" in row
        else row
        for row in battle_table()
    ]
    cli.load(rows)
    own = decided(rows)
    weights = own["bucket"].map({"qa": 10, "math": 1.25})
    [row] = cli.report("preferences")
    assert row["kappa"] == pytest.approx(
        cohen_kappa_score(own["winner"], own["human"], sample_weight=weights)
    )
    assert row["first_share"] == pytest.approx((own["winner"] == "a").mean())
    cell = keyed(cli.report("wins", "--score", "human"), "model", "opponent")["kite", "wren"]
    met = own[(own["model_a"] != "heron") & (own["model_b"] != "heron")]
    won = met["human"].map(SHARE).where(met["model_a"] == "kite", 1 - met["human"].map(SHARE))
    assert cell["win_share"] == pytest.approx(np.average(won, weights=weights[met.index]))


def test_no_report_weights_the_votes_on_hand_picked_battles(cli):
    rows = [
        row | {"inclusion_probability": 0.1 if row["bucket"] == "qa" else 0.8}
        if "rater" in row
        else row
        for row in battle_table()
    ]
    ties = [row | {"judge_prompt": "v2", "winner": "tie"} for row in rows if "judge" in row]
    cli.load(rows + ties)
    data = load_study(Store(), "s")
    annotating.tag(data, data.generations.index.tolist(), ["read"])
    own, picked = decided(rows), ["--prompt", "v1", "--where", "tag=read"]

    [alone] = cli.report("preferences", *picked)
    [beside] = cli.report("pairwise-versions", "--against", "v2", *picked)

    unweighted = pytest.approx(cohen_kappa_score(own["winner"], own["human"]))
    assert (alone["kappa"], beside["kappa_a"]) == (unweighted, unweighted)


def test_consistency_shows_with_no_votes_and_a_tie_is_no_win_for_the_first(cli):
    both_orders = [("a", "b"), ("tie", "tie"), ("a", "a"), ("a", "tie")]
    rows = [battle("one order", "x", "y", "b")]
    for at, (winner, swapped) in enumerate(both_orders):
        rows += [battle(at, "x", "y", winner), battle(at, "y", "x", swapped)]
    cli.load(rows)
    [row] = cli.report("preferences")
    assert (row["n_battles"], row["n_swapped"], row["position_consistency"]) == (9, 4, 0.5)
    assert (row["first_share"], row["tie_share"]) == pytest.approx((4 / 9, 3 / 9))
    assert row["kappa"] is row["agreement"] is None
    assert "Nobody has voted" in cli.ok("report", "preferences", "--study", "s").err


def test_a_vote_meets_the_judges_choice_from_the_other_order(cli):
    rows = [battle(at, "x", "y", winner) for at, winner in enumerate("abb")]
    cli.load(rows + [battle(at, "y", "x", winner, rater="r") for at, winner in enumerate("bab")])
    [row] = cli.report("preferences")
    assert (row["n_voted"], row["agreement"]) == (3, pytest.approx(2 / 3))


def test_the_win_matrix_counts_both_orders_and_explains_empty_cells(cli):
    rows = [battle(1, "x", "y", "a"), battle(1, "y", "x", "b"), battle(2, "y", "x", "tie")]
    cli.load([*rows, battle(3, "x", "y", "b"), battle(1, "y", "z", "a", rater="r")])
    cells = keyed(cli.report("wins"), "model", "opponent")
    shown = ("wins", "ties", "losses", "n_prompts", "win_share")
    assert [cells["x", "y"][name] for name in shown] == [2, 1, 1, 3, 0.625]
    assert [cells["y", "x"][name] for name in shown] == [1, 1, 2, 3, 0.375]
    assert (cells["x", "z"]["note"], cells["z", "y"]["note"]) == ("never met", "not judged")
    by_people = keyed(cli.report("wins", "--score", "human"), "model", "opponent")
    assert (by_people["y", "z"]["win_share"], by_people["x", "y"]["note"]) == (1, "no vote")
    assert "has no one model" in cli.error("report", "wins", "--study", "s", "--by", "model")


def world(judge_bonus=(0, 0, 0), people_tie=0.5):
    """Battles in which the judge adds a bonus for being first, longer or of its family."""
    rng, rows = np.random.default_rng(1), []
    strength = {"acme-2": 1.5, "kite": 1.4, "wren": 0, "lark": -1}
    for at in range(30):
        merit = {model: rng.normal(mean) for model, mean in strength.items()}
        length = dict(zip(strength, rng.permutation(4) + 1, strict=True))
        for (a, b), order in product(combinations(strength, 2), (0,) if at % 3 else (0, 1)):
            a, b = (b, a) if order else (a, b)
            sides = 1, np.sign(length[a] - length[b]), (a == "acme-2") - (b == "acme-2")
            texts = {"output_a": "x" * length[a], "output_b": "x" * length[b]}
            for scorer, bonus, tie in (
                ({"judge": "acme-3", "judge_prompt": "v1"}, np.dot(judge_bonus, sides), 0.2),
                ({"rater": "r"}, 0, people_tie),
            ):
                gap = merit[a] - merit[b] + bonus + rng.normal(0, 0.3)
                winner = "tie" if abs(gap) < tie else "a" if gap > 0 else "b"
                rows.append(battle(at, a, b, winner, **scorer) | texts)
    return rows


@pytest.mark.parametrize(
    ("how", "favoured"),
    [
        ({"judge_bonus": (1.5, 0, 0)}, {"the first answer"}),
        ({"judge_bonus": (0, -1.5, 0)}, {"the shorter answer"}),
        ({"judge_bonus": (0, 0, 2)}, {"its own family"}),
        # Stronger models mostly come first, and the judge ties less than people do.
        ({"people_tie": 2.5}, set()),
    ],
)
def test_a_planted_bias_is_found_and_no_other(cli, how, favoured):
    cli.load(world(**how))
    rows = cli.report("pairwise-biases")
    assert {row["favours"] for row in rows} - {"neither"} == favoured
    if not favoured:
        assert keyed(rows, "check")["own_family"]["excess_low"] > 0


def test_a_model_that_always_comes_first_is_no_sign_of_position_bias(cli):
    cli.load([battle(at, "x", "y", "a") for at in range(20)])
    rows = cli.report("pairwise-biases")
    assert [row["share"] for row in rows] == [None] * 3
    assert "both orders" in rows[0]["finding"]


def test_battles_import_again(cli, tmp_path):
    cli.load([row | {"app": "sms"} for row in battle_table(4)], "--column", "app=slice")
    listed = cli.ok("report", "battles", "--study", "s", "--format", "csv").out
    (path := tmp_path / "battles.csv").write_text(listed, encoding="utf-8")
    cli.ok("import", path, "--study", "copy", "--column", "app=slice")
    cli.ok("import", path, "--study", "s", "--column", "app=slice")
    first = cli.report("battles")
    assert len(first) == 4 * 6 * 4 and {"Note 2", None} < {row["rater_note"] for row in first}
    assert cli.report("battles", study="copy") == first


def test_a_study_of_battles_alone_exports_them_and_no_scores(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER_PATH", str(tmp_path / "nothing"))
    cli.load(battle_table())
    cli.ok("export", "--study", "s", "--out", out := tmp_path / "out", "--no-bundle")
    captions = {p.name.split(".")[0]: p.read_text("utf-8") for p in out.glob("figures/*.txt")}
    assert {"elo", "wins", "rankings", "preferences", "pairwise-biases"} <= captions.keys()
    assert "leaderboard" not in captions
    for text in captions.values():
        caption, signature, command = re.split("\n+", text.strip())
        assert re.search(r"n = \d.* battles", caption) and "95%" in caption
        assert signature in cli.ok(*shlex.split(command)[1:]).out
    methods = (out / "methods.md").read_text("utf-8")
    assert "72 battles among 3 models, on 12 prompts" in methods and "216 votes" in methods
    assert "Bradley-Terry" in methods and "no κ" not in methods
