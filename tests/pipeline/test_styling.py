import json

import pandas as pd
import pytest

import vbench
from vbench.domain.config import Config
from vbench.domain.display import Display, ValueStyle
from vbench.formats.bundle.layout import MANIFEST
from vbench.formats.bundle.manifest import Manifest

WARM = "org/m (T=0.7)"


@pytest.fixture
def study(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("BROWSER_PATH", str(tmp_path / "nothing"))
    rows = [
        {"prompt_id": i, "participant": f"u{i}", "state": "Goa" if i < 2 else "Bihar"}
        | {"language": ("hi", "ta")[i % 2], "model": model, "temperature": temperature}
        | {"judge": "b:8b", "judge_prompt": "v1", "judge_score": score - i % 2}
        for i in range(12)
        for model, temperature, score in (("org/m", 0, 5), ("org/m", 0.7, 4), ("b:8b", 0, 2))
    ]
    cli.load(rows)
    return vbench.open_study("s")


@pytest.mark.filterwarnings("ignore:Not enough ratings")
def test_people_see_the_names_and_order_and_data_keeps_its_own(cli, study, tmp_path):
    before = cli.ok("report", "leaderboard", "--study=s", "--by=language", "--format=csv").out
    labels = "org/m=Big", f"{WARM}=Big, T=warm", "b:8b=Small", "language:Hindi=हिंदी"
    orders = "--order=b:8b", "--order=language:ta,hi", "--colour=b:8b=F00", "--colour=hi=#00ff00"
    cli.ok("set", "--study=s", *(f"--label={one}" for one in labels), *orders)

    asked = "report", "leaderboard", "--study=s", "--by=language"
    assert cli.ok(*asked, "--format=csv").out == before
    table = cli.ok(*asked, "--format=md").out
    cells = [line.split(" | ") for line in table.splitlines()[2:8]]
    models = ["Small", "Big (T=0)", "Big, T=warm"]
    assert [(row[0], row[2]) for row in cells] == [
        (f"| {language}", model) for language in ("Tamil", "हिंदी") for model in models
    ]
    assert "the judge is Small" in table
    assert [row["model"] for row in cli.report("leaderboard", "--model=Small")] == ["b:8b"]
    figure = study.figure("leaderboard")
    assert list(figure.layout.yaxis.ticktext) == models and figure.data[0].marker.color == "#ff0000"
    headings = study.figure("leaderboard", by="language").layout.xaxis.ticktext
    assert headings[0].startswith("Tamil") and "#00ff00'>■</span> हिंदी" in headings[1]

    study.set(label={"model:b:8b": None}, colour={"b:8b": None}, order="model:")
    assert study.figure("leaderboard").layout.yaxis.ticktext[-1] == "b:8b"


def test_a_bundle_keeps_them_but_for_a_value_that_it_blanks(cli, study, tmp_path):
    study.set(label={"b:8b": "Small", "Goa": "The coast", "state:Bihar": "The plains"})
    cli.ok("export", "--study=s", "--out", tmp_path / "out")
    manifest = tmp_path / "out" / "bundle" / MANIFEST
    assert "coast" not in manifest.read_text("utf-8") and "Goa" not in manifest.read_text("utf-8")
    assert "b:8b" in set(pd.read_csv(tmp_path / "out/tables/leaderboard.csv")["model"])
    assert "| Small | b:8b |" in (tmp_path / "out/methods.md").read_text("utf-8")
    cli.ok("import", tmp_path / "out", "--study=again")
    shown = cli.ok("report", "leaderboard", "--study=again", "--by=state").out
    assert "Small" in shown and "The plains" in shown

    changed = json.loads(manifest.read_text("utf-8"))
    changed["display"][0]["colour"] = "red; background: url(x)"
    with pytest.raises(vbench.VbenchError, match="is not a colour"):
        Manifest.model_validate(changed)


def test_a_bad_choice_names_its_fix_and_stores_nothing(cli, study):
    for flag, message in (
        ("--label=nobody=X", "Its models and judges are: "),
        ("--label=language:ur=X", "The values of language are: "),
        ("--label=b:8b", "has no equals sign"),
        (f"--label=b:8b={WARM}", "would all be shown as"),
        ("--label=language:hi=Tamil", "would all be shown as"),
        (f"--label=b:8b={'x' * 81}", "over 80 characters"),
        ("--label=unknown=X", "a value of several fields"),
        ("--colour=b:8b=reddish", "is not a colour"),
        ("--order=b:8b,nobody", "no model, judge or value 'nobody'"),
    ):
        assert message in cli.error("set", "--study=s", "--label=Bihar=B", "--task=Sums", flag)
    shown = cli.ok("set", "--study=s").out
    assert "Display name" not in shown and "Sums" not in shown


def test_a_label_covers_a_model_s_configs_and_no_other_model():
    display = Display((ValueStyle("model", "m", "M"),))
    plain = Config("m")
    for settings in (
        {"temperature": 0.7},
        {"max_tokens": 9},
        {"system_prompt": "Be brief."},
        {"reasoning_effort": "low"},
        {"provider_params": '{"top_p": 1}'},
        {"api_base": "http://127.0.0.1:1"},
        {"api_key_env": "KEY"},
    ):
        both = [plain, Config("m", **settings)]
        for name in (config.name(both) for config in both):
            assert display.model(name) == f"M{name[1:]}" != "M"
    assert display.model("m (tag)") == "m (tag)"
