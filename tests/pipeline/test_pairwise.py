"""`judge --pairwise`: both orders, the choice of pairs, and comparing two versions."""

import json
import re
from collections import Counter
from random import Random

import numpy as np
import pytest
from battle_steps import add_preferences
from helpers import query, stored_bytes
from loopback import completion, shown
from rule_world import whole
from sklearn.metrics import cohen_kappa_score

from vbench.stats.pair_design import next_pairs

QUALITY = {"m0": 0.0, "m1": 0.1, "m2": 4.0, "m3": 8.0}
STORED = """SELECT a.output, b.output, winner FROM preference
JOIN generation a ON a.id = generation_a_id JOIN generation b ON b.id = generation_b_id"""


def outputs(prompts, models=QUALITY, samples=1):
    return [
        {"prompt_id": f"p{at}", "prompt": f"sawal q{at}q", "participant": f"u{at}", "model": model}
        | {"sample": sample, "output": f"jawab {model[1:]}x z{at}z s{sample}"}
        for at in range(prompts)
        for model in models
        for sample in range(samples)
    ]


def sides(request):
    return tuple(f"m{one}" for one in re.findall(r"jawab (\d)x", shown(request)))


def choice(winner):
    return json.dumps({"reasoning": "So.", "winner": winner})


def by_quality(request):
    a, b = (QUALITY[one] for one in sides(request))
    return choice("A" if Random(shown(request)).random() < 1 / (1 + np.exp(b - a)) else "b")


def judge(*flags):
    return "judge", "--study=s", "--judge=openai/j", "--pairwise", *flags


@pytest.fixture(autouse=True)
def answers(server):
    server.answer = by_quality


@pytest.mark.both_stores
def test_each_pair_is_judged_once_in_each_order_and_goes_with_its_participant(cli, server, db):
    cli.load(outputs(3, ["m0", "m2", "m3"], samples=2))
    said = cli.ok(*judge("--dry-run")).out
    assert "9 pairs to judge in both orders with openai/j@pair-v1: 18 calls" in said
    server.answer = lambda request: choice("a" if sides(request)[0] > sides(request)[1] else "b")

    cli.ok(*judge())

    assert set(Counter(map(sides, server.requests)).values()) == {3}
    assert not any(re.search(r"\bm\d|\bs1\b", whole(one)) for one in server.requests)
    stored = query(db, STORED)
    assert len(stored) == 18
    assert all(winner == ("a" if first > second else "b") for first, second, winner in stored)
    assert "0 calls, no cost. Battles already judged: 18" in cli.ok(*judge()).err
    cli.ok(*judge("--rejudge"))
    assert len(server.requests) == len(query(db, STORED)) == 18
    assert query(db, "SELECT primary_judge FROM study") == [(None,)]

    cli.ok("withdraw", "--study=s", "u1")
    assert not re.search(rb"q1q|z1z", stored_bytes(db))
    assert len(query(db, STORED)) == 12
    assert cli.report("spend")[0]["calls"] == 18


def test_pairs_against_a_baseline_or_up_to_a_limit(cli, server):
    cli.load(outputs(5))
    cli.ok(*judge("--baseline=m2", "--limit=6"))
    met = Counter(frozenset(sides(one)) for one in server.requests)
    assert met == {frozenset(("m2", other)): 4 for other in ("m0", "m1", "m3")}


def test_a_budget_takes_whole_pairs_spread_over_the_models(cli, server, db):
    cli.load(outputs(20))
    db.with_name("prices.toml").write_text(
        '["openai/*"]\ninput_per_million = 1\noutput_per_million = 4'
    )
    server.answer = lambda request: completion(by_quality(request), usage=(350, 100))
    assert "does not cover one pair" in cli.error(*judge("--budget=0.001"))

    said = cli.ok(*judge("--budget=0.05"))

    assert "Pairs left out to keep within the budget" in said.err
    assert 0.025 < cli.report("spend")[0]["spend_usd"] <= 0.05
    met = Counter(map(sides, server.requests))
    assert all(met[a, b] == met[b, a] for a, b in met)
    assert len(met) == 12 and max(met.values()) - min(met.values()) <= 1


def test_narrowing_spends_most_on_the_models_that_are_close(cli, server):
    cli.load(outputs(40))
    assert "how many pairs" in cli.error(*judge("--pairs=narrow"))

    assert "Judged 120 of 120 battles" in cli.ok(*judge("--pairs=narrow", "--limit=60")).out

    met = Counter(frozenset(sides(one)) for one in server.requests)
    assert met.most_common(1)[0][0] == {"m0", "m1"}
    assert met[frozenset(("m0", "m3"))] < 10


@pytest.mark.parametrize("seed", range(5))
def test_games_are_shared_out_within_what_each_pair_has(seed):
    rng = np.random.default_rng(seed)
    wins = rng.poisson(2, (6, 6)) * rng.integers(2, size=(6, 6)) * (1 - np.eye(6))
    available = np.triu(rng.integers(4, size=(6, 6)), 1)
    for count in (0, 7, 1000):
        chosen = next_pairs(wins, available, count)
        assert chosen.sum() == min(count, available.sum()) and (chosen <= available).all()


def test_other_peoples_pairwise_prompts(cli, server, db, tmp_path):
    cli.load(outputs(1, ["m0", "m1"]))
    (text := tmp_path / "pair.txt").write_text("Q: {prompt}\nA: {output_a}\nB: {answer_b}")
    save = "prompts", "save", "own", text, "--score-form=[[A]]"
    assert "Did you mean {output_b}?" in cli.error(*save, "--pairwise")
    text.write_text("Q: {prompt}\nA: {output_a}\nB: {output_b}")
    assert "save it with --pairwise" in cli.error(*save[:-1])
    cli.ok(*save, "--pairwise")
    replies = iter(["[[A]] or [[B]]", "Alike. [[C]]", "Alike. [[C]]"])
    server.answer = lambda _: next(replies)

    cli.ok(*judge("--prompt=own", "--concurrency=1"))

    assert re.fullmatch(r"Q: sawal q0q\nA: jawab .*\nB: jawab .*", shown(server.requests[0]))
    assert [winner for *_, winner in query(db, STORED)] == ["tie", "tie"]
    assert "gives no score" in cli.error("judge", "--study=s", "--judge=openai/j", "--prompt=own")


def test_each_side_is_shown_with_its_own_system_prompt(cli, server):
    first, second = outputs(1, ["m0", "m1"])
    cli.load([first | {"system_prompt": "Be brief.", "reference": "haan"}, second])

    cli.ok(*judge("--prompt=v2"))

    tags = {sides(one): re.findall(r"^<(\w+)-", shown(one), re.M) for one in server.requests}
    assert tags["m0", "m1"] == ["prompt", "reference", "system_prompt_a", "output_a", "output_b"]
    assert tags["m1", "m0"] == ["prompt", "reference", "output_a", "system_prompt_b", "output_b"]
    assert "give no score" in whole(server.requests[0])


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (("--model=m0",), "outputs of two models"),
        (("--rated-only",), "No battle here has a vote"),
        (("--baseline=m9",), "m9"),
        (("--pairs=baseline",), "go together"),
        (("--pairs=some",), "not a choice of pairs"),
        (("--spoilt",), "runs of their own"),
        (("--judge=rules",), "Only an LLM"),
    ],
)
def test_what_cannot_be_paired(cli, flags, problem):
    cli.load(outputs(2))
    assert problem in cli.error(*judge(*flags))


def test_two_versions_are_compared_on_the_battles_that_people_voted_on(cli, server, db):
    cli.load(outputs(60, ["m0", "m1", "m2"]))
    rng = Random(0)
    votes = {at: rng.choice(["a", "b", "tie"]) for at in range(50)}
    battle = {"model_a": "m1", "model_b": "m0", "rater": "r"}
    add_preferences([{"prompt_id": f"p{at}", "winner": one} | battle for at, one in votes.items()])
    cli.ok("prompts", "save", "mine", "--parent=pair-v1", "--reasoning-limit=99")

    def as_people_do(request):
        vote = votes[int(re.search(r"q(\d+)q", shown(request))[1])]
        return choice(vote if sides(request)[0] == "m1" else {"a": "b", "b": "a"}.get(vote, vote))

    server.answer = as_people_do
    cli.ok(*judge("--rated-only", "--prompt=mine"))
    server.answer = by_quality
    cli.ok(*judge("--rated-only"))

    [row] = cli.report("pairwise-versions", "--prompt=mine", "--against=pair-v1")
    asked = (one for one in server.requests[100:] if sides(one)[0] == "m1")
    given = {int(re.search(r"q(\d+)q", shown(one))[1]): by_quality(one) for one in asked}
    other = [json.loads(given[at])["winner"].lower() for at in votes]
    assert (row["n_battles"], row["n_voted"], row["better"]) == (100, 50, "A")
    assert (row["kappa_a"], row["consistency_a"]) == (1, 1)
    assert row["kappa_b"] == pytest.approx(cohen_kappa_score(other, list(votes.values())))
    assert 0.3 < row["consistency_b"] < 0.7


def test_winners_that_sum_up_both_orders_show_no_taste_for_a_position(cli):
    orders = ({"model_a": "x", "model_b": "y"}, {"model_a": "y", "model_b": "x"})
    cli.load(
        [
            {"question_id": at, "judge": "gpt4_pair", "winner": "model_b"} | orders[at % 2]
            for at in range(30)
        ]
    )

    [row] = cli.report("preferences")
    assert (row["n_battles"], row["first_share"], row["tie_share"]) == (30, None, 0)
    assert cli.report("pairwise-biases")[0]["share"] is None
