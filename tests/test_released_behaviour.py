"""Each release's requests, cache keys and reports stay as they were. See `released/behaviour.py`.

A recording is never edited. Where a number must change, `CHANGED` names its field and the reason.
"""

import gzip
import hashlib
import json
from collections import Counter
from dataclasses import replace
from fnmatch import fnmatch

import pytest
from helpers import ROOT
from released import behaviour

from vbench.store.results import verdicts

RECORDINGS = sorted((ROOT / "tests" / "released").glob("*-behaviour"))
_CORRECTED = ("corrected", "corrected_low", "corrected_high", "signature")
_BY_PEOPLE = ("human_score", "human_low", "human_high")
_SCORES = ("score", "low", "high", "accuracy", "accuracy_low", "accuracy_high")
_POLICIES = (
    "score", "score_low", "score_high", "quality_drop", "low", "high", "gain", "gain_low",
    "gain_high", "verdict", "models", "cost_per_1k", "cost_low", "cost_high", "saving",
    "saving_low", "saving_high", "monthly_bill", "monthly_bill_low", "monthly_bill_high",
)  # fmt: skip
# By release, the commands (as patterns) and rows whose fields may differ, each with its reason.
CHANGED = {}
CHANGED["0.1.0"] = [
    ("* biases*", {}, ["signature"], "It hashes slopes, whose last bits depend on the processor."),
    ("simulated leaderboard*", {}, _CORRECTED, "Thin cells are pooled, and all judges predict."),
    (
        "simulated leaderboard --score corrected",
        {},
        [*_SCORES, "cost_per_correct", "rank", "n"],
        "A model with under 10 rated prompts is pooled, and all judges predict for the others.",
    ),
    *(
        ("simulated leaderboard*", {"n_rated": few}, _BY_PEOPLE, "So few ratings are masked.")
        for few in (1, 2)
    ),
    *(
        ("* routing*", {"kind": kind}, _POLICIES, "The policy broke its limit, and now keeps it.")
        for kind in ("fitted", "mix")
    ),
    (
        "run routing",
        {},
        _POLICIES,
        "The baseline was a blend of the folds' best, and is one model.",
    ),
    ("* routing*", {}, ["signature"], "It hashes the router's labels as numbers, which is faster."),
]
CHANGED["0.2.0"] = [
    (command, {}, ["signature"], f"It hashes {what}, whose last bits depend on the processor.")
    for command, what in (
        ("* shifts*", "intervals"),
        ("* spoilt*", "intervals"),
        ("* elo --control length", "ratios of lengths"),
    )
]

pytestmark = pytest.mark.parametrize("folder", RECORDINGS, ids=lambda path: path.name)


def release_of(folder):
    return folder.name.removesuffix("-behaviour")


def scene_of(folder):
    return behaviour.SCENES[release_of(folder)]


def recorded(path):
    content = path.read_bytes()
    return json.loads(gzip.decompress(content) if path.suffix == ".gz" else content)


def released_keys(call):
    """Each key that a call can have, by its sample and by whether it is a second opinion."""
    request = call["request"]
    for ending in ([0], [1], [0, "again"]):
        parts = [request, call["endpoint"], *ending]
        text = json.dumps(parts, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
        yield hashlib.sha256(text.encode()).hexdigest()


def portless(calls):
    """Each request with what its key is a hash of, since the server's port is part of a key."""
    meanings = {
        key: (json.dumps(call["request"]), call["endpoint"].split("/")[3:], ending)
        for call in calls
        for ending, key in enumerate(released_keys(call))
    }
    # A retry has the key of its first request, and a request without a refused setting that of
    # the whole one, which is never stored.
    return Counter((json.dumps(call["request"]), str(meanings.get(call["key"]))) for call in calls)


def test_requests_and_their_keys_are_unchanged(folder, cli, server, db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in behaviour.environment(server).items():
        monkeypatch.setenv(name, value)
    if release_of(folder) == "0.1.0":
        # The one change that is allowed: a judge now sees the system prompt that the model had.
        contexts = verdicts.contexts
        monkeypatch.setattr(
            verdicts,
            "contexts",
            lambda *ids: {
                at: replace(one, system_prompt=None) for at, one in contexts(*ids).items()
            },
        )
    before = recorded(folder / "requests.json.gz")
    commands = [step["command"] for step in before]
    now = behaviour.sent_requests(scene_of(folder), cli.ok, server, db, commands)
    for was, step in zip(before, now, strict=True):
        assert step["bodies"] == was["bodies"] != [], step["command"]
        assert portless(step["calls"]) == portless(was["calls"]), step["command"]


def test_keys_at_the_providers_own_endpoints_are_unchanged(folder, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = recorded(folder / "keys.json")
    assert behaviour.planned_keys(scene_of(folder), cli.ok, before) == before


def test_every_report_is_unchanged(folder, cli, db):
    db.write_bytes(gzip.decompress((folder / "store.db.gz").read_bytes()))
    reports = recorded(folder / "reports.json.gz")
    assert len({command.split()[1] for command in reports}) >= 25
    for command, rows in reports.items():
        study, name, *flags = command.split()
        now = cli.report(name, *flags, study=study)
        assert len(now) == len(rows), command
        for was, row in zip(rows, now, strict=True):
            for one in (was, row):
                one["signature"] = one["signature"].rpartition("|vbench:")[0]
            kept = was.keys() - {
                field
                for pattern, where, fields, _ in CHANGED[release_of(folder)]
                if fnmatch(command, pattern) and where.items() <= was.items()
                for field in fields
            }
            assert {key: row[key] for key in kept} == pytest.approx(
                {key: was[key] for key in kept}
            ), command
