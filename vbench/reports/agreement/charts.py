"""What the charts of agreement share."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from vbench.charts.figure_builder import FigureBuilder
from vbench.charts.style import NEUTRAL, Palette, dots, finish, grouped, name_rows
from vbench.domain.display import JUDGE
from vbench.domain.report import Report, Row
from vbench.reports.spec import ChartContext
from vbench.reports.wording import KAPPA_MEANS, version_in
from vbench.text.labels import slice_label

_MARKS = "Hollow: not enough ratings yet. ✕: unreliable."
KAPPA_KEY = f"Marks are quadratic κ with people, where {KAPPA_MEANS}, and bars are 95% intervals"


def stripe_rows(builder: FigureBuilder, rows: int) -> None:
    """Shade every second row, so that the eye keeps a row's points together."""
    band = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "layer": "below"}
    band |= {"fillcolor": NEUTRAL, "opacity": 0.08, "line": {"width": 0}}
    builder.layout["shapes"] += [
        band | {"y0": index - 0.5, "y1": index + 0.5} for index in range(1, rows, 2)
    ]


def slice_names(report: Report, rows: Sequence[Row]) -> list[str] | None:
    """Name each row's slice, if the report is split."""
    return [slice_label(report, row["slice"]) for row in rows] if report.by else None


def by_version(rows: Sequence[Row], palette: Palette) -> dict[str, list[Row]]:
    """Group rows by the judge version in `series`, in the study's order and then by name."""

    def place(row: Row) -> tuple[float, str]:
        return palette.display.place(JUDGE, row["series"].rpartition("@")[0]), row["series"]

    return grouped(sorted(rows, key=place), "series")


def _mark_trust(builder: FigureBuilder, series: dict[str, list[Row]]) -> None:
    """Hollow the dots just drawn that lack ratings, and put a cross after the unreliable ones."""
    crosses = []
    for trace, rows in zip(builder.traces[-len(series) :], series.values(), strict=True):
        shape = trace["marker"]["symbol"]
        is_decided = [row["trust"] in ("trusted", "unreliable") for row in rows]
        trace["marker"]["symbol"] = [shape if one else f"{shape}-open" for one in is_decided]
        trace["marker"]["line"] = {"width": 1.5, "color": trace["marker"]["color"]}
        crosses += [
            (row["high"], y)
            for row, y in zip(rows, trace["y"], strict=True)
            if row["trust"] == "unreliable"
        ]
    look = {"yref": "y", "xanchor": "left", "yanchor": "middle", "xshift": 3}
    for x, y in crosses:
        builder.label("<b>✕</b>", x, y, font={"color": "#e4572e", "size": 12}, **look)


def kappa_rows(
    builder: FigureBuilder,
    rows: list[Row],
    palette: Palette,
    groups: Sequence[str] | None,
    *,
    on_paper: bool = False,
    title: str = "Agreement with people (κ), with 95% interval",
) -> go.Figure:
    """One line for each `series`, or with `groups`, which names each row's, one for each group."""
    places = {name: at for at, name in enumerate(dict.fromkeys(groups or ()))}
    if groups:
        rows = [row | {"place": places[name]} for row, name in zip(rows, groups, strict=True)]
    series = by_version(rows, palette) if groups else grouped(rows, "series")
    dots(builder, series, "kappa_quadratic", "n_pairs", palette)
    ends = [row[name] for row in rows for name in ("low", "kappa_quadratic")]
    lowest = min([0, *filter(pd.notna, ends)])
    span = [lowest - 0.03, 1.03]
    if rows and "trust" in rows[0]:
        _mark_trust(builder, series)
        title += "" if on_paper else f"<br><span style='font-size:12px'>{_MARKS}</span>"
    builder.axis("x", title=title, range=span, dtick=0.2, showgrid=True, zerolinecolor=NEUTRAL)
    if not groups:
        name_rows(builder, map(palette.label, series), lines=True)
        return finish(builder, max(80, 28 * len(series)), legend=False, top=25)
    name_rows(builder, places)
    stripe_rows(builder, len(places))
    return finish(builder, len(places) * max(32, 12 * len(series) + 14), legend=True, top=55)


def against_threshold(
    report: Report, context: ChartContext, groups: Sequence[str] | None
) -> go.Figure:
    """Draw each judge version's κ, with a line at the κ to trust."""
    builder, threshold = FigureBuilder(), report.asked["threshold"]
    line = {"color": NEUTRAL, "dash": "dash", "width": 1.5}
    ends = {"x0": threshold, "x1": threshold, "yref": "paper", "y0": 0, "y1": 1}
    builder.layout["shapes"].append({"type": "line", **ends, "line": line})
    builder.label(f"Trust threshold, {threshold:g}", threshold, 1, font={"size": 12})
    rows = [row | {"series": str(version_in(row))} for row in report.records]
    return kappa_rows(builder, rows, context.judges, groups, on_paper=context.on_paper)


def threshold_key(report: Report) -> str:
    """Say what the marks of `against_threshold` mean."""
    trusts = {row.get("trust") for row in report.records}
    clauses = [
        KAPPA_KEY,
        "the dashed line is the threshold for trusting a judge",
        "a hollow mark has too few ratings to decide" if trusts & {"too few", "undecided"} else "",
        "✕ marks an interval wholly below the threshold" if "unreliable" in trusts else "",
    ]
    return f"{'; '.join(filter(None, clauses))}."
