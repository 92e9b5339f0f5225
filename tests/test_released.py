"""What each release stored and offered still opens and runs. See `released/make.py`."""

import fnmatch
import gzip
import json
import re
import runpy
import shutil
from pathlib import Path

import pytest
from helpers import CASES, ROOT, query
from released import make

RELEASED = ROOT / "tests" / "released"
RELEASES = sorted(path.parent.name for path in RELEASED.glob("*/offered.txt"))
# As a bundle's card says.
NOT_IN_A_BUNDLE, ROLES_IN_A_BUNDLE = ("glosses", "themes"), ("generator", "judge")


def of_releases(*names):
    return pytest.mark.parametrize("release", names, indirect=True)


@pytest.fixture(params=RELEASES)
def release(request, db, tmp_path, monkeypatch):
    shutil.copytree(RELEASED / request.param, tmp_path, dirs_exist_ok=True)
    db.write_bytes(gzip.decompress((tmp_path / "store.db.gz").read_bytes()))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BROWSER_PATH", "none")
    return json.loads(gzip.decompress(Path("reports.json.gz").read_bytes()))


def assert_whole(cli, reports, study, blanked=()):
    for name, rows in reports.items():
        now = cli.report(*name.split(), study=study)
        assert len(now) == len(rows) > 0, name
        for was, row in zip(rows, now, strict=True):
            kept = was.keys() - {"signature", *blanked}
            assert {key: row[key] for key in kept} == pytest.approx(
                {key: was[key] for key in kept}
            ), name


def test_its_store_opens_whole_with_its_key_and_cache(release, cli, server):
    assert_whole(cli, release, "pilot")
    assert "Added 0 prompts" in cli.ok("import", CASES / "google-form.csv", "--study", "pilot").out
    cli.ok("generate", "--study", "pilot", "--model", "openai/small")
    assert server.requests == []


def test_its_bundle_and_writeup_open(release, cli):
    cli.ok("import", "bundle", "--study", "copy")
    reports = {name: rows for name, rows in release.items() if name not in NOT_IN_A_BUNDLE}
    reports["spend"] = [row for row in reports["spend"] if row["role"] in ROLES_IN_A_BUNDLE]
    assert_whole(cli, reports, "copy", ("state", "age_band", "fluency", "primary_language"))
    flags = ("--items", "writeup.json", "--out", "again", "--no-bundle")
    said = cli.ok("export", "--study", "copy", *flags).out
    was, now = (json.loads(Path(at, "writeup.json").read_bytes()) for at in (".", "again"))
    tables = [one for one in was["files"] if re.fullmatch(r"(tables|examples)/.*\.tex", one)]
    assert f"1 figure and {len(tables)} table" in said
    for old, new in zip(was["items"], now["items"], strict=True):
        edits = old.keys() - {"signature", "options"}
        assert {key: new[key] for key in edits} == {key: old[key] for key in edits}


@of_releases(*RELEASES[1:])  # 0.1.0 recorded only reports
def test_what_no_report_shows_is_in_its_store_and_bundle(release, cli, monkeypatch):
    was = json.loads(Path("unreported.json").read_text("utf-8"))
    pins, now = was.pop("pins"), make.unreported("pilot")
    assert all(was.values()) and was.items() <= now.items()
    assert all(old.items() <= new.items() for old, new in zip(pins, now["pins"], strict=True))
    monkeypatch.setenv("VBENCH_DB", "other.db")  # which does not have the instructions yet
    cli.ok("import", "bundle", "--study", "copy")
    assert was.items() <= make.unreported("copy").items()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_program_written_against_it_runs(release):
    runpy.run_path("script.py")
    files = json.loads(Path("writeup.json").read_bytes())["files"]
    [figure] = fnmatch.filter(files, "figures/*.csv")
    assert Path("paper", figure).exists()
    assert set(Path("offered.txt").read_text().splitlines()) - make.offered() == set()


@of_releases("0.1.0")
def test_usage_that_cannot_be_true_becomes_unknown(release, cli, db):
    """0.1.0 stored it as it came, and a negative cost then broke the reports."""
    [(call,)] = query(db, "SELECT min(call_id) FROM generation")
    for table, column in (("call", "id"), ("generation", "call_id")):
        query(db, f"UPDATE {table} SET output_tokens = -9e6, cost_usd = -3 WHERE {column} = {call}")
    assert "unknown" in cli.ok("report", "spend", "--study", "pilot").out
    costs = [row["cost_usd"] for row in cli.report("generations", study="pilot")]
    assert costs.count(None) == 1 and min(filter(None, costs)) > 0


@of_releases("0.1.0")
def test_reports_say_that_its_checks_are_older_until_they_are_renewed(release, cli):
    def is_told(report):
        return "from older checks" in cli.ok("report", report, "--study", "pilot").err

    reports = ("leaderboard", "differences", "failures", "frontier", "items", "generations")
    assert list(filter(is_told, reports)) == list(reports)
    cli.ok("check", "--study", "pilot")
    assert list(filter(is_told, reports)) == []
