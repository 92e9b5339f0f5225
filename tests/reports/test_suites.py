"""Studies of fixed-answer questions, from import to reports."""

import re
import shutil

import pytest
from helpers import ROOT, generate, keyed, query, stored_bytes
from page_steps import run_page, text_of
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint

from vbench.analysis.data import load_study
from vbench.pipeline.checking import overrule
from vbench.pipeline.samples import add_sample_studies
from vbench.store.database import Store


@pytest.fixture
def pakistan(cli):
    cli.ok("import", "suite:pakistan", "--study", "s")


def sums(count, model, right, **more):
    return [
        {
            "prompt_id": f"q{i:02}",
            "prompt": f"Twice {i + 50}?",
            "answer": 2 * i + 100,
            "model": model,
        }
        | {"output": 2 * i + 100 + (i >= right), **more}
        for i in range(count)
    ]


def test_imported_outputs_are_checked_at_once(cli, pakistan):
    replies = {
        "pk-01": "۳,۵۰,۰۰,۰۰۰",
        "pk-11": "8 AM",
        "pk-13-native": "Peshawar or Swat",
        "pk-25": "",
    }
    cli.load([{"prompt_id": at, "model": "m", "output": text} for at, text in replies.items()])
    rows = cli.report("generations")
    assert [row["check"] for row in rows] == ["correct", "incorrect", "ambiguous", "no_answer"]
    assert [row["bucket"] for row in rows] == ["lakh_crore", "time", "geography", "urdu"]
    assert cli.report("leaderboard")[0]["accuracy"] == 0.25
    assert {r["failure_mode"]: r["failures"] for r in cli.report("failures")} == {
        "incorrect": 1,
        "ambiguous": 1,
        "no_answer": 1,
    }


def test_a_suite_imports_once_and_another_seed_draws_fresh_items(cli, pakistan):
    first = len(cli.report("prompts"))
    cli.ok("import", "suite:pakistan", "--study", "s")
    assert len(cli.report("prompts")) == first == 250
    cli.ok("import", "suite:pakistan", "--study", "s", "--seed", 7)
    assert len(cli.report("prompts")) == 250 + 2 * 72
    assert "model-written" in cli.ok("report", "leaderboard", "--study", "s").out
    assert "suite:india" in cli.error("import", "suite:nepal", "--study", "s")


def test_generated_outputs_are_checked_and_every_model_gets_the_instruction(cli, pakistan, server):
    server.answer = lambda request: "20:00"
    cli.ok(*generate("--bucket", "time", "--band", "native"))
    told = {"Give only the final answer" in r["messages"][0]["content"] for r in server.requests}
    assert told == {True}
    assert [r["prompt_id"] for r in cli.report("generations") if r["check"] == "correct"] == [
        "pk-11-native"
    ]


def test_a_check_sees_the_output_before_it_is_scrubbed(cli, db):
    cli.load(
        [
            {
                "prompt": "Which code?",
                "answer": "9845012345",
                "model": "m",
                "output": "Call 98450-12345",
            }
        ]
    )
    cli.load(
        [
            {
                "prompt": "Where?",
                "pattern": r"@example\.org",
                "model": "m",
                "output": "zebra@example.org",
            }
        ]
    )
    assert cli.report("generations")[1]["check"] == "correct"
    assert b"zebra" not in stored_bytes(db)


def test_checks_are_versioned_and_an_override_outlives_them(cli, db, monkeypatch, tmp_path):
    cli.load(sums(3, "m", right=2))
    data = load_study(Store(), "s")
    overrule(data.store, data.study, int(data.generations.index[2]), "correct", "Close enough")
    monkeypatch.setattr("vbench.checks.answers.VERSION", 99)
    assert "3 results are from older checks" in cli.ok("report", "leaderboard", "--study", "s").err

    assert "3 results up to date" in cli.ok("check", "--study", "s").err

    assert query(db, "SELECT count(*) FROM answer_check") == [(7,)]
    row = cli.report("generations")[2]
    assert (row["check"], row["check_override"], row["check_reason"]) == (
        "correct",
        "correct",
        "Close enough",
    )
    assert "check,v99" in row["signature"]
    (out := tmp_path / "out.csv").write_text(
        cli.ok("report", "generations", "--study", "s", "--format", "csv").out
    )
    cli.ok("import", out, "--study", "t")
    assert cli.report("leaderboard", study="t")[0]["accuracy"] == 1


def test_an_exported_suite_gives_the_same_numbers_elsewhere(cli, pakistan, tmp_path):
    keys = query(Store().location, "SELECT key, answer FROM prompt WHERE key LIKE 'pk-tax%'")
    cli.load(
        [{"prompt_id": at, "model": "m", "output": answer * ("raise" in at)} for at, answer in keys]
    )
    (out := tmp_path / "out.csv").write_text(
        cli.ok("report", "generations", "--study", "s", "--format", "csv").out, "utf-8"
    )
    cli.ok("import", out, "--study", "t")
    assert cli.report("leaderboard", study="t") == cli.report("leaderboard")


def test_a_check_outranks_the_judge_for_accuracy_alone(cli):
    cli.load(sums(4, "m", right=1, judge="j", judge_score=5, cost_usd=0.5))
    [row] = cli.report("leaderboard")
    assert (row["score"], row["accuracy"], row["cost_per_correct"]) == (5, 0.25, 2)
    cli.load(
        [row | {"human_score": 5} for row in sums(20, "m", right=1, cost_usd=0.5)[:3]]
        + sums(20, "m", right=1)
    )
    assert cli.report("frontier")[0]["score_source"] == "check"
    for source in ("judge", "human", "corrected"):
        assert cli.report("leaderboard", "--score", source)[0]["accuracy"] == pytest.approx(0.05)


def test_intervals_stay_honest_and_a_small_suite_says_so(cli):
    for sample in range(4):
        cli.load(sums(25, "a", right=25, sample=sample) + sums(25, "b", right=21, sample=sample))
    board = keyed(cli.report("leaderboard"), "model")
    assert board["a"]["accuracy_low"] == pytest.approx(
        proportion_confint(25, 25, method="wilson")[0]
    )
    told = cli.ok("report", "leaderboard", "--study", "s").err
    assert "too easy for a:" in told
    assert re.search(r"25 items cannot separate a from b\. .* about \d0 would", told)
    [gap] = cli.report("differences")
    assert gap["p_value"] == pytest.approx(mcnemar([[21, 4], [0, 0]]).pvalue)
    assert gap["low"] < 0


def test_forms_of_one_question_count_once_and_their_drop_is_paired(cli, pakistan):
    core = [row["prompt_id"] for row in cli.report("prompts") if row["prompt_id"][3].isdigit()]
    answers = dict(query(Store().location, "SELECT key, answer FROM prompt"))

    def reply(at, model, sample):
        fails = model == "b" and (at.endswith("native") or (at == "pk-01" and sample))
        return (
            "no"
            if fails
            else ", ".join(p.split("|")[0].strip(' "') for p in answers[at].split(";"))
        )

    cli.load(
        [
            {"prompt_id": at, "model": model, "sample": sample, "output": reply(at, model, sample)}
            for at in core
            for model in "ab"
            for sample in range(2)
        ]
    )
    top = cli.report("leaderboard")[0]
    assert (top["n"], top["accuracy_low"]) == (
        100,
        pytest.approx(proportion_confint(25, 25, method="wilson")[0]),
    )
    drops = keyed(cli.report("forms"), "model", "question_form")
    assert drops["b", "native"]["drop"] == pytest.approx(0.98)
    assert [drops["a", "mixed"][field] for field in ("drop", "drop_high")] == pytest.approx(
        [0, 3 / 25]
    )
    habits = keyed(cli.report("consistency"), "model")["b"]
    assert [habits[name] for name in ("always", "sometimes", "never")] == pytest.approx(
        [0.74, 0.01, 0.25]
    )
    forms, repeats = (text_of(run_page("suites", tab=tab)) for tab in ("forms", "repeats"))
    assert "b loses most, in the native script form" in forms
    assert "b is right only some of the time on 1.0% of 100 prompts" in repeats


def test_the_suite_check_finds_items_that_cannot_work(cli):
    cli.load(
        [
            {"prompt_id": "fine", "prompt": "Capital of Sindh?", "answer": "Karachi"},
            {
                "prompt_id": "leaks",
                "prompt": "Karachi is the capital. Name it.",
                "answer": "Karachi",
            },
            {
                "prompt_id": "upper",
                "prompt": "Capital of Sindh.",
                "answer": "Karachi",
                "pattern": "Karachi",
            },
        ]
    )
    assert cli("check", "--study", "s").code == 1
    assert {row["prompt_id"]: row["problem"][:12] for row in cli.report("suite")} == {
        "leaks": "Its question",
        "upper": "Its own answ",
    }
    assert "not a valid regex" in cli.error(
        "import", cli.file([{"prompt": "q", "pattern": "("}]), "--study", "s"
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("", "", None),
        ("draw(", "open(", "cannot be computed"),
        ('among = "', 'among = "no', "is not among the groups"),
        ("category =", "kind =", "category is wrong"),
        ('id = "in-02"', 'id = "in-01"', "used twice"),
    ],
)
def test_a_suite_of_ones_own_is_a_folder_of_data(cli, tmp_path, old, new, cause):
    folder = shutil.copytree(ROOT / "data" / "suites" / "india", tmp_path / "mine")
    for path in folder.iterdir():
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    if cause:
        assert cause in cli.error("import", folder, "--study", "s")
    else:
        cli.ok("import", folder, "--study", "s")
        assert len({row["state"] for row in cli.report("prompts")}) == 14


def test_dosa_in_its_layout(cli, tmp_path):
    (folder := tmp_path / "DOSA" / "data" / "tamil_nadu").mkdir(parents=True)
    (folder / "original_artifacts.csv").write_text(
        'clues,artifact\n"Steamed\n Round ", idli/iddli \n', "utf-8-sig"
    )
    cli.ok("import", tmp_path / "DOSA", "--study", "s")
    [prompt] = cli.report("prompts")
    assert (prompt["state"], "Steamed\nRound" in prompt["prompt"]) == ("Tamil Nadu", True)
    cli.load([{"prompt_id": prompt["prompt_id"], "model": "m", "output": "It is Iddli."}])
    assert cli.report("generations")[0]["check"] == "correct"


def test_the_guide_to_writing_a_suite_works(cli, tmp_path):
    blocks = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/checks.md").read_text("utf-8"), re.S)
    (folder := tmp_path / "mine").mkdir()
    (folder / "suite.toml").write_text("".join(blocks), "utf-8")
    assert "5 prompts" in cli.ok("import", folder, "--study", "s").out
    cli.ok("check", "--study", "s")


def test_an_empty_store_gets_the_recorded_study_as_its_file_describes_it(cli):
    add_sample_studies(Store())
    board = cli.report("leaderboard", study="pakistan-smollm2")
    assert [(row["n"], row["n_scored"], row["simulated"]) for row in board] == [
        (100, 300, False)
    ] * 3
    assert (
        "0 generations to make"
        in cli.ok("run", ROOT / "data/recorded/study.toml", "--dry-run").out[:22]
    )
