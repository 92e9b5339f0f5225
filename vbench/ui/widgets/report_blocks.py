"""A report on a page: its chart or table, with downloads and what it rests on."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st
from pandas.io.formats.style import Styler
from streamlit.delta_generator import DeltaGenerator

from vbench.analysis.cases.browsing import without_held_out
from vbench.analysis.estimation.provenance import pooling_note
from vbench.analysis.view import View
from vbench.analysis.warnings.hand_picked import HAND_PICKED
from vbench.analysis.warnings.judge_trust import wrong_and_unsure
from vbench.charts.style import crowded_width, with_caption
from vbench.domain.defaults import TRUST_THRESHOLD
from vbench.domain.report import Report
from vbench.domain.slices import fields_of
from vbench.domain.vocabulary import ALL, BINS, UNKNOWN
from vbench.domain.writeup import Item
from vbench.formats.writers.report_text import as_csv
from vbench.reports.registry import REPORTS
from vbench.reports.rendering import RenderedItem, arranged, as_item
from vbench.stats.clusters import Ints
from vbench.store import pins
from vbench.text.labels import MISSING, POOLED_MARK, field_label, heading, readable
from vbench.ui import access, url
from vbench.ui.widgets.safe_text import caption, escaped, explained, finding, notice
from vbench.ui.widgets.scripts import run_script
from vbench.ui.widgets.tables import dataframe
from vbench.ui.widgets.terms import our_terms, term_button, tip

_USUAL_SPLITS = ("bucket", "band", "state", "language", "age_band", "fluency")
_MOST_BUTTONS, _MOST_SLICES = 11, 100
_ROW_PIXELS, _MOST_ROWS = 33, 24.5  # half a row shows that a longer table scrolls
_INTERVAL = re.compile(r"\[\S*\d%?, \S*\d%?\]")
_CROWDED = """<style>{box} > * {{ min-width: {width}px; }}
{box}::before {{ content: "Scroll sideways for the rest →"; font-size: 0.85rem; opacity: 0.75; }}
</style>"""
_IMAGE_BUTTONS: dict[str, Any] = {
    "html": '<button data-format="svg">SVG</button><button data-format="png">PNG</button>',
    "css": """
        button { font: inherit; font-size: 0.875rem; color: inherit; background: none;
                 cursor: pointer; height: 1.5rem; padding: 0 0.5rem; vertical-align: top;
                 border: 1px solid var(--st-border-color); border-radius: 0.5rem; }
        button + button { margin-left: 0.5rem; }
        button:hover { background: rgba(138, 138, 138, 0.15); }""",
    "js": (Path(__file__).parent / "download.js").read_text(encoding="utf-8"),
}


def controls() -> DeltaGenerator:
    """Make the row that holds a report's choices. It wraps where they do not fit."""
    return st.container(horizontal=True, gap="small")


def slice_picker(
    view: View,
    *,
    overall: bool = True,
    default: str | None = None,
    split: bool = False,
    model: bool = False,
    of_prompts: bool = False,
    usual: Sequence[str] = _USUAL_SPLITS,
) -> str | None:
    """Ask for one field to split by, or two, among those that the study has values for.

    Call it inside `controls`. `split` and `model` add those two fields, which only some reports
    have a use for. `of_prompts` leaves out the fields of models and of generations.
    """
    data = view.data
    fields = [name for name in usual if data.values[name] != [UNKNOWN]]
    fields += [name for name in BINS if len(data.values[name]) > 1]
    fields += data.post_hoc_fields
    fields += [name for name, is_wanted in (("model", model), ("split", split)) if is_wanted]
    # A link may name a field that is not worth a button, such as the temperature.
    first, *second = fields_of(st.query_params.get("by", ""))
    if len(second) == 1:
        url.write("by", [first])
        url.write("and_by", second)
    linked = (first, st.query_params.get("and_by"), default)
    fields += [name for name in data.fields if name in linked and name != "model"]
    fields = [name for name in fields if name != data.theme_field]
    fields = [*data.own_fields, *fields]
    fields = [name for name in fields if not of_prompts or data.fields[name].of == "prompt"]
    labels = {name: field_label(name) for name in fields or ["bucket"]}
    unsplit = "-" if ALL in labels else ALL  # a field of the user's may be named so
    options = ({unsplit: "Overall"} if overall else {}) | labels
    is_long = len(options) > _MOST_BUTTONS
    look: dict[str, Any] = {"dropdown": True, "width": 220} if is_long else {}
    chosen = url.choice("Split by", "by", options, default, help=tip(labels.values()), **look)
    if chosen == unsplit:
        url.write("and_by", [])
        return None
    others = {"": "Nothing else"} | {name: labels[name] for name in labels if name != chosen}
    also = url.choice("And by", "and_by", others, dropdown=True, width=170)
    return f"{chosen},{also}" if also else chosen


def score_picker(view: View, default: str | None = None) -> str:
    """Ask whose scores to use. Corrected ones are on offer where a `default` is given."""
    has_judge, has_ratings = view.judge is not None, not view.data.ratings.empty
    default = None if view.hand_picked_by else default
    offered = {
        ("check", "Checks"): view.has_checks,
        ("judge", "Judge"): has_judge,
        ("human", "People"): has_ratings,
        ("corrected", "Corrected"): has_judge and has_ratings and default is not None,
    }
    options = dict(option for option, is_there in offered.items() if is_there)
    elsewhere = ["corrected"] if has_judge and has_ratings else []
    if len(options) < 2:
        url.read("score", "Scored by", lambda value: value == view.source(None))
        return view.source(None)
    # A single generation has no corrected score, and the judge's is the nearest.
    is_corrected = has_judge and st.query_params.get("score") == "corrected"
    return url.choice(
        "Scored by",
        "score",
        options,
        default if default in options else "judge" if is_corrected else view.source(None),
        elsewhere=elsewhere,
        help=tip(options.values()),
    )


def measure_picker(default: str | None = None) -> str:
    measures = {"accuracy": "Accuracy", "score": "Mean score"}
    return url.choice("Measure", "metric", measures, default, help=tip(measures.values()))


def threshold_picker(view: View) -> View:
    label, usual = "Trust above κ", f"{TRUST_THRESHOLD:g}"
    look: dict[str, Any] = {"dropdown": True, "width": 130, "help": tip([label])}
    chosen = url.choice(label, "threshold", url.THRESHOLDS, usual, **look)
    return replace(view, threshold=float(chosen))


def held_out_filter(view: View, rows: Ints) -> Ints:
    """Leave the held-out prompts out of a list of disagreements, unless the user asks."""
    shown = without_held_out(view, rows)
    if len(shown) == len(rows):
        return rows
    label = "Held-out prompts"
    options = {"hide": "Leave out", "show": f"Show {len(rows) - len(shown):,} more"}
    chosen = url.choice(label, "held_out", options, help=tip([label]))
    return rows if chosen == "show" else shown


def file_name(*parts: str | None) -> str:
    study = st.session_state["view"].data.study
    unsaid = study.settings.simulated and "simulated" not in study.name
    name = f"simulated-{study.name}" if unsaid else study.name
    return re.sub(r'[\s\\/:*?"<>|]+', "-", "-".join(filter(None, [name, *parts])))


def _rendered(report: Report, item: Item) -> RenderedItem:
    return RenderedItem(st.session_state["view"].data, item, report)


def csv_button(name: str, report: Callable[[], Report], key: str, label: str = "CSV") -> None:
    # With a byte-order mark, or Excel would garble Indic text.
    st.download_button(
        label,
        access.while_signed_in(lambda: as_csv(report()).encode("utf-8-sig")),
        file_name=f"{name}.csv",
        mime="text/csv",
        key=f"csv_{key}",
        on_click="ignore",
        size="small",
    )


def pin_button(item: Item, key: str) -> None:
    data = st.session_state["view"].data
    if data.store.read_only:
        return
    is_pinned = any(map(item.is_like, pins.pinned(data.store, data.study.id)))
    if st.button(
        "Pinned" if is_pinned else "Pin",
        key=f"pin_{key}",
        icon=":material/check:" if is_pinned else None,
        help=f"{'Take it out of' if is_pinned else 'Add it, with its filters, to'} the write-up "
        "on the Export page.",
        size="small",
    ):
        (pins.unpin if is_pinned else pins.pin)(data.store, data.study.id, item)
        st.rerun()


def method_button(report: Report, key: str, *, for_chart: bool = False) -> None:
    """Fold away how a report's numbers were made, and its signature."""
    with st.popover("Method", key=f"method_{key}", size="small"):
        st.html(
            f'<p class="vb-method">{explained(" ".join(report.footnotes(for_chart=for_chart)))}</p>'
            f'<p class="vb-signature">{escaped(report.signature)}</p>'
        )


def chart(report: Report, key: str, name: str | None = None, **detail: Any) -> None:
    """Draw the report's chart, or the one named. `detail` says which part, and in which order."""
    name = name or REPORTS[report.name].chart_for(report)
    if report.by and (slices := report.table["slice"].nunique()) > _MOST_SLICES:
        fix = "Narrow the filters, or read the table."
        notice("info", f"{slices:,} slices are too many for one chart. {fix}")
        return
    rendered = _rendered(report, as_item(report, name, **detail))
    if report.table[rendered.chart.needs].isna().all():
        notice("info", "There are too few scored prompts here to draw a chart. Widen the filters.")
        return
    saved_as = file_name(rendered.file_stem)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.html(f'<p class="vb-chart-heading">{explained(rendered.heading)}</p>')
        with st.container(horizontal=True, gap="xsmall", wrap=False, width="content"):
            method_button(report, f"chart_{key}", for_chart=True)
            figure = with_caption(rendered.figure, rendered.title, rendered.notes, report)
            images = {"figure": figure, "name": saved_as, "title": rendered.heading}
            buttons = st.components.v2.component("vbench_image_buttons", **_IMAGE_BUTTONS)
            buttons(key=f"images_{key}", data=images, width="content")
            csv_button(saved_as, lambda: report, f"chart_{key}")
            pin_button(rendered.item, f"chart_{key}")
    if width := crowded_width(rendered.figure):
        st.html(_CROWDED.format(box=f"div.st-key-wide_{key}", width=width))
    with st.container(key=f"wide_{key}" if rendered.chart.is_wide(report) or width else None):
        st.plotly_chart(
            rendered.figure, key=key, config={"displayModeBar": False}, alt=rendered.heading
        )
    if report.method.startswith(HAND_PICKED):
        caption(HAND_PICKED)
    if note := pooling_note(report):
        caption(note)
    trust(report)


def trust(report: Report) -> None:
    wrong, unsure = wrong_and_unsure(report.trust_warning)
    if wrong:
        notice("wrong", wrong)
    if unsure:
        notice("unsure", unsure)


def clicked_cell(key: str) -> list[str] | None:
    """The `customdata` of the cell that was just clicked or tapped in the heatmap with this key."""
    clicks = run_script("cell_clicks", key=key, data=key, on_cell_change=lambda: None)
    cell: list[str] | None = clicks.cell
    return cell


def _sortable(report: Report, texts: pd.DataFrame) -> Styler:
    """Keep the numbers under their rounded text, so that a click on a heading sorts right."""
    numbers = {
        heading(report, column): values
        for column in report.headline
        if (values := report.table[column]).dtype.kind in "if" and values.notna().any()
    }
    columns = {label: numbers.get(label, texts[label]).to_numpy() for label in texts.columns}
    styled = pd.DataFrame(columns).style
    pairs = {
        label: list(zip(columns[label].tolist(), texts[label].tolist(), strict=True))
        for label in numbers
        if columns[label].dtype.kind in "if"
    }
    first = {label: dict(reversed(own)) for label, own in pairs.items()}
    styled.format({label: own.__getitem__ for label, own in first.items()}, na_rep=MISSING)
    for label, own in pairs.items():
        for row, (value, text) in enumerate(own):
            if pd.notna(value) and first[label][value] != text:  # equal, with another interval
                styled.format({value: text}.__getitem__, subset=([row], [label]))
    return styled


def folded_table(label: str, report: Callable[[], Report], key: str) -> None:
    """Show a table in an expander. It is worked out only once that is opened."""
    fold = st.expander(label, key=f"fold_{key}", on_change="rerun")
    if fold.open:
        with fold:
            table(report(), key)


def table(report: Report, key: str) -> None:
    shown = arranged(report)
    texts = readable(shown)
    dataframe(
        texts,
        key,
        styled=_sortable(shown, texts),
        height=int(_ROW_PIXELS * (min(len(report.table), _MOST_ROWS) + 1)) + 2,
        row_height=_ROW_PIXELS,
        placeholder=MISSING,
    )
    footer(report, key, as_item(report, None), _reading_aid(texts, key))


def _reading_aid(texts: pd.DataFrame, key: str) -> str:
    """Give HTML that explains a table's brackets and terms. Its own cells cannot hold a button."""
    cells = "\n".join(map(str, texts.to_numpy().ravel()))
    shown = " ".join(texts.columns) + (f" {POOLED_MARK}" if POOLED_MARK in cells else "")
    terms = [term_button(term, term.name, key) for term in our_terms() if term.find(shown)]
    brackets = "Brackets hold 95% intervals. " if _INTERVAL.search(cells) else ""
    return brackets + (f"Terms: {', '.join(terms)}. " if terms else "")


def footer(report: Report, key: str, item: Item, aid: str = "") -> None:
    """Follow a table with the HTML of an `aid`, its credit, method and CSV, and a pin of `item`."""
    with st.container(horizontal=True, vertical_alignment="top", gap="xsmall", key=f"footer_{key}"):
        st.html(f'<p class="vb-caption">{aid}{escaped(report.credit or "")}</p>')
        with st.container(horizontal=True, gap="xsmall", wrap=False, width="content"):
            method_button(report, f"table_{key}")
            csv_button(file_name(_rendered(report, item).file_stem), lambda: report, f"table_{key}")
            pin_button(item, f"table_{key}")


def headline(report: Report) -> None:
    """Open a page with the report's finding and its warnings."""
    finding(REPORTS[report.name].finding(report))
    warnings(report)


def warnings(report: Report) -> None:
    for warning in report.warnings:
        notice("warning", warning)
