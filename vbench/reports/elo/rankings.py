"""How the models' order differs between battles and scores, and between the judge and people."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.battles import battles
from vbench.analysis.data import StudyData
from vbench.analysis.estimation.estimates import each_model
from vbench.analysis.judges import with_instructions
from vbench.analysis.view import View
from vbench.charts import style
from vbench.charts.figure_builder import FigureBuilder
from vbench.domain.report import Column, Report
from vbench.domain.study import JudgeVersion
from vbench.reports.elo.evidence import USED
from vbench.reports.elo.ratings import ratings, shown
from vbench.reports.elo.request import MEAN, SOURCES, request
from vbench.reports.options import PAIRWISE
from vbench.reports.spec import Chart, ChartContext, ReportSpec
from vbench.reports.wording import on_its_scale
from vbench.stats.correlation import kendall_tau
from vbench.stats.multiple import ranks
from vbench.text.labels import counted, estimate, span

# Each ranking's column of values, its heading, and its name in a sentence.
_RANKINGS = {
    "judge": ("judge_rating", "Judge's battles", "the judge's battles"),
    "human": ("human_rating", "People's battles", "people's battles"),
    "corrected": ("corrected_rating", "Corrected", "the corrected ratings"),
    "judge_score": ("judge_score", "Judge's scores", "the judge's scores"),
    "human_score": ("human_score", "People's scores", "people's scores"),
}
# The pairs that a finding may speak of, with the most telling first.
_TELLING = (
    ("judge", "human"),
    ("human", "human_score"),
    ("judge", "judge_score"),
    ("human", "judge_score"),
    ("judge", "human_score"),
)
_FORMS = {name: "z.2f" if "score" in name else "z.0f" for name in _RANKINGS}


def _scoring_judge(data: StudyData, version: JudgeVersion | None) -> JudgeVersion | None:
    """Take the scores of the pairwise judge's own model if it gave any, or else the usual ones."""
    own = [one for one in data.versions if version and one.judge == version.judge]
    return data.default_judge if not own or data.default_judge in own else own[-1]


def _mean_scores(view: View, source: str, fought: pd.DataFrame) -> pd.DataFrame:
    """Give each model's mean score over the prompts that have battles."""
    cells = view.data.cells
    has_battle = np.zeros(len(view.data.prompts), bool)
    has_battle[fought["cluster"].to_numpy(np.int64)] = True
    models = set(np.unique(fought[["model_a", "model_b"]]).tolist())
    parts = {at: own[has_battle[cells.cluster[own]]] for at, own in view.by_model.items()}
    parts = {at: own for at, own in parts.items() if at in models}
    rows = {
        one.model: (one.score.value, one.score.low, one.score.high)
        for one in each_model(view, source, parts)
    }
    return pd.DataFrame(list(rows.values()), list(rows), ["value", "low", "high"], np.float64)


def kendall(first: "pd.Series[int]", second: "pd.Series[int]") -> float:
    """Give Kendall's τ-b over the models that have both ranks, or NaN if it is undefined."""
    both = first.notna() & second.notna()
    return kendall_tau(*(np.asarray(one[both], np.float64) for one in (first, second)))


def rankings(view: View, version: JudgeVersion | None = None) -> Report:
    """One row for each model, with its place in each ranking."""
    asked = request(view, version, None)
    fought = battles(view, asked.version)
    is_judged, is_voted = fought["judge"].notna(), fought["human"].notna()
    fought = fought[is_judged | is_voted]
    has = is_judged.any(), is_voted.any(), is_judged.any() and is_voted.any()
    values, used, warnings = {}, [], []
    for source, is_there in zip(SOURCES, has, strict=True):
        if is_there and not (source == "corrected" and view.hand_picked_by):
            found = ratings(view, replace(asked, source=source))
            values[source] = found.table.set_index("model").rename(columns={"rating": "value"})
            used.append(found.battles[USED])
            if source != "corrected":  # whose warnings are those of people's
                warnings += [f"{_RANKINGS[source][1]}: {text}" for text in found.warnings]
    scorer = _scoring_judge(view.data, asked.version)
    for source in ("judge", "human") if scorer else ("human",):
        values[f"{source}_score"] = _mean_scores(replace(view, judge=scorer), source, fought)
    table = _table(view, fought, values)
    scorer = scorer if table["judge_score"].notna().any() else None
    return asked.report(
        view,
        table,
        judges=list(dict.fromkeys(filter(None, (asked.version, scorer)))),
        used=pd.concat([*used, table[["judge_score", "human_score"]].round(9)]),
        headline=(
            "model",
            *shown(
                table, *(c for name, own in _RANKINGS.items() for c in (f"{name}_rank", own[0]))
            ),
        ),
        method=_method(view, asked.version, scorer, table),
        warnings=warnings,
    )


def _table(view: View, fought: pd.DataFrame, values: dict[str, pd.DataFrame]) -> pd.DataFrame:
    counts = np.bincount(fought[["model_a", "model_b"]].to_numpy(np.int64).ravel())
    models = pd.Index([view.data.cells.models[at] for at in np.flatnonzero(counts)], dtype="str")
    columns = {"n_battles": pd.Series(counts[counts > 0], models)}
    for name, (column, _, _) in _RANKINGS.items():
        own = values.get(name, pd.DataFrame()).reindex(models, columns=["value", "low", "high"])
        known = own["value"].dropna()
        places = pd.Series(ranks(known.to_numpy(np.float64)), known.index, dtype="Int64")
        columns[f"{name}_rank"], columns[column] = places.reindex(models), own["value"]
        columns[f"{column}_low"], columns[f"{column}_high"] = own["low"], own["high"]
    taus = {
        f"tau_{a}_{b}": kendall(columns[f"{a}_rank"], columns[f"{b}_rank"])
        for a, b in combinations(_RANKINGS, 2)
    }
    table = pd.DataFrame(columns | taus).rename_axis("model").reset_index()
    return table.sort_values(["corrected_rank", "human_rank", "judge_rank"], ignore_index=True)


def _taus(table: pd.DataFrame) -> list[tuple[str, str, float]]:
    found = [(a, b, table[f"tau_{a}_{b}"].max()) for a, b in _TELLING]
    return [one for one in found if pd.notna(one[2])]


def _method(
    view: View, version: JudgeVersion | None, scorer: JudgeVersion | None, table: pd.DataFrame
) -> str:
    taus = "; ".join(
        f"{tau:z.2f} between {_RANKINGS[a][2]} and {_RANKINGS[b][2]}" for a, b, tau in _taus(table)
    )
    sentences = (
        f"Battles give Bradley-Terry ratings that average {MEAN:.0f}, and scores "
        f"({view.criterion.scale}) are means over the prompts that have battles. 95% intervals, "
        f"clustered by {view.data.unit}.",
        *(
            f"The judge of {what} is {with_instructions(view.display, one)}."
            for what, one in (("battles", version), ("scores", scorer))
            if one
        ),
        taus and f"Kendall's τ is 1 for the same order and −1 for its reverse. It is {taus}.",
    )
    return " ".join(filter(None, sentences))


def how_alike(report: Report) -> str:
    table = report.table
    if not (taus := _taus(table)):
        return "There are no two rankings to compare. Add votes, a judge's preferences or scores."
    a, b, tau = taus[0]
    both = table.dropna(subset=[f"{a}_rank", f"{b}_rank"])
    first, second = (both[f"{name}_rank"].to_numpy(np.float64) for name in (a, b))
    same = np.sign(first[:, None] - first) == np.sign(second[:, None] - second)
    pairs, alike = len(both) * (len(both) - 1) // 2, int(np.triu(same, 1).sum())
    what = f"the {len(both)} models"
    if alike < pairs:
        what = f"{alike:,} of {counted(pairs, 'pair')} of models"
    who = f"{_RANKINGS[a][2].capitalize()} and {_RANKINGS[b][2]}"
    said = (
        f"{who} put {what} in the same order. Their rank correlation, Kendall's τ, is {tau:z.2f}, "
        "where 1 is the same order and −1 its reverse."
    )
    if (a, b) == _TELLING[0] and len(taus) > 1:
        a, b, tau = taus[1]
        said += f" Between {_RANKINGS[a][2]} and {_RANKINGS[b][2]}, τ is {tau:z.2f}."
    return said


def rankings_chart(report: Report, context: ChartContext) -> go.Figure:
    """Draw a line through each model's places. Its name is beside its place in the first."""
    table = report.table
    names = [name for name in _RANKINGS if table[f"{name}_rank"].notna().any()]
    rows = report.records
    if names:
        rows = [rows[at] for at in table.sort_values(f"{names[0]}_rank", kind="stable").index]
    builder = FigureBuilder()
    labels = [style.safe_label(context.models.label(row["model"])) for row in rows]
    for start, row in enumerate(rows, 1):
        label, colour = labels[start - 1], context.models.colour(row["model"])
        own = [name for name in names if pd.notna(row[f"{name}_rank"])]
        places = {name: row[f"{name}_rank"] for name in own}
        hovers = [
            f"{label}<br>{_RANKINGS[name][1]}: rank {place}, "
            f"{estimate(row, _RANKINGS[name][0], _FORMS[name])}"
            for name, place in places.items()
        ]
        builder.add(
            "scatter",
            x=[-0.3, *map(names.index, own)],
            y=[start, *places.values()],
            mode="lines",
            line={"color": colour, "width": 1.5},
            hoverinfo="skip",
        )
        builder.add(
            "scatter",
            x=list(map(names.index, own)),
            y=list(places.values()),
            mode="markers",
            marker=context.models.marker(row["model"], size=9),
            hovertext=hovers,
        )
    builder.axis(
        "y",
        tickvals=list(range(1, len(rows) + 1)),
        ticktext=labels,
        range=[len(rows) + 0.5, 0.5],
        showgrid=False,
        zeroline=False,
    )
    builder.axis(
        "x",
        tickvals=list(range(len(names))),
        ticktext=[_RANKINGS[name][1].replace(" ", "<br>") for name in names],
        range=[-0.3, len(names) - 0.7],
        title="Place in each ranking, with the best on top",
        zeroline=False,
    )
    return style.finish(builder, max(140, len(rows) * (36 if len(rows) < 10 else 24)), legend=False)


RANKINGS = ReportSpec(
    name="rankings",
    title="Rankings from battles and from scores",
    table=rankings,
    options=(PAIRWISE,),
    columns={
        **{own[0]: Column(own[1], _FORMS[name]) for name, own in _RANKINGS.items()},
        **{f"{name}_rank": Column(f"Rank, {own[1].lower()}") for name, own in _RANKINGS.items()},
    },
    finding=how_alike,
    charts={
        "rankings": Chart(
            rankings_chart,
            "n_battles",
            wide=True,
            key=(
                "Each line follows one model through the rankings; places have no intervals, so "
                "neighbours may swap by chance."
            ),
        )
    },
    key=lambda report: (
        f"Battles give Bradley-Terry ratings, and scores are means {on_its_scale(report)} over the "
        "prompts that have battles."
    ),
    needs="battles",
    size=lambda report: f"n = {span(report.table['n_battles'])} battles each.",
    one_judge=False,
    opens_with_finding=True,
)
