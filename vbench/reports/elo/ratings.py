"""Each model's rating from its battles, in each slice."""

from dataclasses import dataclass

import pandas as pd

from vbench.analysis.battles import require_prompt_fields
from vbench.analysis.view import View
from vbench.domain.report import Column, Report, Row
from vbench.domain.study import JudgeVersion
from vbench.reports.elo import wording
from vbench.reports.elo.chart import ratings_chart
from vbench.reports.elo.evidence import USED, evidence
from vbench.reports.elo.request import Request, request
from vbench.reports.elo.standings import names_in_words, standings
from vbench.reports.options import BY, PAIRWISE, SCORE, Option
from vbench.reports.spec import Chart, ReportSpec, table_of
from vbench.text.labels import marked_slice

_FLOATS = ("rating", "low", "high", "judge_weight", "length_points")
_WHOLE = ("rank", "rank_low", "rank_high", "n_battles", "n_prompts", "n_voted")
_FIELDS = ("slice", "model", *_FLOATS[:3], *_WHOLE, "unrated", "anchor", *_FLOATS[3:])
_MOST_WARNINGS = 8  # of single slices
COLUMNS = {
    "rating": Column("Rating", "z.0f"),
    "low": Column("95% low", "z.0f"),
    "high": Column("95% high", "z.0f"),
    "n_battles": Column("Battles"),
    "n_voted": Column("Voted on"),
    "unrated": Column("Why unrated"),
    "judge_weight": Column("Judge's weight, λ"),
    "length_points": Column("Points for twice the length", "+z.0f"),
}


@dataclass(frozen=True, slots=True)
class Ratings:
    table: pd.DataFrame
    battles: pd.DataFrame  # as `evidence` gives them
    warnings: list[str]


def ratings(view: View, asked: Request, by: str | None = None) -> Ratings:
    battles, warnings = evidence(view, asked)
    if len(battles):
        require_prompt_fields(view, by)
    rows: list[Row] = []
    slices_of: dict[str, list[str]] = {}
    for value, own in view.slices(battles, by):
        found = standings(own, view.data.cells.models, asked, view.display)
        rows += [{"slice": value} | row for row in found.rows]
        for warning in found.warnings:
            slices_of.setdefault(warning, []).append(marked_slice(by, value, {}, view.display))
    named = [f"{names_in_words(own, 4)}: {text}" if by else text for text, own in slices_of.items()]
    if by and len(named) > _MOST_WARNINGS:
        named[_MOST_WARNINGS:] = ["More slices have such warnings. The table says who is unrated."]
    types = dict.fromkeys(_WHOLE, "Int64") | {"unrated": "str", "anchor": "str"}
    table = table_of(rows, _FIELDS, _FLOATS, **types).assign(
        score_source=asked.source,
        judge=asked.judge.judge if asked.judge else None,
        judge_prompt=asked.judge.prompt if asked.judge else None,
    )
    return Ratings(table, battles, warnings + named)


def shown(table: pd.DataFrame, *columns: str) -> tuple[str, ...]:
    """Keep those of a headline's columns that have something to say."""
    return tuple(name for name in columns if table[name].notna().any())


def elo(
    view: View,
    version: JudgeVersion | None = None,
    by: str | None = None,
    score: str | None = None,
    anchor: str | None = None,
    control: str | None = None,
) -> Report:
    """One row for each slice and model."""
    asked = request(view, version, score, anchor, control)
    found = ratings(view, asked, by)
    voted = ("n_voted",) if asked.source == "corrected" else ()
    return asked.report(
        view,
        found.table,
        used=view.with_slices(found.battles, USED, by),
        headline=(
            *("slice", "rank", "model", "rating", "low", "high", "n_battles", *voted, "n_prompts"),
            *shown(found.table, "unrated"),
        ),
        by=by,
        method=wording.method(view, asked, found.battles),
        of_columns=wording.RANKS_IN_WORDS,
        warnings=found.warnings,
    )


ELO = ReportSpec(
    name="elo",
    title="Ratings from battles{by}",
    table=elo,
    options=(PAIRWISE, BY, SCORE, Option("anchor"), Option("control")),
    columns=COLUMNS,
    finding=wording.best_rated,
    charts={
        "elo": Chart(
            ratings_chart,
            "rating",
            key=wording.key,
        )
    },
    needs="battles to rate",
    size=wording.size,
    key=wording.key,
    one_judge=False,
    in_summary=True,
    opens_with_finding=True,
)
