import json
import re
import shlex

import pandas as pd
import pytest
from battle_steps import add_battles_from_scores
from helpers import chromium, compiled
from PIL import Image

from vbench.analysis.data import load_study
from vbench.domain.study import Filters
from vbench.formats.writers import latex
from vbench.reports.options import Query, query_of
from vbench.reports.registry import REPORTS, options_of, run_report
from vbench.store.database import Store

URDU, HINDI, HOSTILE = "اردو ماڈل 2", "क्षत्रिय", "=a_b & <script>alert(1)</script> $5% #{\\x}"


@pytest.fixture(autouse=True)
def no_browser(monkeypatch, tmp_path):
    monkeypatch.setenv("BROWSER_PATH", str(tmp_path / "nothing"))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def rows(models=("a", "b"), prompts=range(12)):
    return [
        {"prompt_id": i, "prompt": f"q {i}", "bucket": ("ಕನ್ನಡ", "qa")[i % 2], "model": model}
        | {"output": "o", "judge": "j", "judge_prompt": "v7", "judge_score": 1 + (i * (at + 2)) % 5}
        for i in prompts
        for at, model in enumerate(models)
    ]


def export(cli, out, *flags, study="s"):
    return cli.ok("export", "--study", study, "--out", out, *flags)


def files(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_without_a_browser_all_else_is_written_and_twice_alike(cli, out, tmp_path):
    cli.ok("simulate", "--study", "s", "--prompts", 240)
    assert "Install Chromium" in export(cli, out).err
    export(cli, tmp_path / "second")
    written = files(out)
    assert written == files(tmp_path / "second")
    assert not [name for name in written if name.endswith((".svg", ".pdf", ".png"))]
    for name in ("leaderboard", "heatmap-by-band", "failures", "frontier", "routing", "confusion"):
        caption, signature, command = re.split(
            "\n+", written[f"figures/{name}.caption.txt"].decode().strip()
        )
        assert re.search(r"Simulated data.* n = \d.*sim-judge-owl \(instructions v1", caption)
        assert len(re.split(r"(?<=[.?]) (?=[^a-z]|n = )", caption)) <= 3, caption
        assert "95%" in caption or name == "confusion"
        printed = cli.ok(*shlex.split(command)[1:], "--format", "csv").out
        assert printed == written[f"figures/{name}.csv"].decode("utf-8-sig")
        assert signature in printed
    for name, content in written.items():
        if name.endswith((".md", ".tex", ".html", ".caption.txt")) and name != "proof.tex":
            assert b"imulated" in content, name
    assert "Overfull" not in compiled(out / "proof.tex", "pdflatex")


def test_images_have_their_size_and_awkward_names_compile(cli, out, monkeypatch):
    monkeypatch.setenv("BROWSER_PATH", chromium())
    cli.load(rows((URDU, HINDI, HOSTILE[:12])))
    for flags in ((), ("--by", "bucket")):
        cli.ok("report", "leaderboard", "--study", "s", *flags, "--pin", "chart")
    cli.ok("report", "failures", "--study", "s", "--by", "bucket", "--pin", "chart")
    cli.ok("report", "leaderboard", "--study", "s", "--by", "bucket", "--pin", "table")
    assert "failures-by-bucket: It would not be legible" in export(cli, out, "--width", "one").err
    for name, inches in (("leaderboard", 3.3), ("failures-by-bucket", 6.9)):
        png = Image.open(out / "figures" / f"{name}.png")
        assert (png.width, round(png.info["dpi"][0])) == (round(300 * inches), 300)
        assert png.info["Description"].startswith("metric:")
        pdf = (out / "figures" / f"{name}.pdf").read_bytes()
        box = re.search(rb"/MediaBox \[0 0 ([\d.]+)", pdf)
        assert float(box[1]) == pytest.approx(72 * inches, abs=1)
        assert b"NotoSansDevanagari" in pdf and b"NotoNaskhArabic" in pdf
        svg = (out / "figures" / f"{name}.svg").read_text("utf-8")
        assert f'width="{inches}in"' in svg and f"\u2067{URDU}\u2069" in svg
    log = compiled(out / "proof.tex")
    assert "Missing character" not in log and "Overfull" not in log


def test_text_stays_text_in_every_format(cli, out):
    cli.load(rows((HOSTILE, "b")))
    export(cli, out, "--no-bundle")
    assert not (out / "bundle").exists()
    assert "<script>alert" not in (out / "report.html").read_text("utf-8")
    assert f"'{HOSTILE}" in set(pd.read_csv(out / "tables" / "leaderboard.csv")["model"])
    assert "Missing character" not in compiled(out / "proof.tex")


def test_a_long_table_with_long_cells_compiles_with_booktabs_alone(tmp_path):
    cells = pd.DataFrame({"[a]": ["* -- " + "word " * 20, "[x]"] * 200, "n": ["-1", "–"] * 200})
    source = tmp_path / "long.tex"
    source.write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        f"\n{latex.table(cells, 'κ ≥ 0.6 for ₹5', 'signed')}\\end{{document}}",
        "utf-8",
    )
    assert "Float too large" not in compiled(source, "pdflatex")


def test_an_item_can_be_made_again_after_the_study_has_grown(cli, out, tmp_path):
    cli.load(rows())
    cli.ok("report", "leaderboard", "--study", "s", "--bucket", "qa", "--pin", "table")
    assert "changed" not in export(cli, out).err
    published = (out / "tables" / "leaderboard-qa.csv").read_bytes()
    cli.load(rows(prompts=range(12, 20)))
    assert "has changed since they were pinned" in export(cli, tmp_path / "grown").err
    assert (tmp_path / "grown" / "tables" / "leaderboard-qa.csv").read_bytes() != published

    cli.ok("import", out, "--study", "then")
    again = export(cli, tmp_path / "again", "--items", out / "writeup.json", study="then")
    assert "The signatures match" in again.err
    assert (tmp_path / "again" / "tables" / "leaderboard-qa.csv").read_bytes() == published


def test_every_report_knows_the_options_that_make_it(cli, db):
    cli.ok("simulate", "--study", "s", "--prompts", 60)
    add_battles_from_scores()
    data = load_study(Store(db), "s")
    query = Query(
        filters=Filters(bucket=("qa", "math")),
        by="band",
        judge="sim-judge-crow",
        prompt="v2",
        against="v1",
        metric="score",
        threshold=0.3,
        seed=5,
    )
    for name in REPORTS.keys() - {"moved"}:
        report = run_report(data, name, query)
        again = run_report(data, name, query_of(json.loads(json.dumps(options_of(report)))))
        pd.testing.assert_frame_equal(again.rows(), report.rows(), obj=name)


def test_an_export_replaces_its_own_files_and_no_others(cli, out):
    cli.load(rows())
    (out / "figures").mkdir(parents=True)
    (out / "figures" / "mine.pdf").write_text("mine")
    (out / "methods.md").write_text("mine")
    before = files(out)
    assert "would replace them: methods.md" in cli.error("export", "--study", "s", "--out", out)
    assert files(out) == before

    (out / "methods.md").unlink()
    export(cli, out)
    assert (out / "figures" / "failures.csv").exists()
    cli.ok("report", "leaderboard", "--study", "s", "--pin", "table")
    export(cli, out, "--no-bundle")
    assert [name for name in files(out) if name.startswith(("fig", "bun"))] == ["figures/mine.pdf"]


def test_pins_and_exports_keep_a_criterion_and_any_field(cli, out):
    def own(row):
        app = {
            "app": "sms" if row["prompt_id"] < 3 else "web",
            "participant": f"u{row['prompt_id']}",
        }
        return [row | app, row | app | {"criterion": "Tone", "judge_score": 2 * row["judge_score"]}]

    cli.load([one for row in rows() for one in own(row)], "--column=app=slice", "--scale=tone=0-10")
    export(cli, out, "--criterion", "tone", "--no-bundle")
    caption = (out / "figures/leaderboard-tone.caption.txt").read_text()
    assert caption.startswith("Tone: mean score") and "--criterion tone" in caption
    assert "from 0 to 10. Where no check decides, 7.5 or more" in (out / "methods.md").read_text()
    flags = "--criterion", "tone", "--by", "app,bucket", "--where", "app=web", "--pin", "table"
    wanted = cli.report("leaderboard", *flags)
    assert "Think before" not in export(cli, out, "--no-bundle").err
    table = pd.read_csv(out / "tables/leaderboard-tone-by-app-bucket-web.csv")
    assert table["score"].tolist() == pytest.approx([row["score"] for row in wanted])
    assert set(table["criterion"] + table["app"]) == {"toneweb"}
    cli.report("leaderboard", "--criterion", "tone", "--where", "app=sms", "--pin", "chart")
    assert "Think before you publish them: Tone: mean" in export(cli, out, "--no-bundle").err
    assert "Mean score (0-10)" in (out / "report.html").read_text()


def test_a_small_group_of_people_is_warned_of(cli, out):
    people = [{"participant": f"u{i}", "state": "Goa" if i < 2 else "Bihar"} for i in range(12)]
    cli.load([row | people[row["prompt_id"]] for row in rows()])
    cli.ok("report", "leaderboard", "--study", "s", "--state", "Bihar", "--pin", "table")
    assert "Think before" not in export(cli, out).err
    cli.ok("report", "leaderboard", "--study", "s", "--by", "state", "--pin", "table")
    assert "Think before you publish them: Leaderboard, by state" in export(cli, out).err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[1", "it is not a write-up"),
        ('{"items": [{"chart": "frontier"}]}', "items.0.report"),
        ('{"vbench_writeup": 99, "items": []}', "a newer vbench"),
        ('{"items": [{"report": "generations"}]}', "lists raw rows"),
        ('{"items": [{"report": "leaderboard", "options": {"seed": "x"}}]}', "option seed"),
        ('{"items": [{"report": "leaderboard", "options": {"hue": 1}}]}', "option hue"),
        ('{"items": [{"report": "leaderboard", "chart": "pie"}]}', "no chart 'pie'"),
        ('{"items": [{"report": "leaderboard", "chart": "frontier"}]}', "nothing to show"),
    ],
)
def test_a_bad_item_is_named(cli, out, tmp_path, content, message):
    cli.load(rows())
    (tmp_path / "items.json").write_text(content)
    result = cli("export", "--study", "s", "--out", out, "--items", tmp_path / "items.json")
    assert message in result.err and result.code == 1


def test_a_study_with_prompts_alone_exports_its_coverage(cli, out):
    cli.load([{"prompt": "kal chhutti hai kya?"}])
    export(cli, out)
    assert "n = 1 prompt." in (out / "figures" / "coverage.caption.txt").read_text("utf-8")
    assert "cannot be written" in cli.error("export", "--study", "s", "--out", out / "methods.md")


def test_the_methods_describe_what_is_pinned_and_give_no_warning_twice(cli, out):
    cli.load(rows(prompts=range(30)) + rows(["c"], range(20)))
    export(cli, out, "--no-bundle")
    usual = re.findall("^## (.*)", (out / "methods.md").read_text("utf-8"), re.MULTILINE)
    assert usual[-2:] == ["Each figure and table", "Limits"]

    for report, *flags in (
        ["leaderboard"],
        ["leaderboard", "--bucket=qa"],
        ["head-to-head", "--model=a", "--model=b"],
        ["head-to-head", "--model=a", "--model=c"],
        ["themes"],
        ["grid"],
    ):
        cli.ok("report", report, "--study=s", *flags, "--pin=table")
    export(cli, out, "--no-bundle")
    text = (out / "methods.md").read_text("utf-8")
    added = ["Head to head", "Themes"]
    assert re.findall("^## (.*)", text, re.MULTILINE) == [*usual[:-2], *added, *usual[-2:]]
    assert "Holm's" in text and "matrix factorisation" in text
    assert text.count("Wilson's intervals") == text.count("scored on different prompts") == 1
    assert "(20 to 30 each, of 30; elsewhere 10 to 15 each, of 15)" in text


def test_the_methods_describe_pinned_findings(cli, out):
    hard = {"judge_score": 1, "bucket": "math"}
    cli.load(rows(prompts=range(60)) + [row | hard for row in rows(prompts=range(60, 90))])
    cli.ok("report", "findings", "--study=s", "--pin=table")
    export(cli, out, "--no-bundle")
    section = (out / "methods.md").read_text("utf-8").partition("## Findings")[2]
    assert "Benjamini and Hochberg" in section and "discovery rate of 5%" in section
