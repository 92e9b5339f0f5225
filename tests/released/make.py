"""Keep what this version stores and offers, for every later version to open and run.

Its people, models and ratings are made up.

Usage: python tests/released/make.py

Run it once for a release, add a `script.py` that uses the release as a program would, and never
change that folder again.
"""

import gzip
import inspect
import json
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from unittest import mock

import typer

import vbench
from vbench.analysis.data import load_study
from vbench.cli import app
from vbench.pipeline import annotating
from vbench.pipeline.export import editing
from vbench.pipeline.judging import library
from vbench.store import pins, saved_views
from vbench.store.database import Store

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))

from loopback import Loopback  # noqa: E402
from released import made_up  # noqa: E402

REPORTS = (
    "generations", "prompts", "ratings", "sample", "judging", "spend", "leaderboard --by app",
    "generations --criterion fluency --prompt own", "ratings --criterion fluency",
    "failures --prompt own", "battles", "elo --score corrected", "annotations", "spoilt",
    "themes", "glosses",
)  # fmt: skip
STUDY = ["--study", "pilot"]
JUDGE = ["judge", *STUDY, "--judge", "openai/judge"]


def _members(path, value):
    """Yield a name with its arguments, its own and inherited members, and what hangs off those."""
    yield path
    if isinstance(value, property):
        value = inspect.signature(value.fget).return_annotation
    if inspect.isroutine(value):
        yield from (f"{path}({one})" for one in inspect.signature(value).parameters)
    elif inspect.isclass(value):
        ours = [one for one in value.__mro__ if one.__module__.startswith("vbench.")]
        for name in {name for one in ours for name in (*vars(one), *inspect.get_annotations(one))}:
            if not name.startswith("_"):
                yield from _members(f"{path}.{name}", getattr(value, name, None))


def offered():
    """Every name, argument, flag and route that a program may rely on."""
    found = {f"page {path.stem}" for path in (HERE.parent.parent / "pages").glob("*.py")}

    def commands(command, name):
        for option in command.params:
            found.update(f"{name} {flag}" for flag in (*option.opts, *option.secondary_opts))
        for word, inner in getattr(command, "commands", {}).items():
            found.add(f"{name} {word}")
            commands(inner, f"{name} {word}")

    commands(typer.main.get_command(app), "vbench")
    for name in vbench.__all__:
        found.update(_members(name, getattr(vbench, name)))
    return found


def unreported(study):
    """What a study holds that no report's rows show."""
    data = load_study(Store(), study)
    settings, display = data.study.settings, data.display
    with data.store.reading() as connection:
        views = saved_views.saved(connection, data.study.id)
    instructions = library.all_prompts(data.store)["own"]
    return {
        "task": settings.task,
        "criteria": [
            [one.name, str(one.scale), one.description, [list(pair) for pair in one.anchors]]
            for one in settings.criteria
        ],
        "failure_modes": {one.name: one.description for one in settings.failure_modes},
        "display": [
            [display.model(name), display.style("model", name).colour]
            for name in display.ordered("model", data.cells.models)
        ],
        "views": [asdict(view) for view in views.values()],
        "instructions": [instructions.text, instructions.hash, instructions.example_count],
        "pins": [item.model_dump(mode="json") for item in pins.pinned(data.store, data.study.id)],
    }


def run(*words):
    with tempfile.TemporaryFile("w+", encoding="utf-8") as out, mock.patch("sys.stdout", out):
        assert not app(list(map(str, words)), standalone_mode=False), words
        out.seek(0)
        return out.read()


def save(path, content):
    text = json.dumps(content, ensure_ascii=False, indent=1).encode() + b"\n"
    path.write_bytes(gzip.compress(text, mtime=0) if path.suffix == ".gz" else text)


def save_store(folder):
    with closing(sqlite3.connect("store.db")) as store:
        store.execute("VACUUM INTO 'whole.db'")
    (folder / "store.db.gz").write_bytes(gzip.compress(Path("whole.db").read_bytes(), mtime=0))


def _collect():
    Path("prices.toml").write_text(made_up.PRICES)
    Path("keyed.csv").write_text("prompt_id,prompt,answer\nk1,ek lakh me kitne zero hote hain?,5\n")
    run("import", HERE.parent / "cases" / "google-form.csv", "keyed.csv", *STUDY)
    run("redact", "Sholay", *STUDY)
    run("set", *STUDY, *made_up.DECLARED)
    made_up.import_rows(run, made_up.prompts(12), "pilot")
    run("generate", *STUDY, "--model", "openai/small")
    run("generate", *STUDY, "--model", "openai/large", "--param", "top_p=0.9")


def _judge_and_rate():
    for version in ("v1", "v2"):
        run(*JUDGE, "--prompt", version)
    run(*JUDGE, "--prompt", "v1", "--spoilt", "--where", "app=sms")
    run(*JUDGE, "--pairwise", "--limit", 20)
    run(
        "sample",
        *STUDY,
        "--ratings",
        40,
        "--twice",
        0,
        "--criterion=overall",
        "--criterion=fluency",
    )
    made_up.rate_offline(run, "pilot", "R1")
    run("sample", *STUDY, "--compare", "openai/judge@v1", "openai/judge@v2", "--ratings", 8)
    run("sample", *STUDY, "--pairwise", "--ratings", 16, "--twice", 0)
    made_up.rate_offline(run, "pilot", "R2")
    Path("own.txt").write_text(made_up.PLACED)
    run("prompts", "save", "own", "own.txt", *STUDY, "--examples", 2, "--note", "For the shop")
    run(*JUDGE, "--prompt", "own", "--where", "app=sms", "--where", "app=web")


def _read_and_write_up():
    case = [*STUDY, "--prompt-id", "q3", "--model", "openai/small"]
    for words in (("add", "stiff"), ("star",), ("note", "Bahut formal hai"), ("score", 2)):
        run("tags", *words, *case)
    run(
        "gloss",
        *STUDY,
        "--translator",
        "openai/helper",
        "--of=prompt",
        "--of=output",
        "--prompt-id=q3",
    )
    run("themes", "propose", *STUDY, "--reader", "openai/helper")
    run("themes", "sort", *STUDY)
    names = ["--label", "openai/small=Small one", "--label", "app:sms=Text messages"]
    run("set", *STUDY, *names, "--order", "openai/small", "--colour", "openai/small=#117733")
    run("report", "leaderboard", *STUDY, "--pin", "chart")
    run("report", "results", *STUDY, "--by", "app", "--pin", "table")
    run("report", "routing", *STUDY, "--score", "judge", "--save-policy", "policy.json")

    # Only the dashboard does these.
    data = load_study(Store(), "pilot")
    annotating.save_view(data.store, data.study.id, "SMS", "failures", {"where": ["app=sms"]})
    chart, table = pins.pinned(data.store, data.study.id)
    editing.edit(
        data, chart, {"preset": "acl", "x_title": "Worth", "x_range": (1, 5), "stamp": False}
    )
    editing.edit(data, table, {"columns": ["sms"], "decimals": 3})
    run("export", *STUDY, "--out", "export")


def main():
    release, server = HERE / vbench.__version__, Loopback()
    release.mkdir(exist_ok=True)
    if {path.name for path in release.iterdir()} - {"script.py"}:
        sys.exit(f"{release.name} is already recorded. Raise the version first.")
    server.answer = made_up.reply
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(VBENCH_DB="store.db", OPENAI_API_BASE=server.url, OPENAI_API_KEY="none")
        os.environ.update(VBENCH_DATA="user-data", BROWSER_PATH="none")
        _collect()
        _judge_and_rate()
        _read_and_write_up()
        reports = {
            words: json.loads(run("report", *words.split(), *STUDY, "--format", "json"))
            for words in REPORTS
        }
        save(release / "reports.json.gz", reports)
        save(release / "unreported.json", unreported("pilot"))
        save_store(release)
        shutil.copytree("export/bundle", release / "bundle")
        for name in ("store.db.key", "prices.toml", "policy.json", "export/writeup.json"):
            shutil.copy(name, release)
    (release / "offered.txt").write_text("".join(f"{line}\n" for line in sorted(offered())))


if __name__ == "__main__":
    main()
