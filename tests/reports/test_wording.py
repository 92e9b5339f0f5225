"""What people read in every report: display names, one-sentence keys, and legible cells."""

import re
from itertools import product

import numpy as np
import pytest
from battle_steps import add_battles_from_scores
from helpers import write_csv
from plotly.colors import sample_colorscale

import vbench
from vbench.analysis.data import load_study
from vbench.pipeline import annotating
from vbench.pipeline.simulation.study import simulate
from vbench.reports.frontier.answers import answers
from vbench.reports.options import Query
from vbench.reports.registry import REPORTS, run_report
from vbench.reports.rendering import render_chart
from vbench.reports.spec import worded
from vbench.store.database import Store
from vbench.store.results import spoilt_scores
from vbench.text.labels import readable

REAL = re.compile(r"sim-[a-z]|Math|Cultural|Heavy code-mix")
SHOWN = "Zq"  # in every display name


def suite_rows():
    """Repeated questions in two forms, with a changed snapshot and cut-off outputs."""
    for at, form, model, sample in product(range(24), ("english", "native"), "abc", range(2)):
        is_right = model == "a" or (model == "b") == (at % 2 == 0)
        yield {
            "prompt_id": f"q{at}-{form}",
            "original_id": f"q{at}",
            "question_form": form,
            "prompt": f"Twice {at + 50}, in {form}?",
            "bucket": ("math", "cultural")[at % 2],
            "band": "heavy",
            "answer": 2 * at + 100,
            "model": f"sim-{model}",
            "sample": sample,
            "output": 2 * at + 100 + (not is_right or (form, at, sample) == ("native", 0, 0)),
            "returned_model": f"snapshot {model == 'b' and sample}",
            "finish_reason": "length" if model == "c" else "stop",
            "cost_usd": {"a": 0.01, "b": 0.001, "c": ""}[model],
        }


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """Each report with rows, whole and split, of studies in which everything has been renamed."""
    folder = tmp_path_factory.mktemp("renamed")
    store, found = Store(folder / "store.db"), []
    simulate(store, "s", 24)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VBENCH_DB", str(folder / "store.db"))
        add_battles_from_scores()
        vbench.create_study("suite").add(write_csv(folder / "suite.csv", [*suite_rows()]))
        data = load_study(store, "s")
        first = int(data.generations.index[0])
        annotating.tag(data, [first], ["odd"])
        with store.writing() as connection:
            spoilt = spoilt_scores.SpoiltScore(first, "overall", "cut_off", 5, 2)
            spoilt_scores.add(connection, data.version_ids[data.default_judge], [spoilt])
        for study in ("s", "suite"):
            data = load_study(store, study)
            names = [*data.models, *{one.judge for one in data.versions}]
            names += ["band:heavy", "bucket:math", "bucket:cultural"]
            labels = {name: f"{SHOWN}{at}" for at, name in enumerate(sorted(names))}
            vbench.open_study(study).set(label=labels, order=data.models[::-1])
            data = load_study(store, study)
            for spec in REPORTS.values():
                against = "v2" if "against" in spec.fields else None
                for by in (None, "bucket") if "by" in spec.fields else (None,):
                    if not (spec.raw_rows or (against and not data.versions)):
                        found.append(
                            (data, run_report(data, spec.name, Query(by=by, against=against)))
                        )
    return [(data, report) for data, report in found if len(report.table)]


@pytest.fixture(scope="module")
def charts(reports):
    return [
        (render_chart(data, report, name), chart)
        for data, report in reports
        for name, chart in REPORTS[report.name].charts.items()
        if chart.can_draw(report)
    ]


def texts_in(part):
    """Give a figure's strings, but for `customdata`, which says what a click means."""
    if isinstance(part, dict):
        part = [value for name, value in part.items() if name != "customdata"]
    if isinstance(part, list | tuple):
        return [text for one in part for text in texts_in(one)]
    return [part] if isinstance(part, str) else []


def test_people_read_display_names_and_scripts_get_the_real_ones(reports, charts):
    read = {}
    for _, report in reports:
        spec, table = REPORTS[report.name], readable(report)
        said = [spec.finding(report), spec.size(report), worded(spec.key, report)]
        said += [*report.footnotes(), *report.all_warnings, *table.columns, *table.to_numpy().flat]
        said += answers(report).to_numpy().ravel().tolist() if report.name == "frontier" else []
        read.setdefault(report.name, []).extend(said)
        assert SHOWN not in report.rows().to_csv(), report.name
    for item, chart in charts:
        said = [item.heading, worded(chart.key, item.report)]
        read[item.report.name] += [*said, *texts_in(item.figure.to_plotly_json())]

    assert {text for said in read.values() for text in said if REAL.search(text)} == set()
    assert len([name for name, said in read.items() if SHOWN in " ".join(said)]) >= 30
    drawn = {(item.report.name, item.item.chart) for item, _ in charts}
    assert drawn == {(name, chart) for name, spec in REPORTS.items() for chart in spec.charts}


def test_a_caption_gets_one_sentence_for_its_size_and_one_for_its_marks(reports, charts):
    sizes = [size for _, report in reports if (size := REPORTS[report.name].size(report))]
    keys = [key for _, report in reports if (key := worded(REPORTS[report.name].key, report))]
    keys += [worded(chart.key, item.report) for item, chart in charts]

    assert [size for size in sizes if not size.startswith("n = ")] == []
    assert [one for one in sizes + keys if ". " in one or not one.endswith(".")] == []


def luminance(rgb):
    """As WCAG 2 defines it, for channels from 0 to 1."""
    linear = [one / 12.92 if one <= 0.04045 else ((one + 0.055) / 1.055) ** 2.4 for one in rgb]
    return np.dot([0.2126, 0.7152, 0.0722], linear)


def ink_of(colour):
    digits = colour[1:] if len(colour) == 7 else "".join(2 * digit for digit in colour[1:])
    return luminance([one / 255 for one in bytes.fromhex(digits)])


def test_the_text_on_every_heatmap_stands_out_from_its_cell(charts):
    """Both colours are given and opaque, so the page's theme has no part in it."""
    least = {}
    for item, _ in charts:
        cells, *rest = item.figure.to_plotly_json()["data"]
        if cells["type"] != "heatmap":
            continue
        heights = np.array(cells["z"], float) - cells["zmin"]
        heights /= cells["zmax"] - cells["zmin"] if "zmax" in cells else heights.max()
        if "texttemplate" in cells:
            places, font = list(np.ndindex(heights.shape)), cells["textfont"]
        else:
            first = cells.get("x", [0])[0]
            places = [
                (y - first, x - first) for x, y in zip(rest[0]["x"], rest[0]["y"], strict=True)
            ]
            font = rest[0]["textfont"]
        fills = sample_colorscale(
            cells["colorscale"], [heights[at] for at in places], colortype="tuple"
        )
        inks = np.broadcast_to(font["color"], len(places))
        pairs = [
            sorted((luminance(fill), ink_of(ink))) for fill, ink in zip(fills, inks, strict=True)
        ]
        ratios = [(light + 0.05) / (dark + 0.05) for dark, light in pairs]
        least[item.item.chart] = min(least.get(item.item.chart, 21), *ratios)

    assert {"confusion", "heatmap", "theme_grid", "items", "grid", "wins"} <= least.keys()
    assert {name: ratio for name, ratio in least.items() if ratio < 4.5} == {}
