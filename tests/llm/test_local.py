"""A real model on this machine: SmolLM2-135M, from Hugging Face, through llama.cpp."""

import json
import os
import subprocess
import sys
import time

import pytest
from helpers import generate, query, skip_unless_ci, start
from rule_world import rated_rows

from vbench.llm.local import weights

SMOLLM2 = "local/HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTIONS = [{"prompt": "What is the capital of France?"}, {"prompt": "What is 12+30?"}]


@pytest.fixture(autouse=True)
def extra():
    if not weights.is_installed():
        skip_unless_ci("needs the local extra: make local")


@pytest.fixture(autouse=True)
def one_core():
    """llama.cpp's threads spin while they wait for each other, and other tests fill the cores."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    yield
    os.sched_setaffinity(0, cores)


def servers(parent):
    listed = subprocess.run(["ps", "-Ao", "pid,ppid,stat,args"], capture_output=True, text=True)
    rows = [line.split() for line in listed.stdout.splitlines() if "llm.local.server" in line]
    return {int(row[0]) for row in rows if parent in (None, int(row[1])) and row[2][0] != "Z"}


def test_generating_and_judging_need_nothing_else(cli, db, monkeypatch):
    cli.load(QUESTIONS)
    db.with_name("prices.toml").write_text('["local/*"]\nper_hour = 0.1')
    before = servers(None)

    cli.ok(*generate("--temperature", 0, "--max-tokens", 30, model=SMOLLM2))
    cli.ok("judge", "--study", "s", "--judge", SMOLLM2, "--prompt", "v1")

    capital, total = cli.report("generations")
    assert "Paris" in capital["output"] and "42" in total["output"]
    assert capital["returned_model"].startswith("HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0@")
    assert capital["cost_usd"] > 0 and capital["judge_score"] in range(1, 6)
    assert not any("127.0.0.1" in str(row) for row in query(db, "SELECT * FROM call"))
    assert servers(None) <= before


@pytest.mark.skipif(sys.platform == "win32", reason="lists processes with ps")
def test_a_gguf_path_works_and_its_server_dies_with_a_killed_run(cli, db):
    cli.load(QUESTIONS)
    path = weights.fetch(SMOLLM2, print).path
    process = start(*generate("--samples", 500, "--max-tokens", 5, model=f"local/{path}"))
    while not query(db, "SELECT id FROM generation"):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.2)
    [server] = servers(process.pid)
    process.kill()
    process.communicate()
    deadline = time.monotonic() + 60
    while server in servers(None):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_bad_local_models(cli, tmp_path):
    cli.load(QUESTIONS)
    (tmp_path / "text.gguf").write_text("not a model")
    assert "names no model" in cli.error(*generate(model="local/smol"))
    assert "There is no file" in cli.error(*generate(model=f"local/{tmp_path}/gone.gguf"))
    assert "cannot load text.gguf" in cli.error(*generate(model=f"local/{tmp_path}/text.gguf"))


def test_a_search_runs_on_a_local_model_and_goes_on_after_a_kill(cli, db, monkeypatch):
    # One core takes as long to read the usual eight cases as to give all the verdicts.
    monkeypatch.setattr("vbench.pipeline.improving.search.CASES_SHOWN", 2)
    monkeypatch.setattr("vbench.pipeline.improving.search._WRONG_SHOWN", 1)
    cli.load(rated_rows(40))
    search = "improve", "--study=s", f"--judge={SMOLLM2}", "--prompt=brief", "--save=new"
    search += (
        "--limit=10",
        "--rounds=1",
        "--writer-max-tokens=30",
        "--concurrency=1",
        "--format=json",
    )
    (text := db.with_name("brief.txt")).write_text("Is the answer good?")
    cli.ok("prompts", "save", "brief", text, "--reasoning-limit=20")

    def paid():
        return [key for (key,) in query(db, "SELECT key FROM call WHERE status = 'ok'")]

    process = start(*search)
    while len(paid()) < 4:
        assert process.poll() is None, process.communicate()
        time.sleep(0.1)
    process.kill()
    process.communicate()
    before = paid()

    said = cli.ok(*search)

    [row] = json.loads(said.out)
    assert row["n_pairs"] >= 10 and len(paid()) == len(set(paid())) > row["n_pairs"] + 10
    assert f"in {len(paid()) - len(before)} calls" in said.err
