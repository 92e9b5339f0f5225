"""The win matrix: how often each model beat each other."""

from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.view import View, naming
from vbench.analysis.warnings.battles import order_warnings, weight_warnings
from vbench.charts import style
from vbench.charts.figure_builder import FigureBuilder
from vbench.domain.display import REAL_NAMES, Display
from vbench.domain.report import Column, Report, Row
from vbench.domain.study import JudgeVersion
from vbench.reports.elo.standings import names_in_words
from vbench.reports.options import BY, PAIRWISE, SCORE
from vbench.reports.preferences.outcomes import (
    CLUSTERED,
    MAJORITY,
    PRECISION,
    outcomes,
    signed,
    weighting,
)
from vbench.reports.spec import Chart, ChartContext, ReportSpec, table_of
from vbench.reports.wording import models_named
from vbench.stats.bradley_terry import shrunk_strengths, win_matrix
from vbench.stats.means import clustered_share
from vbench.text.labels import counted, estimate, number, span

NEVER_MET = "never met"
_UNDECIDED = {"judge": "not judged", "human": "no vote"}
_COUNTS = ("n_battles", "n_prompts", "wins", "ties", "losses")
_MEASURED = ("win_share", "win_share_low", "win_share_high")
# Tints of Okabe and Ito's vermilion and blue, on all of which dark text can be read.
_LOSS_TO_WIN = [[0, "#ec9455"], [0.5, "#f5f3ef"], [1, "#5ca8db"]]
_ROOM_FOR_NAMES = 60  # characters across; beyond that, columns have their rows' numbers
_MOST_ON_A_PHONE = 4  # models


def wins(
    view: View, by: str | None = None, score: str | None = None, version: JudgeVersion | None = None
) -> Report:
    """One row for each slice, model and opponent, with the strongest models first."""
    asked = view.source(score) if score else None
    source = asked if asked in _UNDECIDED else "judge" if version else "human"
    frame = outcomes(view, version, by)
    frame = frame[frame["model_a"] != frame["model_b"]]
    frame = frame.assign(outcome=frame[source], **({"weight": 1.0} if source == "judge" else {}))
    decided = frame[frame["outcome"].notna()]
    rows = [
        {"slice": value, "score_source": source} | row
        for value, own in view.slices(frame, by)
        if own["outcome"].notna().any()
        for row in _matrix(view, own, source)
    ]
    named = ("slice", "model", "opponent")
    table = table_of(rows, [*named, *_MEASURED, *_COUNTS, "note", "score_source"], _MEASURED)
    judges = [version] if version and source == "judge" else []
    warnings = (
        weight_warnings(view, frame)
        if source == "human"
        else order_warnings(view, decided, version)
    )
    if rows and asked not in (None, source):
        whose = "the judge's" if judges else "people's"
        warnings.append(f"Wins are counted by the judge or by people, and these are {whose}.")
    used = ["family", "model_a", "model_b", "outcome", "weight"]
    return signed(
        view,
        table,
        [view.with_slices(decided, used, by)],
        headline=(*named, "win_share", *_COUNTS, *(["note"] if table["note"].any() else [])),
        by=by,
        source=source,
        judges=judges,
        asked=naming(judges),
        ci=CLUSTERED,
        method=(
            "Each model's share of the wins against each other, in either order, with a tie as "
            "half. Intervals are 95%, and cluster by prompt."
            + (f" {MAJORITY}{weighting(frame)}" if source == "human" else "")
        ),
        warnings=warnings,
    )


def _matrix(view: View, frame: pd.DataFrame, source: str) -> list[dict[str, Any]]:
    names = view.data.cells.models
    first, second, outcome, weight, prompt = (
        frame[name].to_numpy() for name in ("model_a", "model_b", "outcome", "weight", "family")
    )
    is_decided = ~np.isnan(outcome)
    totals = win_matrix(first[is_decided], second[is_decided], outcome[is_decided], len(names))
    strengths = shrunk_strengths(totals, PRECISION).round(9)
    n_played = (totals + totals.T).sum(axis=1)
    order = sorted(np.union1d(first, second), key=lambda at: (not n_played[at], -strengths[at]))
    pairs = np.minimum(first, second) * len(names) + np.maximum(first, second)
    met: dict[Any, Any] = pd.Series(pairs).groupby(pairs).indices
    rows = []
    for model, opponent in permutations(order, 2):
        row: dict[str, Any] = {"model": names[model], "opponent": names[opponent]}
        places = met.get(min(model, opponent) * len(names) + max(model, opponent))
        if places is None or not len(own := places[is_decided[places]]):
            note = NEVER_MET if places is None else _UNDECIDED[source]
            rows.append(row | dict.fromkeys(_COUNTS, 0) | {"note": note})
            continue
        won = np.where(first[own] == model, outcome[own], 1 - outcome[own])
        share = clustered_share(won, weight[own], prompt[own].astype(np.int64))
        counts = len(own), share.n, *(int((won == one).sum()) for one in (1, 0.5, 0))
        row |= share.columns("win_share", "win_share_") | {"note": ""}
        rows.append(row | dict(zip(_COUNTS, counts, strict=True)))
    return rows


def record_in_words(row: Row, display: Display = REAL_NAMES) -> str:
    """Put one cell into words."""
    model, opponent = (display.model(row[side]) for side in ("model", "opponent"))
    return (
        f"{model} takes {row['win_share']:.0%} of the wins against {opponent}, with a tie as half. "
        f"It won {row['wins']:,}, tied {row['ties']:,} and lost {row['losses']:,} of "
        f"{counted(row['n_battles'], 'battle')}, on {counted(row['n_prompts'], 'prompt')}."
    )


def who_wins(report: Report) -> str:
    met = report.table[report.table["n_battles"] > 0]
    if met.empty:
        return "No battle here has been decided."
    if report.by:
        leaders = met.groupby("slice", sort=False)["model"].first().value_counts()
        slices = counted(int(leaders.sum()), "slice")
        best = models_named(report, leaders.index[leaders == leaders.iloc[0]])
        who = f"{names_in_words(best, 3)} {'each have' if best[1:] else 'has'}"
        return f"{who} the best record in {leaders.iloc[0]} of {slices}."
    own = met[met["model"] == met["model"].iloc[0]]
    if len(own) == 1:
        return record_in_words(
            next(row for row in report.records if row["n_battles"]), report.display
        )
    ahead, clear = ((own[name] > 0.5).sum() for name in ("win_share", "win_share_low"))
    return (
        f"{report.display.model(own['model'].iloc[0])} wins more often than it loses against "
        f"{'each' if ahead == len(own) else ahead} of the {len(own)} models that it met, and "
        f"clearly so against {clear or 'none'}."
    )


def matrix_chart(report: Report, _: ChartContext) -> go.Figure:
    """Draw the matrix. Each cell's `customdata` is its model and opponent."""
    models = list(style.grouped(report.records, "model"))
    at = {model: place for place, model in enumerate(models)}
    cells = {(row["model"], row["opponent"]): row for row in report.records if row["n_battles"]}
    grid = [[cells.get((model, opponent)) for opponent in models] for model in models]
    builder = FigureBuilder()
    builder.add(
        "heatmap",
        z=[[cell and cell["win_share"] for cell in line] for line in grid],
        zmin=0,
        zmax=1,
        colorscale=_LOSS_TO_WIN,
        showscale=False,
        xgap=3,
        ygap=3,
        hovertext=[[_tip(cell, report) if cell else "" for cell in line] for line in grid],
        hoverongaps=False,
    )
    builder.add(
        "scatter",
        x=[at[opponent] for _, opponent in cells],
        y=[at[model] for model, _ in cells],
        mode="text",
        text=[
            f"<b>{number('win_share', cell['win_share'], '.0%', report.decimals)}</b><br>"
            f"<span style='font-size:10px'>n = {cell['n_battles']:,}</span>"
            for cell in cells.values()
        ],
        textfont={"color": "#222", "size": 12},
        customdata=[list(key) for key in cells],
        hoverinfo="skip",
    )
    for note, own in style.grouped(report.records, "note").items():
        places = [(at[row["opponent"]], at[row["model"]]) for row in own if note]
        style.note_gaps(builder, 0, places, "center", note.replace(" ", "<br>"))
    columns, rows = _headings(models_named(report, models))
    return style.finish_grid(builder, columns, rows, max(150, 42 * len(models)))


def _headings(models: list[str]) -> tuple[list[str], list[str]]:
    """Head the columns and the rows. Slanted names would take the room of the cells."""
    labels = list(map(style.safe_label, models))
    if len(models) * max(map(len, labels)) <= _ROOM_FOR_NAMES:
        return labels, models
    numbers = [f"#{place}" for place in range(1, len(models) + 1)]
    return numbers, [f"{name}  {number}" for name, number in zip(models, numbers, strict=True)]


def _tip(cell: Row, report: Report) -> str:
    model, opponent = map(style.safe_label, models_named(report, (cell["model"], cell["opponent"])))
    return (
        f"{model} against {opponent}<br>{estimate(cell, 'win_share', '.0%')}: "
        f"{cell['wins']:,} won, {cell['ties']:,} tied, {cell['losses']:,} lost"
    )


def _size(report: Report) -> str:
    met = report.table[report.table["n_battles"] > 0]
    return (
        f"n = {counted(met['n_battles'].sum() // 2, 'battle')}, with {span(met['n_battles'])} on "
        f"{span(met['n_prompts'])} prompts for each pair of models that met."
    )


WINS = ReportSpec(
    name="wins",
    title="Win matrix{by}",
    table=wins,
    options=(BY, SCORE, PAIRWISE),
    columns={
        "win_share": Column("Share of wins", ".1%"),
        "wins": Column("Won"),
        "ties": Column("Tied"),
        "losses": Column("Lost"),
    },
    finding=who_wins,
    charts={
        "wins": Chart(
            matrix_chart,
            "win_share",
            sliced=False,
            wide=lambda report: report.table["model"].nunique() > _MOST_ON_A_PHONE,
            key=(
                "Each cell is the row's share of the wins against the column, with a tie as half: "
                "blue above half, and orange below."
            ),
        )
    },
    needs="decided battles",
    size=_size,
    key="A share of wins counts a tie as half, over battles in either order.",
    one_judge=False,
)
