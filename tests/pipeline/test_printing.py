import json
import re

import pandas as pd
import pytest
from helpers import compiled
from hypothesis import given, settings
from hypothesis import strategies as st

from vbench.analysis.data import load_study
from vbench.domain.errors import VbenchError
from vbench.domain.presets import PRESETS
from vbench.domain.writeup import Item
from vbench.formats.writers import latex
from vbench.formats.writers.table_layout import laid_out
from vbench.pipeline.export import editing
from vbench.pipeline.export.printing import printout
from vbench.reports.rendering import render
from vbench.store import pins
from vbench.store.database import Store


def study_of(cli, models, languages=("hi", "ta")):
    rows = [
        {"prompt_id": i, "language": languages[i % len(languages)], "model": f"lab/model-{at:02}"}
        | {"cost_usd": (at + 1) / 1000, "judge": "j", "judge_prompt": "v1"}
        | {"judge_score": 1 + (i * (at + 2) + i // 3) % 5}
        for i in range(4 * len(languages))
        for at in range(models)
    ]
    cli.load(rows)
    return load_study(Store(), "s")


def test_an_edited_figure_has_its_own_axes_type_and_stamp(cli):
    data = study_of(cli, 3)
    edits = {"x_title": "<b>Quality", "x_range": (2.9, 5), "decimals": 1, "stamp": False}
    item = Item(report="leaderboard", chart="leaderboard", title="Who wins?", preset="acl", **edits)
    printed = printout(render(data, item))
    [part] = printed.parts
    axis, means = part.figure.layout.xaxis, [row["score"] for row in cli.report("leaderboard")]
    assert (axis.title.text, axis.range, axis.tickformat) == ("&lt;b&gt;Quality", (2.9, 5), ".1f")
    assert part.inches == 3.03 and "Times" in part.figure.layout.font.family
    assert not part.figure.layout.title.text and printed.caption.startswith("Who wins? n = 8 ")
    assert f"leaves out {sum(mean < 2.9 for mean in means)} of its points" in printed.warnings[0]

    assert "cuts" in printed.warnings[1]
    hindi = item.model_copy(update={"options": {"language": "hi"}, "name": "../My Figure"})
    assert render(data, hindi).title == "Who wins? (Language: Hindi)"
    assert render(data, hindi).export_name == "my-figure"
    assert render(data, hindi.model_copy(update={"title": "In Hindi"})).title == "In Hindi"

    cost = Item(report="frontier", chart="frontier", x_range=(1, 100))
    assert printout(render(data, cost)).parts[0].figure.layout.xaxis.range == (0, 2)
    with pytest.raises(VbenchError, match="log scale"):
        printout(render(data, cost.model_copy(update={"x_range": (0, 1)})))


@pytest.mark.parametrize("preset", ["article", "slide"])
def test_a_large_figure_is_divided_and_never_shrunk(cli, preset):
    data = study_of(cli, 56)
    item = Item(report="leaderboard", options={"by": "language"}, chart="scores", preset=preset)
    printed, names = printout(render(data, item)), []
    for part in printed.parts:
        layout, points = part.figure.layout, 72 / part.pixels_an_inch
        assert layout.height * points <= 72 * PRESETS[preset].tallest + 1
        sizes = re.findall(r'(?:font-size:|[fF]ont":\{[^}]*"size":)([\d.]+)', part.figure.to_json())
        assert min(map(float, sizes)) * points * 3.03 / 3.3 >= 7  # even in ACL's narrower column
        names += layout.yaxis.ticktext
    assert sorted(names) == [f"model-{at:02}" for at in range(56)]
    assert printed.warnings == [
        f"It is too large for one page, so it comes in {len(printed.parts)} parts."
    ]


def test_editing_a_pin_keeps_its_title_and_signature_true(cli):
    data = study_of(cli, 3)
    for metric in ("score", "accuracy"):
        cli.report("results", "--by=language", f"--metric={metric}", "--pin=table")

    def first():
        return render(data, pins.pinned(data.store, data.study.id)[0])

    with pytest.raises(VbenchError, match="Another pinned item"):
        editing.edit(data, first().item, editing.measures(first())[1]["accuracy"])
    with pytest.raises(VbenchError, match="must begin below"):
        editing.edit(data, first().item, {"x_range": [2, 1]})
    editing.edit(data, first().item, editing.keeping(first().item, "model", data.models[:2]))
    editing.edit(data, first().item, editing.measures(first())[1]["accuracy"])
    editing.edit(data, first().item, {"columns": ["ta"], "decimals": 0})
    assert first().export_name == "results-by-language"
    assert "All covers" not in first().caption
    assert first().title.startswith("Accuracy by model") and not first().has_changed
    cells = first().printed.cells(first().printed)
    assert list(cells.columns) == ["Model", "Tamil"] and len(cells) == 2
    assert all(re.fullmatch(r"\d+%", text) for text in cells["Tamil"])


def test_an_export_takes_a_preset_and_an_edited_table(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER_PATH", str(tmp_path / "nothing"))
    study_of(cli, 3)
    item = {"report": "leaderboard", "columns": ["model", "score"], "decimals": 3}
    (tmp_path / "items.json").write_text(json.dumps({"items": [item]}))
    flags = "--items", tmp_path / "items.json", "--preset=neurips", "--no-bundle"
    cli.ok("export", "--study=s", "--out", tmp_path / "out", *flags)
    table = (tmp_path / "out/tables/leaderboard.md").read_text("utf-8")
    assert re.match(r"\| Model \| Score[^|]*\|\n.*\n\| lab/model-\d\d \| \d\.\d{3} \[", table)
    assert "accuracy_low" in (tmp_path / "out/tables/leaderboard.csv").read_text("utf-8")
    assert "papersize={6.5in" in (tmp_path / "out/proof.tex").read_text("utf-8")


_TEXTS = st.text("abcWM_/- ", max_size=70) | st.just("88.5% [87.3%, 89.7%]")


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.lists(_TEXTS, min_size=1, max_size=14), st.integers(1, 70), st.sampled_from(list(PRESETS))
)
def test_a_table_s_layout_loses_no_cell(texts, length, preset):
    cells = pd.DataFrame({f"c{at}": [text] * length for at, text in enumerate(texts)})
    found = {}
    for block in (one for page in laid_out(cells, PRESETS[preset]).pages for one in page):
        for at, heading in enumerate(block.headings):
            found.setdefault(heading[0], []).extend("".join(row[at]) for row in block.rows)
    for name, column in cells.items():
        assert {one.replace(" ", "") for one in found[name]} == {column[0].replace(" ", "")}
        assert len(found[name]) % length == 0


@pytest.mark.parametrize("preset", ["article", "acl"])
def test_wide_and_long_tables_fit_their_page_without_shrinking(tmp_path, preset):
    name = "Telugu-LLM-Labs/Indic_gemma-7b-finetuned-sft-Navarasa-2.0"
    for at, (columns, length) in enumerate([(1, 3), (3, 90), (6, 9), (20, 4)]):
        more = {f"A long heading {n}": ["88.5% [87.3%, 89.7%]"] * length for n in range(columns)}
        cells = pd.DataFrame({"Model": [name] * length} | more)
        table = latex.table(cells, "A caption. " * 20, "signed", None, PRESETS[preset])
        (tmp_path / f"t{at}.tex").write_text(r"\def\resizebox{\errmessage{Shrunk}}" + "\n" + table)
    source = tmp_path / "proof.tex"
    source.write_text(latex.document("s", [f"t{at}" for at in range(4)], PRESETS[preset]))
    assert not re.search("Overfull|too large", compiled(source, "pdflatex"))
