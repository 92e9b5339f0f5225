"""What the agreement report says is known, and its table of κ."""

from itertools import permutations

import numpy as np
import pytest
from helpers import keyed
from sklearn.metrics import cohen_kappa_score

import vbench

BUCKETS = ("qa", "math", "cultural")


def study(judged, human=lambda at, _: 1 + at % 5, prompts=150, versions=("v1",)):
    """Three buckets and two models, with one rated generation a prompt."""
    return [
        {"prompt_id": at, "model": "ab"[at % 2], "bucket": bucket, "human_score": score}
        | {"judge": "j", "judge_prompt": version, "judge_score": judged(at, bucket, score, version)}
        for at in range(prompts)
        for bucket in [BUCKETS[at % 3]]
        for score in [human(at, bucket)]
        for version in versions
    ]


def blind_to_culture(at, bucket, score, _):
    return 5 if bucket == "cultural" or at % 17 == 0 else score


def finding(cli, *flags):
    return cli.ok("report", "agreement", "--study", "s", *flags).err.splitlines()[0]


def test_the_finding_opens_with_the_weak_slice_and_the_table_marks_it(cli):
    rows = study(blind_to_culture)
    cli.load(rows)

    assert finding(cli).startswith("j@v1 is clearly worse on Cultural prompts: ")
    first, *others = cli.report("weak-slices")
    gaps = np.array([row["judge_score"] - row["human_score"] for row in rows])
    assert (first["field"], first["value"], first["n_prompts"]) == ("bucket", "cultural", 50)
    assert first["rms_gap"] == pytest.approx(np.sqrt(np.mean(gaps[2::3] ** 2)))
    assert first["pass_mismatch"] == pytest.approx(0.6)
    assert len(others) == 4 and not any(row["clearly_worse"] for row in others)
    table = keyed(cli.report("agreement", "--by", "bucket"), "slice")
    assert [table[name]["clearly_worse"] for name in BUCKETS] == [None, None, "alone"]
    assert "not clearly worse than elsewhere on any of the 4 slices" in finding(
        cli, "--bucket", "qa", "--bucket", "math"
    )


def test_a_slice_where_models_fail_more_is_not_blamed_on_the_judge(cli):
    def human(at, bucket):
        return 1 if at % 10 < (8 if bucket == "cultural" else 2) else 5

    def misses_half(at, _bucket, score, _version):
        return 5 if at // 30 % 2 else score

    cli.load(study(misses_half, human, prompts=300))
    cultural = keyed(cli.report("weak-slices"), "value")["cultural"]
    assert cultural["pass_mismatch"] == pytest.approx(4 * cultural["pass_mismatch_elsewhere"])
    assert finding(cli).startswith(
        "j@v1 is not clearly worse than elsewhere on any of the 5 slices"
    )


def test_versions_together_show_what_none_shows_alone(cli):
    def errs_in_turn(at, bucket, score, version):
        turn = at // 15 % 10
        is_wrong = turn % 5 == int(version[1]) if bucket == "cultural" else turn == 0 and at % 2
        return 6 - score if is_wrong else score

    cli.load(study(errs_in_turn, versions=[f"v{at}" for at in range(5)]))
    text = finding(cli)
    assert text.startswith("Taken together, the 5 judge versions are clearly worse on Cultural")
    assert "do not show that for j@v0 alone" in text
    assert "j@v1 is not clearly worse" in finding(cli, "--prompt", "v1")


def test_few_ratings_say_what_is_missing(cli):
    cli.load(study(blind_to_culture, prompts=12))
    text = finding(cli)
    assert text.startswith("No slice can be compared with the rest yet")
    assert "do not yet clearly separate any two" in text and "and there are none" in text
    assert "Only one model" in finding(cli, "--model", "a")


@pytest.mark.parametrize("is_fair", [True, False])
def test_the_finding_says_whether_models_are_ranked_as_people_do(cli, is_fair):
    def judged(_at, _bucket, score, _version):
        return score if is_fair else 6 - score

    cli.load(study(judged, lambda at, _: 1 + 2 * (at % 2) + at % 3))
    [_, by_model] = cli.report("correlations")
    assert (by_model["clear_pairs"], by_model["clear_same_order"]) == (1, is_fair)
    text = finding(cli)
    assert ("ranks the 2 models as people do" in text) == is_fair
    assert ("People put b ahead of a by 2.00 points, but the judge does not" in text) != is_fair


def test_the_judge_is_set_beside_a_second_person_on_the_same_generations(cli):
    rng, rows, triples = np.random.default_rng(0), [], []
    for at in range(120):
        raters, chance = 1 + at % 3, (0.1, 0.5)[at % 2]
        noise = rng.normal(0, [2, *[0.4] * raters])
        judge, *people = np.clip(np.round(rng.uniform(1, 5) + noise), 1, 5).astype(int).tolist()
        rows += [
            {"prompt_id": at, "model": "m", "judge": "j", "judge_prompt": "v", "judge_score": judge}
            | {"rater": f"r{who}", "human_score": score, "inclusion_probability": chance}
            for who, score in enumerate(people)
        ]
        pairs = list(permutations(people, 2))
        triples += [(judge, *pair, 1 / chance / len(pairs)) for pair in pairs]
    cli.load(rows)
    judge, one, other, weights = zip(*triples, strict=True)
    options = {"labels": range(1, 6), "weights": "quadratic", "sample_weight": weights}

    [row] = cli.report("ceiling")

    assert row["kappa_judge"] == pytest.approx(cohen_kappa_score(judge, one, **options))
    assert row["kappa_people"] == pytest.approx(cohen_kappa_score(other, one, **options))
    assert row["low"] < row["difference"] < row["high"] < 0
    assert (row["n_generations"], row["standing"]) == (80, "below")
    said = finding(cli)
    assert "agrees with people clearly less than they agree with each other" in said
    assert f"κ is {row['kappa_judge']:.2f} between the judge and a person" in said
    assert said.count("0 is chance") == 1


def test_charts_tell_a_wrong_judge_from_too_few_ratings_without_colour(cli):
    thin = {"prompt_id": "x", "model": "a", "bucket": "reasoning", "human_score": 1}
    cli.load(
        [*study(blind_to_culture), thin | {"judge": "j", "judge_prompt": "v1", "judge_score": 5}]
    )
    opened = vbench.open_study("s")

    fills, cells = opened.figure("agreement", by="bucket", chart="kappa_table").data
    texts = {value: text for (value, _), text in zip(cells.customdata, cells.text, strict=True)}
    assert "✕ 0.00</b> ▼" in texts["cultural"] and "✓" in texts["qa"]
    assert "too few" in texts["reasoning"] and not set("✓✕▼") & set(texts["reasoning"])
    assert len({fill for (fill,) in fills.z}) == 3

    dots = opened.figure("agreement", by="bucket")
    assert [shape.endswith("-open") for shape in dots.data[0].marker.symbol].count(True) == 1
    assert [label.y for label in dots.layout.annotations if "✕" in label.text] == [3]
