"""Corrected scores, ranks, and the checks of a judge, through the reports."""

import itertools

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import is_near, keyed, likely_counts
from loopback import verdict
from sklearn.metrics import cohen_kappa_score


def flattered(prompts=150, rated=60, seed=0):
    """People put a and b level and c a point lower. The judge gives that point back to c."""
    rng, rows = np.random.default_rng(seed), []
    for i in range(prompts):
        ease = int(rng.integers(2, 5))
        for model, skill in (("gpt-a", 0), ("llama-b", 0), ("claude-c", -1)):
            human = int(np.clip(ease + skill + rng.choice([-1, 0, 0, 0, 1]), 1, 5))
            row = {"prompt_id": f"p{i}", "model": model, "output": "x" * int(rng.integers(5, 500))}
            row |= {"bucket": "qa" if i % 10 else "math", "cost_usd": len(model) / 1e3}
            row |= {"judge": "claude-j", "judge_prompt": "v1", "judge_score": min(5, human - skill)}
            rows.append(row | ({"rater": "r", "human_score": human} if i < rated else {}))
    return rows


def test_the_correction_finds_what_the_judge_hides(cli):
    seeds, judged_level, corrected_level, covered = range(8), 0, 0, 0
    people = 2 + 1 / 15  # c's mean: one answer in 15 would score 0, and is raised to 1
    for seed in seeds:
        cli.load(flattered(seed=seed), study=(study := f"s{seed}"))
        judged_level += {row["rank"] for row in cli.report("leaderboard", study=study)} == {1}
        board = keyed(cli.report("leaderboard", "--score", "corrected", study=study), "model")
        corrected_level += board["gpt-a"]["rank"] == board["llama-b"]["rank"] == 1
        row = board["claude-c"]
        covered += row["low"] < people < row["high"]
        assert is_near(people, row["low"], row["high"]) and row["score"] == row["corrected"]
        assert row["rank"] == 3
        assert row["high"] - row["low"] < row["human_high"] - row["human_low"]
    assert min(judged_level, corrected_level, covered) >= likely_counts(len(seeds), 0.95).start

    gaps = cli.report("differences", "--score", "corrected", study=study)
    gap = keyed(gaps, "model_a", "model_b")["gpt-a", "claude-c"]
    assert gap["difference"] == pytest.approx(board["gpt-a"]["score"] - row["score"])
    assert gap["told_apart"] and gap["paired"]


def test_the_frontier_is_corrected_when_the_study_has_enough_ratings(cli):
    cli.load(flattered())
    for flags, source in (
        ([], "corrected"),
        (["--by", "bucket"], "corrected"),
        (["--score", "human"], "human"),
    ):
        assert {row["score_source"] for row in cli.report("frontier", *flags)} == {source}
    assert keyed(cli.report("frontier"), "model")["claude-c"]["p_frontier"] == 0
    few = cli.report("leaderboard", "--bucket", "math")
    assert {(row["n_rated"], row["corrected_method"]) for row in few} == {(6, "pooled")}
    cli.load(flattered(rated=20), study="t")
    assert cli.report("frontier", "--by", "bucket", study="t")[0]["score_source"] == "judge"


def test_a_result_says_when_it_rests_on_an_untrusted_judge(cli):
    cli.load(flattered())
    qa = keyed(cli.report("agreement", "--by", "bucket"), "slice")["qa"]

    def told(*flags):
        return cli.ok("report", "leaderboard", "--study", "s", "--by", "bucket", *flags).err

    assert "neither trusted nor ruled out on Math (too few ratings)." in told()
    undecided = told("--threshold", qa["kappa_quadratic"])
    assert f"on QA (agreement κ could be {qa['low']:.2f} to {qa['high']:.2f})" in undecided
    assert "disagrees" not in told()
    wrong, unsure = told("--threshold", 0.95).split("Not enough ratings yet")
    assert f"people and is not trusted on QA (agreement κ {qa['kappa_quadratic']:.2f})" in wrong
    assert "Math" in unsure and "Math" not in wrong and "QA" not in unsure
    assert "trusted" not in told("--score", "corrected")
    cli.load(flattered(rated=0), study="t")
    assert "not been checked" in cli.ok("report", "failures", "--study", "t").err


def test_verbosity_and_self_preference(cli):
    rows = flattered()
    cli.load(rows)
    rated = [row for row in rows if "human_score" in row]
    expected = sm.OLS(
        [row["judge_score"] - row["human_score"] for row in rated],
        sm.add_constant(np.log2([len(row["output"]) for row in rated])),
    ).fit(cov_type="cluster", cov_kwds={"groups": np.arange(180) // 3}, use_t=True)

    checks = keyed(cli.report("biases"), "check")

    verbosity, kin = checks["verbosity"], checks["self_preference"]
    assert [verbosity["low"], verbosity["high"]] == pytest.approx(expected.conf_int()[1])
    assert (kin["effect"], kin["finding"]) == (pytest.approx(1), "It favours its own family")
    assert checks["stability"]["effect"] is None


def test_stability_asks_again_past_the_cache_and_changes_no_score(cli, server):
    cli.load([{"prompt": f"q{i}", "model": "m", "output": "a"} for i in range(120)])
    command = ["judge", "--study", "s", "--judge", "openai/j", "--prompt", "v1"]
    assert "Judge them first" in cli.error(*command, "--stability")
    cli.ok(*command)
    scores = itertools.cycle([4, 4, 4, 1])
    server.answer = lambda request: verdict(next(scores))
    for _ in range(2):
        cli.ok(*command, "--stability")
    assert len(server.requests) == 220
    assert keyed(cli.report("biases"), "check")["stability"]["effect"] == pytest.approx(0.25)
    assert cli.report("leaderboard", "--judge", "openai/j")[0]["score"] == 4


def test_the_mean_of_judges_is_a_judge(cli):
    shared = [{"prompt_id": i, "model": "m", "judge_prompt": "v1"} for i in range(3)]
    cli.load([row | {"judge": "a", "judge_score": 1 + i} for i, row in enumerate(shared)])
    second = [row | {"judge": "b", "judge_score": 4, "failure_mode": "refusal"} for row in shared]
    cli.load(second[:2])
    assert "two or more" in cli.error("panel", "--study", "s", "a")
    cli.ok("panel", "--study", "s", "a@v1", "b")

    def scores():
        return [
            (r["judge_score"], r["failure_mode"])
            for r in cli.report("generations", "--judge", "mean")
        ]

    assert scores() == [(2.5, "refusal"), (3, "refusal"), (None, None)]
    cli.load(second)
    assert scores()[2] == (3.5, "refusal")
    assert cli.report("leaderboard")[0]["judge"] == "a"


def test_agreement_between_judges_and_on_failure_modes(cli):
    cli.ok("simulate", "--study", "s", "--prompts", 240)
    owl, crow = (
        keyed(
            cli.report("generations", "--judge", name, "--prompt", "v1"),
            "prompt_id",
            "model",
            "sample",
        )
        for name in ("sim-judge-owl", "sim-judge-crow")
    )
    both = keyed(cli.report("judges"), "judge_a", "judge_b")[
        "sim-judge-crow@v1", "sim-judge-owl@v1"
    ]
    scores = ([row["judge_score"] for row in side.values()] for side in (owl, crow))
    assert both["kappa_quadratic"] == pytest.approx(cohen_kappa_score(*scores, weights="quadratic"))

    ratings = keyed(cli.report("ratings"), "prompt_id", "model", "sample")
    modes = [(owl[key]["failure_mode"], row["human_failure_mode"]) for key, row in ratings.items()]
    [row] = cli.report("agreement", "--judge", "sim-judge-owl", "--prompt", "v1")
    assert row["kappa_modes"] == pytest.approx(cohen_kappa_score(*zip(*modes, strict=True)))


def judge_versions(seed):
    """a and b are equally good, c is noise, and d is perfect on too few generations to rank."""
    rng = np.random.default_rng(seed)
    return [
        {"prompt_id": i, "model": "m", "judge": "j", "judge_prompt": version}
        | {"human_score": 1 + i % 5}
        | {"judge_score": int(np.clip(1 + i % 5 + round(rng.normal(0, noise)), 1, 5))}
        for version, noise, count in (("a", 0.6, 200), ("b", 0.6, 200), ("c", 3, 200), ("d", 0, 20))
        for i in range(count)
    ]


def test_equally_good_versions_seldom_get_different_ranks(cli):
    seeds, level = range(8), 0
    for seed in seeds:
        cli.load(judge_versions(seed), study=f"s{seed}")
        ranks = {r["judge_prompt"]: r["rank"] for r in cli.report("ranking", study=f"s{seed}")}
        assert ranks.keys() == set("abc") and ranks["c"] == 3
        level += ranks["a"] == ranks["b"]
    assert level >= likely_counts(len(seeds), 0.95).start


def test_versions_are_ranked_and_shown_on_both_parts(cli):
    cli.load(judge_versions(0))
    ranked = keyed(cli.report("ranking"), "judge_prompt")
    best = next(iter(ranked))
    [pair] = cli.report("versions", "--prompt", "c", "--against", best)
    assert ranked["c"]["behind"] == pytest.approx(pair["difference"])
    assert ranked["c"]["behind_low"] < pair["low"] < pair["high"] < ranked["c"]["behind_high"] < 0

    parts = keyed(
        cli.report("versions", "--prompt", "a", "--against", "b", "--by", "split"), "slice"
    )
    assert parts["held out"]["n_pairs"] == 200 - parts["working"]["n_pairs"]
    assert parts["held out"]["n_pairs"] in likely_counts(200, 0.3)


def test_another_host_needs_a_password(cli, monkeypatch):
    assert "Set VBENCH_PASSWORD" in cli.error("--host", "192.0.2.1")
    monkeypatch.setenv("VBENCH_OWNERS", "owner@example.org")  # but no OIDC is set up
    assert "Set VBENCH_PASSWORD" in cli.error("--host", "192.0.2.1")
    monkeypatch.setenv("VBENCH_PASSWORD", "short")
    assert "too short" in cli.error("--host", "192.0.2.1")


@pytest.mark.parametrize(("rated", "warned"), [(range(40), True), (range(0, 80, 2), False)])
def test_ratings_that_the_judge_shows_to_be_no_random_sample(cli, rated, warned):
    cli.load(
        [
            {"prompt_id": i, "model": "m", "judge_score": 5 if i < 40 else 1 + i % 3}
            | ({"human_score": 3 + i % 3} if i in rated else {})
            for i in range(80)
        ]
    )
    told = cli.ok("report", "leaderboard", "--study", "s", "--score", "corrected").err
    assert ("The ratings of m are not a random sample" in told) == warned
