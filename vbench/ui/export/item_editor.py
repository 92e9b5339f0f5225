"""A pinned item's editor, beside its preview at print size. Each change is saved at once."""

import html
from collections.abc import Callable
from typing import Any

import streamlit as st

from vbench.analysis.data import StudyData
from vbench.charts.axes import Axis, axis_of
from vbench.charts.images import CSS_PIXELS_AN_INCH
from vbench.charts.style import FONTS, SERIF_FONTS
from vbench.domain.display import MODEL
from vbench.domain.errors import VbenchError
from vbench.domain.presets import PRESETS, Width, preset_named
from vbench.domain.slices import fields_of
from vbench.domain.writeup import MOST_DECIMALS, Item
from vbench.formats.writers.html_table import STYLE, printed_table
from vbench.pipeline.export import editing
from vbench.pipeline.export.printing import TOO_WIDE, printout
from vbench.reports.rendering import RenderedItem, columns_of, render, usual_columns
from vbench.text.labels import field_label, field_of, field_value_label, readable
from vbench.ui.widgets.safe_text import caption, escaped, notice

WIDTHS: dict[Width | None, str] = {
    None: "Narrowest that fits",
    "one": "One column",
    "two": "Two columns",
}
_MEASURES = {"score": "Mean score", "accuracy": "Pass rate (accuracy)"}
_PAGE = """<style>{style}
div.st-key-{key} {{ background: white; color: black; color-scheme: light; padding: 0.2in;
    border: 1px solid rgba(138, 138, 138, 0.4); overflow-x: auto; }}
div.st-key-{key} > * {{ width: {inches}in; min-width: {inches}in; margin-inline: auto; }}
div.st-key-{key} > * {{ overflow: clip; }}
div.st-key-{key}_figure {{ min-width: {pixels}px; }}
div.st-key-{key}_figure div:has(.js-plotly-plot) {{
    height: auto !important; min-height: 0 !important; flex-basis: auto !important; }}
div.st-key-{key}_figure .js-plotly-plot {{ zoom: {zoom}; }}
div.st-key-{key} :is(p, td, th) {{ font-family: {fonts}; }}
div.st-key-{key} p {{ font-size: {points}pt; line-height: 1.2; margin: 0; }}
</style>"""


class _Inputs:
    """Draws inputs that each save their own change, so that none undoes another tab's."""

    def __init__(self, data: StudyData, item: Item, key: str) -> None:
        self._data, self._item, self.key = data, item, key
        # A new measure has other axes, so their inputs begin afresh.
        self.of_measure = f"{item.chart}_{item.options.get('metric')}"

    def saving(self, name: str, change: Callable[[Any], dict[str, Any] | None]) -> dict[str, Any]:
        """Give a widget's key and callback. `change` turns its value into the item's fields."""
        key = f"{self.key}_{name}"

        def save() -> None:
            try:
                if (changes := change(st.session_state[key])) is not None:
                    editing.edit(self._data, self._item, changes)
            except VbenchError as error:
                st.session_state[f"{self.key}_error"] = f"That was not saved. {error}"

        return {"key": key, "on_change": save}

    def field(self, name: str) -> dict[str, Any]:
        return self.saving(name, lambda value: {name: value})


def _page_inputs(inputs: _Inputs, rendered: RenderedItem) -> None:
    item, names = rendered.item, list(PRESETS)
    st.selectbox(
        "Page",
        names,
        names.index(item.preset or names[0]),
        format_func=lambda name: PRESETS[name].label,
        width=190,
        **inputs.field("preset"),
    )
    widths = {label: width for width, label in WIDTHS.items()}
    st.selectbox(
        "Width",
        list(widths),
        list(WIDTHS).index(item.width),
        width=190,
        **inputs.saving("width", lambda label: {"width": widths[label]}),
    )
    st.number_input(
        "Decimals",
        0,
        MOST_DECIMALS,
        item.decimals,
        placeholder="Usual",
        width=130,
        **inputs.field("decimals"),
    )
    measure, ways = editing.measures(rendered)
    if measure:
        st.selectbox(
            "Measure",
            list(ways),
            list(ways).index(measure),
            format_func=_MEASURES.__getitem__,
            help="The pass rate, or accuracy, is the share of answers that reach the pass mark. "
            "A new measure begins with its usual axes.",
            width=200,
            **inputs.saving("measure", ways.get),
        )
    if item.chart:
        tip = "A line under the figure with vbench's version, the data's hash and the seed."
        st.checkbox("Stamp", item.stamp, help=tip, **inputs.field("stamp"))


def _values_input(inputs: _Inputs, rendered: RenderedItem, field: str) -> None:
    data, chosen = rendered.data, rendered.filters.active().get(field, ())
    st.multiselect(
        "Models" if field == MODEL else field_label(field),
        data.display.ordered(field, dict.fromkeys([*data.values[field], *chosen])),
        list(chosen),
        format_func=lambda value: field_value_label(field, value, data.display),
        placeholder="All",
        help="The numbers are worked out again from these alone.",
        **inputs.saving(f"only_{field}", lambda own: editing.keeping(rendered.item, field, own)),
    )


def _columns_input(inputs: _Inputs, rendered: RenderedItem) -> None:
    offered, usual = columns_of(rendered.report), usual_columns(rendered.report)
    st.multiselect(
        "Columns",
        list(offered),
        [name for name in rendered.item.columns or usual if name in offered],
        format_func=offered.__getitem__,
        placeholder="The usual ones",
        **inputs.saving(
            "columns", lambda own: {"columns": own if own not in ([], usual) else None}
        ),
    )


def _axis_inputs(inputs: _Inputs, item: Item, axis: Axis, letter: str, name: str) -> None:
    own = f"{inputs.of_measure}_{letter}"
    usual, title = html.unescape(axis.title), getattr(item, f"{letter}_title")
    st.text_input(
        f"{name} axis label",
        usual if title is None else title,
        max_chars=200,
        **inputs.saving(own, lambda text: {f"{letter}_title": None if text == usual else text}),
    )
    if not axis.is_numeric:
        return
    unit, ends = 100 if axis.is_share else 1, getattr(item, f"{letter}_range")

    def typed() -> list[float | None]:
        return [st.session_state[f"{inputs.key}_{own}_{end}"] for end in ("From", "To")]

    def change(_: object) -> dict[str, Any] | None:
        given = [end / unit for end in typed() if end is not None]
        return None if len(given) == 1 else {f"{letter}_range": given or None}

    both = st.container(horizontal=True, wrap=False, width="content")
    for at, end in enumerate(("From", "To")):
        both.number_input(
            f"{end} (%)" if axis.is_share else end,
            value=ends and round(ends[at] * unit, 10),
            format="%g",
            placeholder="Usual",
            width=120,
            **inputs.saving(f"{own}_{end}", change),
        )
    if typed().count(None) == 1:
        caption("Give both ends, or neither.")


def _preview(rendered: RenderedItem, key: str) -> None:
    item, preset, zoom = rendered.item, preset_named(rendered.item.preset), 1.0
    with st.container(key=key, gap="xsmall"):
        if item.chart:
            printed = printout(rendered)
            text, warnings, inches = printed.caption, printed.warnings, printed.parts[0].inches
            zoom = CSS_PIXELS_AN_INCH / printed.parts[0].pixels_an_inch
            with st.container(key=f"{key}_figure"):
                for at, part in enumerate(printed.parts):
                    look: dict[str, Any] = {"theme": None, "config": {"staticPlot": True}}
                    st.plotly_chart(part.figure, key=f"{key}_{at}", alt=rendered.heading, **look)
        else:
            table, inches = printed_table(readable(rendered.printed), preset, item.width)
            text = rendered.caption
            warnings = [TOO_WIDE] if item.width == "one" and inches > preset.column else []
            st.html(table)
        st.html(f"<p>{escaped(text)}</p>")
    fonts = SERIF_FONTS if preset.is_serif else FONTS
    sizes = {
        "inches": inches,
        "zoom": zoom,
        "pixels": round(inches * CSS_PIXELS_AN_INCH / zoom),
        "points": preset.points + 2,
    }
    st.html(_PAGE.format(style=STYLE, key=key, fonts=fonts, **sizes))
    caption(f"At print size: {inches:g} inches wide.")
    for warning in warnings:
        notice("warning", warning)


def item_editor(data: StudyData, item: Item, key: str) -> None:
    rendered, inputs = render(data, item), _Inputs(data, item, key)
    report = rendered.report
    heading = st.container(horizontal=True)
    heading.text_input(
        "Title",
        item.title or rendered.heading,
        max_chars=300,
        **inputs.saving(
            f"{inputs.of_measure}_title", lambda text: {"title": text.strip() or rendered.heading}
        ),
    )
    heading.text_input(
        "File name",
        rendered.export_name,
        max_chars=60,
        help="It is the item's LaTeX label too. Only English letters, digits and hyphens are kept.",
        width=260,
        **inputs.saving("name", lambda text: {"name": text.strip() or None}),
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _page_inputs(inputs, rendered)
    with st.container(horizontal=True):
        has_models = any(field_of(report, str(name)) == MODEL for name in report.table)
        for field in dict.fromkeys([*([MODEL] if has_models else []), *fields_of(report.by)]):
            _values_input(inputs, rendered, field)
    if item.chart:
        figure = rendered.drawn(on_paper=True)
        for letter, name in (("x", "Horizontal"), ("y", "Vertical")):
            with st.container(horizontal=True, vertical_alignment="bottom"):
                _axis_inputs(inputs, item, axis_of(figure, letter), letter, name)
    else:
        _columns_input(inputs, rendered)
    with st.container():
        if error := st.session_state.pop(f"{key}_error", None):
            notice("error", error)
        if rendered.has_changed:
            notice("info", "Its data has changed since it was pinned. It is shown as it is now.")
    _preview(rendered, f"{key}_page")
