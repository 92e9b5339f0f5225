import json
from random import Random

import pytest

import vbench
from vbench.analysis.data import load_study
from vbench.reports.findings.table import detail_of
from vbench.reports.options import Query
from vbench.reports.registry import run_report
from vbench.reports.rendering import as_item, render
from vbench.store import pins
from vbench.store.database import Store

STATES, BUCKETS = ("Kerala", "Punjab", "Goa"), ("math", "qa", "cultural")


def table(score=lambda row: 0, human=None, prompts=270, models=("a", "b", "c"), **more):
    """Scores of 2 to 4, each moved by `score`. Before that, all slices have the same mean."""
    rng, rows, decks = Random(0), [], {}
    for at in range(prompts):
        labels = {"prompt_id": at, "state": STATES[at % 3], "bucket": BUCKETS[at // 3 % 3]}
        for model in models:
            row = labels | {"model": model, "judge": "j", "judge_prompt": "v"}
            row |= {name: of(row) for name, of in more.items()}
            deck = decks.setdefault((model, at % 9), [])
            deck += [] if deck else rng.sample([2, 3, 3, 3, 4] * 6, 30)
            fair = deck.pop()
            row["judge_score"] = fair + score(row)
            rows.append(row | ({"human_score": fair + human(row)} if human else {}))
    return rows


def weak_in_kerala_math(row):
    return -((row["model"], row["state"], row["bucket"]) == ("b", "Kerala", "math"))


def keys(rows):
    return [(row["kind"], row["model"], row["where"]) for row in rows]


@pytest.mark.commands_on_both_stores
def test_a_weak_model_and_a_hard_slice_are_told_apart_strongest_first(cli):
    cli.load(table(lambda row: weak_in_kerala_math(row) - (row["bucket"] == "cultural")))

    hard, weak = cli.report("findings")

    assert keys([hard, weak]) == [
        ("hard_slice", None, "bucket=cultural"),
        ("weak_model", "b", "state=Kerala;bucket=math"),
    ]
    assert (hard["n"], weak["n"]) == (90, 30)
    assert hard["p_adjusted"] < weak["p_adjusted"] < 0.001
    assert all(row["low"] < -1 < row["high"] < 0 for row in (hard, weak))
    board = cli.report("leaderboard", "--model", "b", "--state", "Kerala", "--bucket", "math")
    assert weak["inside"] == pytest.approx(board[0]["score"])
    said = cli.ok("report", "findings", "--study", "s").err
    assert "points lower than expected on Math prompts from Kerala (95% interval" in said
    assert "Cultural prompts are hard" in said
    assert "needs 10 judged and rated prompts" in said


def test_with_no_finding_it_says_what_could_have_been_seen(cli):
    cli.load(table(lambda row: int(row["model"] == "a")))
    printed = cli.ok("report", "findings", "--study", "s", "--format", "json")
    assert json.loads(printed.out) == []
    assert "The search of 15 slices found no model clearly worse than expected" in printed.err
    assert "of 30 prompts, a loss of 0.6" in printed.err


def test_a_filter_on_models_still_compares_them_with_the_others(cli):
    cli.load(table(weak_in_kerala_math))
    [whole], [kept] = cli.report("findings"), cli.report("findings", "--model", "b")
    assert kept["effect"] == whole["effect"]
    assert cli.report("findings", "--model", "a") == []
    inside = cli.ok(
        "report", "findings", "--study=s", "--state=Kerala", "--bucket=qa", "--bucket=cultural"
    )
    assert "Within these filters, the search of 2 narrower slices found no model" in inside.err
    assert keys(cli.report("findings", "--state", "Kerala")) == [("weak_model", "b", "bucket=math")]


@pytest.mark.filterwarnings("ignore:Not enough ratings")
@pytest.mark.parametrize("of", ["prompt", "generation"])
def test_the_users_fields_are_searched(cli, of):
    rng = Random(1)
    apps = ("web", "{sms}", "voice")
    app = {
        "prompt": lambda row: apps[row["prompt_id"] // 9 % 3],
        "generation": lambda _: rng.choice(apps),
    }
    rows = table(lambda row: -((row["model"], row["app"]) == ("c", "{sms}")), app=app[of])
    cli.load(rows, "--column", "app=slice")
    [found] = cli.report("findings")
    assert keys([found]) == [("weak_model", "c", "app={sms}")]
    assert "prompts where app is {sms}" in found["finding"]
    assert (
        "c on prompts where app is {sms}"
        in vbench.open_study("s").figure("findings").layout.title.text
    )


def test_a_field_that_describes_the_models_is_a_filter_on_them_and_no_slice(cli):
    rows = table(weak_in_kerala_math, size=lambda row: "small" if row["model"] == "b" else "large")
    cli.load(rows, "--column", "size=slice")
    for flags in ((), ("--where", "size=small")):
        found = cli.report("findings", *flags)
        assert keys(found) == [("weak_model", "b", "state=Kerala;bucket=math")]


def test_a_field_that_differs_between_samples_is_searched(cli):
    def score(row):
        return -((row["model"], row["style"]) == ("a", "terse")) + (row["style"] == "long")

    styles = enumerate(("terse", "long", "plain"))
    rows = [r for at, one in styles for r in table(score, sample=lambda _: at, style=lambda _: one)]  # noqa: B023
    rng = Random(2)
    cli.load(
        [row | {"judge_score": max(1, row["judge_score"] - (rng.random() < 0.3))} for row in rows],
        "--column",
        "style=slice",
    )
    weak = [row for row in cli.report("findings") if row["kind"] == "weak_model"]
    assert keys(weak) == [("weak_model", "a", "style=terse")]
    assert weak[0]["n"] == 270


def test_the_judges_errors_are_found_with_their_direction(cli):
    rng = Random(3)
    rows = table(
        lambda row: int((row["model"], row["bucket"]) == ("a", "qa")),
        lambda _: rng.choice((-1, 0, 0, 0, 0, 1)),
    )
    cli.load(rows)

    [found] = cli.report("findings")

    assert keys([found]) == [("judge_error", "a", "bucket=qa;model=a")]
    assert found["low"] < 2 / 3 < found["high"]
    assert found["bias"] == pytest.approx(1, abs=0.2)
    assert "on a's answers to QA prompts, mostly too lenient" in found["finding"]
    assert found["score_source"] == "human"  # since people rated it all


def test_models_that_share_no_prompts_make_no_slice_look_hard(cli):
    rows = table(lambda row: -(row["model"] == "b"), models=("a", "b"))
    cli.load([row for row in rows if (row["model"] == "b") == (row["state"] == "Goa")])
    printed = cli.ok("report", "findings", "--study", "s", "--format", "json")
    assert json.loads(printed.out) == []
    assert "needs two models with scores on the same 10 prompts" in printed.err


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        (table(prompts=5), "needs 10 scored prompts"),
        ([*table()[:-1], table()[-1] | {"judge_score": ""}], "has scored 809 of 810"),
        (table(models=("a",)), "needs two models"),
        ([row | {"judge_score": 5} for row in table()], "Every prompt has the same mean score"),
        ([row | {"judge_score": ""} for row in table()], "Nothing here has a score"),
    ],
)
def test_it_says_what_the_study_lacks(cli, rows, said):
    cli.load(rows)
    assert said in cli.ok("report", "findings", "--study", "s").err


def test_tags_are_not_searched_and_a_filter_by_one_is_refused(cli):
    rows = table()
    cli.load(rows)
    study = vbench.open_study("s")
    for row in [row for row in rows if row["judge_score"] == 2][:25]:
        study.tag("bad", prompt_id=str(row["prompt_id"]), model=row["model"])
    assert cli.report("findings") == []
    assert "fair sample" in cli.error("report", "findings", "--study", "s", "--where", "tag=bad")


def test_a_redaction_reaches_a_pinned_finding_and_it_still_holds(cli, db):
    rows = table(
        lambda row: -((row["model"], row["app"]) == ("c", "quokka")),
        app=lambda row: ("web", "quokka", "voice")[row["prompt_id"] // 9 % 3],
    )
    cli.load(rows, "--column", "app=slice")
    data = load_study(Store(db), "s")
    report = run_report(data, "findings", Query())
    item = as_item(report, "finding", **detail_of(report.records[0]))
    pins.pin(data.store, data.study.id, item)

    cli.ok("redact", "quokka", "--study", "s")

    [kept] = pins.pinned(data.store, data.study.id)
    assert "quokka" in item.title and "quokka" not in kept.model_dump_json()
    assert render(load_study(data.store, "s"), kept).report.records[0]["model"] == "c"


def test_one_pinned_finding_is_exported_alone_until_it_no_longer_holds(cli, tmp_path):
    cli.load(table(lambda row: weak_in_kerala_math(row) - (row["bucket"] == "cultural")))
    weak = {"kind": "weak_model", "model": "b", "where": "state=Kerala;bucket=math"}
    items = [{"report": "findings", "detail": one} for one in (weak, weak | {"model": "a"})]
    cli.ok("report", "findings", "--study", "s", "--pin", "table")
    cli.ok("export", "--study", "s", "--out", tmp_path / "first", "--no-bundle")
    file = tmp_path / "first" / "writeup.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"items": items}))

    said = cli.ok(
        "export", "--study", "s", "--out", tmp_path / "out", "--no-bundle", "--items", file
    )

    page = (tmp_path / "out" / "report.html").read_text()
    assert "Math prompts from Kerala" in page
    assert "Cultural prompts" not in page
    assert "nothing to show" in said.err
