"""`vbench generate` and `vbench run`, through litellm, against a server on loopback."""

import json
import re
import subprocess
import sys
import time

import pytest
from helpers import ROOT, dump, generate, keyed, prompts, query, stored_bytes
from loopback import Loopback, asked, completion, error, verdict

from vbench.formats.own_files.study_file import read_study_file

pytestmark = pytest.mark.commands_on_both_stores

PRICED = "openai/gpt-4o-mini"


@pytest.fixture(autouse=True)
def echo(server):
    server.answer = lambda r: verdict() if "response_format" in r else f"jawab: {asked(r)}"


def test_a_generation_records_what_was_sent_and_returned(cli, server):
    cli.load(prompts(1))
    flags = ["--temperature", 0, "--max-tokens", 50, "--system-prompt", "Be brief."]

    cli.ok(*generate(*flags, model=PRICED))

    assert server.requests == [
        {
            "model": "gpt-4o-mini",
            "messages": [
                {"role": "system", "content": "Be brief."},
                {"role": "user", "content": "सवाल 0"},
            ],
            "temperature": 0,
            "max_tokens": 50,
        }
    ]
    [row] = cli.report("generations")
    assert row == row | {
        "model": PRICED,
        "temperature": 0,
        "max_tokens": 50,
        "system_prompt": "Be brief.",
        "sample": 0,
        "output": "jawab: सवाल 0",
        "finish_reason": "stop",
        "input_tokens": 100,
        "output_tokens": 20,
        "cost_estimated": False,
        "returned_model": "loopback-2026-01-01",
        "system_fingerprint": "fp_1",
    }
    assert row["cost_usd"] == pytest.approx(27e-6)


def test_only_what_is_missing_is_made_and_each_config_is_a_row(cli, server):
    cli.load(prompts(3))
    for flags, calls in (
        ([], 3),
        ([], 3),
        (["--samples", 2], 6),
        (["--temperature", "0,0.7", "--temperature", "0.0"], 12),
        (["--max-tokens", 9, "--model", "openai/n"], 18),
    ):
        cli.ok(*generate(*flags))
        assert len(server.requests) == calls
    assert {row["model"] for row in cli.report("leaderboard")} == {
        "openai/m (T=default, max 1024 tokens)",
        "openai/m (T=0, max 1024 tokens)",
        "openai/m (T=0.7, max 1024 tokens)",
        "openai/m (T=default, max 9 tokens)",
        "openai/n",
    }
    assert len(cli.report("leaderboard", "--by", "temperature")) == 5


def test_a_reused_call_keeps_its_cost_and_adds_no_spend(cli, server, monkeypatch):
    for study in ("s", "copy"):
        cli.load(prompts(2), study=study)
        cli.ok(*generate(model=PRICED, study=study))
    assert len(server.requests) == 2
    assert cli.report("leaderboard", study="copy")[0]["cost_per_1k"] == pytest.approx(0.027)
    assert cli.report("spend", study="copy") == []

    elsewhere = Loopback()
    monkeypatch.setenv("OPENAI_API_BASE", elsewhere.url)
    assert "another endpoint" in cli.ok(*generate("--samples", 2, model=PRICED)).err
    cli.load(prompts(2), study="third")
    cli.ok(*generate(model=PRICED, study="third"))
    elsewhere.close()
    assert len(elsewhere.requests) == 4


def test_empty_filtered_and_truncated_outputs_are_answers(cli, server):
    cli.load(prompts(5))
    replies = [
        completion(""),
        completion(None, "content_filter"),
        completion("half a", "length"),
        error(400, "The response was filtered", "content_filter"),
        completion(None),
    ]
    replies[4].body["choices"][0]["message"]["refusal"] = "I cannot help."
    server.answer = lambda request: replies[int(asked(request)[-1])]

    told = cli.ok(*generate()).err

    assert "1 of 5 outputs were cut off" in told and "2 of 5 outputs were blocked" in told
    assert len(server.requests) == 5
    assert [(row["output"], row["finish_reason"]) for row in cli.report("generations")] == [
        ("", "stop"),
        ("", "content_filter"),
        ("half a", "length"),
        ("", "content_filter"),
        ("I cannot help.", "stop"),
    ]


def test_latency_leaves_out_queueing_and_retries(cli, server):
    cli.load(prompts(3))

    def answer(request):
        if len(server.requests) == 1:
            return error(429, "Slow down", Retry_After=2)
        time.sleep(0.05)
        return "jawab"

    server.answer = answer
    cli.ok(*generate("--concurrency", 1))
    assert {50 <= row["latency_ms"] < 2000 for row in cli.report("generations")} == {True}


def test_a_failed_call_is_no_generation_and_the_next_run_retries_it(cli, server):
    cli.load(prompts(3))
    server.answer = lambda r: error(500, "Oops") if asked(r) == "सवाल 1" else "jawab"
    assert "failed on 1 generation (openai/m 1)" in cli.error(*generate())
    assert len(cli.report("generations")) == 2
    server.answer, before = lambda request: "jawab", len(server.requests)
    cli.ok(*generate())
    assert len(server.requests) == before + 1


def test_a_config_that_only_failed_is_no_model_of_the_study(cli, server):
    cli.load(prompts(1))
    cli.ok(*generate())
    server.answer = lambda request: error(400, "Too long")
    cli.error(*generate("--max-tokens", 10**6))
    assert [row["model"] for row in cli.report("leaderboard")] == ["openai/m"]
    assert [row["failed_calls"] for row in cli.report("spend")] == [0, 1]


def test_a_refused_temperature_is_never_stored_as_used(cli, server, db):
    cli.load(prompts(3))
    before = dump(db)
    server.answer = lambda request: error(400, "Unsupported value: 'temperature'")
    assert "does not take that temperature" in cli.error(*generate("--temperature", 0.2))
    assert dump(db) == before


def test_nothing_is_paid_for_until_every_model_can_run(cli, server):
    cli.load(prompts(1))
    assert "GEMINI_API_KEY is not set" in cli.error(*generate("--model", "gemini/gemini-2.5-flash"))
    assert "openai/m has no listed price" in cli.error(*generate("--model", PRICED, "--budget", 1))
    assert re.search(r"1 call, about \$0\.000", cli.ok(*generate("--dry-run", model=PRICED)).out)
    assert server.requests == []


def test_a_key_that_a_server_echoes_is_not_stored(cli, server, db):
    cli.load(prompts(2))
    replies = iter([error(500, "Bad sk-loopback-secret"), "Bearer sk-loopback-secret", "jawab"])
    server.answer = lambda request: next(replies)
    cli.ok(*generate())
    assert b"<OPENAI_API_KEY>" in stored_bytes(db)
    assert b"sk-loopback-secret" not in stored_bytes(db)


def test_generated_rows_can_be_exported_rated_and_imported_again(cli, server, tmp_path):
    cli.load(prompts(2))
    server.answer = lambda request: f"Call 98450 12345, {len(server.requests)}"
    cli.ok(*generate())
    cli.ok(*generate("--system-prompt", "Be brief."))
    exported = tmp_path / "out.csv"
    exported.write_text(
        cli.ok("report", "generations", "--study", "s", "--format", "csv").out, "utf-8"
    )

    for study in ("s", "elsewhere"):
        cli.ok("import", exported, "--study", study)
        assert len(cli.report("generations", study=study)) == 4
        assert len(cli.report("leaderboard", study=study)) == 2
    rating = {"prompt_id": "p000", "model": "openai/m", "human_score": 2}
    assert "system_prompt column" in cli.error("import", cli.file([rating]), "--study", "s")
    cli.load([rating | {"system_prompt": "Be brief."}])
    assert [r["system_prompt"] for r in cli.report("generations") if r["human_mean"]] == [
        "Be brief."
    ]


def test_withdrawal_and_redaction_reach_the_stored_requests(cli, server, db):
    cli.load(
        [
            {"participant": "a", "prompt": "Only zebras know"},
            {"participant": "a", "prompt": "The same words"},
            {"participant": "b", "prompt": "The same words"},
            {"participant": "b", "prompt": "About walruses today"},
        ]
    )
    cli.ok(*generate())
    cli.ok("judge", "--study", "s", "--judge", "openai/j", "--prompt", "v1")
    cli.ok("withdraw", "a", "--study", "s")
    cli.ok("redact", "walruses", "--study", "s")
    assert not re.search(b"zebras|walruses", stored_bytes(db))
    assert [row["output"] for row in cli.report("generations")] == [
        "jawab: The same words",
        "jawab: About <REDACTED> today",
    ]
    assert query(db, "PRAGMA foreign_key_check") == []


def test_drift_is_named_and_scored_on_each_side(cli, server):
    cli.load(prompts(4))
    assert "not a pinned snapshot" in cli.ok(*generate()).err
    assert cli.report("drift") == []
    server.answer = lambda request: completion("naya", system_fingerprint="fp_2")
    assert "fingerprint of openai/m changed" in cli.ok(*generate("--samples", 2)).err
    server.answer = lambda r: completion(verdict(2 if "naya" in asked(r) else 5))
    assert (
        "pinned"
        not in cli.ok(
            "judge", "--study", "s", "--judge", "openai/j-2026-01-01", "--prompt", "v1"
        ).err
    )

    sides = keyed(cli.report("drift"), "system_fingerprint")
    assert (sides["fp_1"]["score"], sides["fp_2"]["score"]) == (5, 2)
    assert (sides["fp_2"]["change"], sides["fp_2"]["n_shared"]) == (-3, 4)
    assert "changed within this study" in cli.ok("report", "leaderboard", "--study", "s").err


def test_a_judge_that_changes_is_named_too(cli, server):
    cli.load(prompts(2, model="m", output="jawab"))
    server.answer = lambda r: completion(verdict(), model=f"j-{len(server.requests)}")
    told = cli.ok(
        "judge", "--study", "s", "--judge", "openai/j", "--prompt", "v1", "--concurrency", 1
    ).err
    assert "the judge openai/j@v1 changed" in told
    assert [(r["role"], r["returned_model"]) for r in cli.report("drift")] == [
        ("judge", "j-1"),
        ("judge", "j-2"),
    ]


STUDY = """
study = "s"
prompts = "rows.csv"
samples = 2
temperature = 0.5
budget = 1

[[models]]
name = "openai/a"
[[models]]
name = "openai/b"
temperature = [0, 1]

[[judges]]
name = "openai/j"
prompt = "mine"
[[judges]]
name = "rules"

[judge_prompts]
mine = "Score from 1 to 5."

[prices."openai/*"]
input_per_million = 1
output_per_million = 10
"""


def test_a_study_file_goes_from_prompts_to_verdicts(cli, server, tmp_path):
    cli.file(prompts(2))
    (file := tmp_path / "study.toml").write_text(STUDY, "utf-8-sig")
    server.answer = lambda r: verdict() if "response_format" in r else json.dumps(r)

    estimate = cli.ok("run", file, "--dry-run").out
    assert "12 calls, about $" in estimate and "openai/j@mine: about $" in estimate
    assert server.requests == []
    for _ in range(2):
        cli.ok("run", file)
        assert len(server.requests) == 24

    board = cli.report("leaderboard")
    assert {row["model"] for row in board} == {"openai/a", "openai/b (T=0)", "openai/b (T=1)"}
    assert {(row["judge_prompt"], row["n_scored"]) for row in board} == {("mine", 4)}
    assert sum(row["spend_usd"] for row in cli.report("spend")) == pytest.approx(24 * 300e-6)
    assert cli.report("leaderboard", "--judge", "rules")[0]["n_scored"] == 4


def test_one_budget_covers_a_whole_study_file(cli, server, tmp_path):
    cli.file(prompts(20))
    (file := tmp_path / "study.toml").write_text(STUDY)
    assert "budget of $0.05" in cli.error("run", file, "--budget", 0.05)
    spent = keyed(cli.report("spend"), "model")
    assert spent["openai/j@mine"]["calls"] > 0
    assert sum(row["spend_usd"] for row in spent.values()) <= 0.05


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("samples", "sample", "sample is not a setting. Did you mean samples?"),
        ("samples = 2", 'samples = "2"', "samples is '2'"),
        ('name = "rules"', 'name = "rules"\nbudget = 3', "judges #2 budget is in the wrong place"),
        ('study = "s"', "", "study is missing"),
        ('"s"', "“s”", "not valid TOML"),
        ("input_per_million = 1", "", "not one whole price"),
        ("rows.csv", "gone.csv", "gone.csv"),
        ('prompt = "mine"', 'prompt = "v9"', "no instructions version 'v9'"),
        ('"openai/j"', '"anthropic/j"', "ANTHROPIC_API_KEY is not set"),
    ],
)
def test_a_bad_study_file_pays_for_nothing(cli, server, tmp_path, old, new, cause):
    cli.file(prompts(1))
    (file := tmp_path / "study.toml").write_text(STUDY.replace(old, new), "utf-8")
    assert cause in cli.error("run", file)
    assert server.requests == []


def test_the_example_study_file_is_valid():
    file = read_study_file((ROOT / "data/study.toml").read_bytes(), "study.toml")
    assert [model.temperature for model in file.models] == [None, [0, 0.7], None]


@pytest.mark.parametrize("command", [["--help"], ["report", "leaderboard", "--study", "s"]])
@pytest.mark.sqlite_only
def test_help_and_reports_import_neither_litellm_nor_streamlit(cli, command):
    cli.load(prompts(1, model="gpt-4o-mini", judge_score=3, input_tokens=5, output_tokens=5))
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "vbench", *command],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.split("|")[-1].strip().split(".")[0] for line in ran.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"litellm", "streamlit"}
