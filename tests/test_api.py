"""The Python API, as a notebook uses it."""

import asyncio
import inspect
import json
import re
from pathlib import Path

import nbformat
import pandas as pd
import pytest
import typer
from loopback import asked, error, verdict
from nbclient import NotebookClient

import vbench
from vbench.cli import app

NOTEBOOK = Path(__file__).parents[1] / "examples" / "study.ipynb"
MODEL = "openai/gpt-5.4-mini"
QUESTIONS = pd.DataFrame(
    {"q": [f"sawaal number {n} kya hai?" for n in range(6)], "app": ["sms", "web"] * 3}
)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def study():
    made = vbench.create_study("pilot", scale="1-5")
    made.add(QUESTIONS, columns={"q": "prompt", "app": "slice"})
    return made


@pytest.fixture
def no_event_loop():
    """Playwright leaves its loop running, if a browser test came first in this process."""
    running = asyncio._get_running_loop()
    asyncio._set_running_loop(None)
    yield
    asyncio._set_running_loop(running)


def test_a_whole_study_runs_inside_an_event_loop(study, server, cli, capsys, no_event_loop):
    async def cell():
        server.answer = lambda request: f"jawab: {asked(request)}"
        generated = study.generate(model=[MODEL, "openai/gpt-5.4"], budget=2)
        server.answer = lambda request: verdict(5 if "number 1" in str(request) else 2)
        return generated, study.judge(judge=MODEL, prompt="v2")

    generated, judged = asyncio.run(cell())
    assert (generated.done, generated.calls, judged.done) == (12, 12, 12)
    assert generated.cost_usd > 0 and "12/12" in capsys.readouterr().err
    board = study.report("leaderboard", where={"app": "web"})
    assert list(board["score"]) == [3, 3]
    printed = cli.report("leaderboard", "--where", "app=web", study="pilot")
    assert [row["score"] for row in printed] == [3, 3]
    assert study.judge(MODEL, "v2").calls == 0

    figure = study.figure("frontier", by=["app"])
    assert "by app" in figure.layout.title.text and "n = 3" in figure.layout.meta["caption"]
    assert json.loads(figure.to_json())["data"]


def test_a_dry_run_calls_nothing_and_a_failed_call_is_a_warning(study, server):
    assert study.generate(MODEL, samples=2, dry_run=True).total == 12
    assert not server.requests
    server.answer = lambda request: error(400, "No.") if "number 1" in asked(request) else "haan"
    with pytest.warns(UserWarning, match="failed on 1 generation") as told:
        result = study.generate(MODEL, where={"app": "web"}, progress=False)
    assert (result.done, result.failed) == (2, 1)
    assert {one.filename for one in told if "failed on" in str(one.message)} == {__file__}


def test_an_interrupt_stores_the_calls_in_flight(study, server, monkeypatch):
    def interrupted(job):
        while not server.requests:
            job.finished.wait(0.005)
        raise KeyboardInterrupt

    server.answer = lambda request: "haan"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("vbench.api.outcomes._show_progress", interrupted)
        study.generate(MODEL, concurrency=1)
    assert len(study.report("generations")) == len(server.requests)
    study.generate(MODEL)
    assert len(server.requests) == 6


def test_a_study_is_made_once_and_can_be_renamed_and_deleted(study):
    with pytest.raises(vbench.VbenchError, match="already"):
        vbench.create_study("pilot")
    assert len(vbench.create_study("pilot", exist_ok=True).report("prompts")) == 6
    study.rename("main")
    assert vbench.list_studies() == ["main"] and len(study.report("prompts")) == 6
    study.delete()
    assert vbench.list_studies() == []


def test_an_empty_study_takes_what_it_left_open_from_its_first_import(capsys):
    row = {
        "prompt": "kitna?",
        "model": "sim-a",
        "output": "do",
        "human_score": 7,
        "simulated": True,
    }
    told = vbench.create_study("open").add(pd.DataFrame([row]), scale="0-10", pass_mark=6)
    assert "simulated study 'open' (scale 0-10, pass mark 6)" in str(told)
    assert "changed" not in capsys.readouterr().err
    with pytest.raises(vbench.VbenchError, match="has the scale 1-7"):
        vbench.create_study("set", scale="1-7").add(pd.DataFrame([row]), scale="0-10")
    bundle = Path(__file__).parent / "released" / "0.1.0" / "bundle"
    assert vbench.create_study("restored").add(bundle).verdicts > 0


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("generations", {}, "has no chart"),
        ("leaderboard", {"chart": "pie"}, "has no chart 'pie'"),
        ("leaderboard", {"bye": "app"}, "No report takes the option bye"),
        ("leaderboard", {}, "nothing to show"),
    ],
)
def test_a_figure_that_cannot_be_drawn_says_why(study, name, options, cause):
    with pytest.raises(vbench.VbenchError, match=cause):
        study.figure(name, **options)


def test_every_argument_is_documented():
    methods = [one for name, one in vars(vbench.Study).items() if not name.startswith("_")]
    methods = list(filter(inspect.isfunction, methods))
    for function in (vbench.create_study, vbench.open_study, vbench.list_studies, *methods):
        described = re.findall(r"^    (\w+): \S", inspect.getdoc(function), re.MULTILINE)
        assert described == [one for one in inspect.signature(function).parameters if one != "self"]


@pytest.mark.parametrize(
    "name", ["import", "generate", "judge", "report", "export", "set", "sample", "gloss"]
)
def test_a_method_takes_its_commands_flags(name):
    flags = {one.name.rstrip("_") for one in typer.main.get_command(app).commands[name].params}
    method = getattr(vbench.Study, "add" if name == "import" else name)
    assert flags - set(inspect.signature(method).parameters) <= {"study", "format", "column"}


def test_a_figure_of_an_empty_study_says_why_there_is_none():
    study = vbench.create_study("empty")
    with pytest.warns(match="no generations"), pytest.raises(vbench.VbenchError):
        study.figure("frontier")


def test_the_example_notebook_runs(server, tmp_path):
    def answer(request):
        if "correctness" not in str(request):
            return "Bengaluru"
        given = {"reasoning": "Fine.", "failure_mode": "none"}
        return json.dumps(given | {"scores": {"correctness": 2, "script": 5}})

    server.answer = answer
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("print(list(scores['score']))"))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [one for cell in notebook.cells for one in cell.get("outputs", ())]
    assert outputs[-1]["text"].strip() == "[2.0, 5.0]"
    (figure,) = (
        own for one in outputs for kind, own in one.get("data", {}).items() if "plotly" in kind
    )
    assert figure["layout"]["title"]["text"].startswith("Simulated data.")
