"""Follows docs/extending.md in a copy of the package, as a contributor would."""

import json
import os
import re
import shutil

import processes
import pytest
from helpers import ROOT, write_csv

GUIDE = (ROOT / "docs" / "extending.md").read_text("utf-8")
# A block of code, and the last file that the text before it names.
STEP = re.compile(r"`(vbench/[\w/]+\.py)`[^`]*?```(python|diff)\n(.*?)```", re.S)
USE_THE_COPY = """
import os, sys
sys.path.insert(0, os.getcwd())
for name in [name for name in sys.modules if name.partition(".")[0] == "vbench"]:
    del sys.modules[name]
"""


@pytest.fixture
def vbench(tmp_path):
    """Runs a command of the package as the guide leaves it."""
    shutil.copytree(ROOT / "vbench", tmp_path / "vbench")
    (tmp_path / "data").symlink_to(ROOT / "data")
    steps = STEP.findall(GUIDE)
    assert [kind for _, kind, _ in steps] == ["python", "diff"] * 2
    for name, kind, code in steps:
        path = tmp_path / name
        if kind == "diff":
            above, added = (line[1:] for line in code.splitlines(keepends=True))
            assert path.read_text("utf-8").count(above) == 1
            code = path.read_text("utf-8").replace(above, above + added)
        path.write_text(code, "utf-8")

    def run(*args):
        no_images = os.environ | {"BROWSER_PATH": str(tmp_path / "none")}
        done = processes.run(
            [*args, "--study", "s"], cwd=tmp_path, env=no_images, first=USE_THE_COPY
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_a_new_report_is_printed_pinned_and_exported(vbench, cli, tmp_path):
    rows = [
        {"prompt_id": f"p{at}", "model": model, "output": "haan", "finish_reason": reason}
        for at in range(8)
        for model, reason in (("brief", "stop"), ("wordy", "length" if at < 2 else "stop"))
    ]
    cli.ok("import", write_csv(tmp_path / "rows.csv", rows), "--study", "s")

    assert "cutoff" in vbench("report", "--help")
    printed = vbench("report", "cutoff", "--pin", "chart")
    assert "Cut off" in printed and re.search(r"wordy +8 +25\.0% \[", printed)
    vbench("export", "--out", "out", "--no-bundle")

    caption = (tmp_path / "out" / "figures" / "cutoff.caption.txt").read_text("utf-8")
    assert caption.startswith("Outputs cut off at the token limit. n = 8 prompts each.")
    assert "metric:cutoff|" in caption
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "wordy is cut off most often, in 25% of its outputs." in page


def test_a_new_format_is_imported_and_scrubbed(vbench, cli, tmp_path):
    [example] = re.findall(r"```json\n(.*?)```", GUIDE, re.S)
    assert json.loads(example)
    (tmp_path / "replies.json").write_text(example, "utf-8")

    vbench("import", "replies.json")

    [row] = cli.report("prompts")
    assert row["prompt"] == "mera number <PHONE> hai, sim kaise badlu?"
    assert row["state"] == "Tamil Nadu" and row["participant"]
