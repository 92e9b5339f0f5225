"""How well a pairwise judge agrees with people, and with itself when the sides are swapped."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.battles import pairwise_versions, require_prompt_fields
from vbench.analysis.data import StudyData
from vbench.analysis.data.preferences import preferences_of
from vbench.analysis.view import View, naming
from vbench.analysis.warnings.battles import weight_warnings
from vbench.charts.figure_builder import FigureBuilder
from vbench.charts.style import NEUTRAL
from vbench.domain.report import Column, Report, Row
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import BOTH_ORDERS, WINNERS
from vbench.reports.agreement.terms import BOOTSTRAP, perfect_warnings
from vbench.reports.options import BY, PAIRWISE_ALL
from vbench.reports.preferences.outcomes import (
    FEW_PROMPTS,
    MAJORITY,
    naming_columns,
    outcomes,
    share_of,
    signed,
    size_in_battles,
    weighting,
)
from vbench.reports.preferences.paired_dots import line_name, paired_dots
from vbench.reports.spec import Chart, ChartContext, ReportSpec, table_of
from vbench.reports.wording import KAPPA_MEANS, judge_of, version_in
from vbench.stats import bootstrap
from vbench.stats.bootstrap import estimate_of
from vbench.stats.clusters import Floats
from vbench.stats.votes import kappa_draws
from vbench.text.labels import counted, number, slice_label

UNDEFINED = "κ is undefined where the judge and people gave every battle the same outcome."
SHAKY = (
    f"Some rows have votes on fewer than {FEW_PROMPTS} prompts, so their intervals are too narrow."
)
_OUTCOMES = np.array(list(WINNERS.values()))
_COUNTS = ("n_battles", "n_prompts", "n_voted", "n_voted_prompts", "n_swapped", "n_voted_twice")
_OF_THE_JUDGE = ("position_consistency", "first_share", "tie_share")
_OF_TWO_VOTES = (
    "agreement_person",
    "agreement_people",
    "kappa_person",
    "kappa_people",
    "kappa_gap",
)
_MEASURED = (
    "agreement", "agreement_low", "agreement_high", "kappa", "low", "high",
    *(f"{name}{end}" for name in _OF_THE_JUDGE + _OF_TWO_VOTES for end in ("", "_low", "_high")),
)  # fmt: skip
_USED = ["family", "judge", "judge_any", "mirrored", "human", "weight"]


def preferences(
    view: View, by: str | None = None, versions: list[JudgeVersion] | None = None
) -> Report:
    """One row for each slice and judge version; all that have preferences by default."""
    require_prompt_fields(view, by)
    versions = pairwise_versions(view.data, None, None) if versions is None else versions
    frames = {version: outcomes(view, version, by) for version in versions}
    every = next(iter(frames.values()), outcomes(view, None))
    rows = [
        {"slice": value, "judge": version.judge, "judge_prompt": version.prompt}
        | _measures(view, frame.take(places))
        for value, places in view.slice_rows(every, by).items()
        for version, frame in frames.items()
    ]
    table = table_of(rows, ["slice", "judge", "judge_prompt", *_COUNTS, *_MEASURED], _MEASURED)
    # Such a winner sums up both orders, so the order in which a pair is listed means nothing.
    by_order = [name for name in _MEASURED if name.startswith(_OF_THE_JUDGE[:2])]
    table.loc[table["judge_prompt"] == BOTH_ORDERS, by_order] = np.nan
    voted, votes = table[table["n_voted"] > 0], view.data.derived(_vote_counts)[every.index]
    headline = [*naming_columns(versions), "n_battles", "n_prompts"]
    headline += ["n_voted", "agreement", "kappa"] if len(voted) else []
    if has_two := table["n_voted_twice"].any():
        headline += ["n_voted_twice", "kappa_person", "kappa_people", *_OF_TWO_VOTES[:2]]
    for part, whole in (("n_voted", "n_battles"), ("n_voted_twice", "n_voted")):
        if part in headline and table[part].equals(table[whole]):
            headline.remove(part)
    method = ["Cohen's unweighted κ on three outcomes: first, second and tie.", MAJORITY]
    if has_two:
        method.append(
            "A majority is steadier than one person, so to compare like with like, the judge is "
            "also matched with one person, and one person with another, on the same battles: "
            "those with two votes or more."
        )
    method.append(
        f"The 95% intervals of κ are from {bootstrap.in_words(table['n_prompts'].max())}."
    )
    warnings = weight_warnings(view, every) if versions else []
    warnings += [UNDEFINED] if voted["kappa"].isna().any() else []
    warnings += [SHAKY] if (voted["n_voted_prompts"] < FEW_PROMPTS).any() else []
    warnings += perfect_warnings(table, "low", "kappa_person_low", "kappa_people_low")
    return signed(
        view,
        table,
        [
            view.with_slices(frame, _USED, by)
            .assign(first=votes[:, 0], second=votes[:, 1])
            .assign(ties=votes[:, 2])
            for frame in frames.values()
        ],
        headline=(*headline, "n_swapped", *_OF_THE_JUDGE),
        by=by,
        judges=versions,
        asked=naming(versions),
        ci=BOOTSTRAP,
        method=" ".join(method) + weighting(every) if len(voted) else "",
        of_columns=(
            "Same in both orders is the share of pairs, judged both ways round, with the same "
            "winner or a tie both times. First wins and Ties are shares of all the judge's "
            "battles, and the second answer wins the rest. Shares have 95% intervals clustered by "
            "prompt."
        ),
        warnings=warnings,
    )


def _vote_counts(data: StudyData) -> Floats:
    """Count each battle's votes (a row) for each of `_OUTCOMES`."""
    found = preferences_of(data)
    battle, outcome = found.votes["battle"].to_numpy(np.int64), found.votes["outcome"].to_numpy()
    size = len(found.battles)
    counts = [np.bincount(battle[outcome == one], minlength=size) for one in _OUTCOMES]
    return np.column_stack(counts).astype(np.float64)


def _measures(view: View, frame: pd.DataFrame) -> dict[str, Any]:
    judged = frame[frame["judge"].notna()]
    swapped = judged[judged["mirrored"].notna() & (judged["swapped"] > judged.index)]
    voted = frame[frame["judge_any"].notna() & frame["human"].notna()]
    twice = voted[voted["n_votes"] > 1]
    found = {
        "position_consistency": share_of(swapped, swapped["judge"] == swapped["mirrored"]),
        "first_share": share_of(judged, judged["judge"] == WINNERS["a"]),
        "tie_share": share_of(judged, judged["judge"] == WINNERS["tie"]),
        "agreement": share_of(voted, voted["judge_any"] == voted["human"], voted["weight"]),
    }
    sizes = len(judged), found["tie_share"].n, len(voted), found["agreement"].n
    row: dict[str, Any] = dict(zip(_COUNTS, (*sizes, len(swapped), len(twice)), strict=True))
    for name, one in found.items():
        row |= one.columns(name, f"{name}_")
    if len(voted):
        judge, human, weight = (voted[name].to_numpy() for name in ("judge_any", "human", "weight"))
        draws = kappa_draws([judge], human, weight, voted["family"].to_numpy(np.int64), view.seed)
        row |= estimate_of(draws[:, 0], found["agreement"].n).columns("kappa")
    return row | (_beside_people(view, twice) if len(twice) else {})


def _beside_people(view: View, twice: pd.DataFrame) -> dict[str, Any]:
    """Match each vote with the judge and with every other vote. A battle counts once in all."""
    counts = view.data.derived(_vote_counts)[twice.index]
    votes = counts.sum(axis=1)
    one, other = np.array(list(product(range(len(_OUTCOMES)), repeat=2))).T
    # For each battle (a row), the share of its ordered pairs of votes that have each two outcomes.
    shares = counts[:, one] * (counts[:, other] - (one == other)) / (votes * (votes - 1))[:, None]
    battle, kind = np.nonzero(shares)
    judge, weight = twice["judge_any"].to_numpy(), twice["weight"].to_numpy()
    draws = kappa_draws(
        [judge[battle], _OUTCOMES[other[kind]]],
        _OUTCOMES[one[kind]],
        weight[battle] * shares[battle, kind],
        twice["family"].to_numpy(np.int64)[battle],
        view.seed,
    )
    with_judge = (counts * (judge[:, None] == _OUTCOMES)).sum(axis=1) / votes
    prompts = twice["family"].nunique()
    found = (
        share_of(twice, with_judge, weight),
        share_of(twice, shares[:, one == other].sum(axis=1), weight),
        *(estimate_of(own, prompts) for own in (*draws.T, draws[:, 0] - draws[:, 1])),
    )
    cells = (own.columns(name, f"{name}_") for name, own in zip(_OF_TWO_VOTES, found, strict=True))
    return {name: value for own in cells for name, value in own.items()}


def _against_people(row: Row) -> str:
    if pd.isna(row["kappa_gap_low"]) or row["n_voted_prompts"] < FEW_PROMPTS:
        return ""
    judge, people = (f"{row[name]:z.2f}" for name in ("kappa_person", "kappa_people"))
    if row["kappa_gap_high"] < 0 or row["kappa_gap_low"] > 0:
        how = "less" if row["kappa_gap_high"] < 0 else "more"
        return (
            f" It agrees with one person clearly {how} than two people agree with each other (κ "
            f"{judge} against {people})."
        )
    return (
        f" Its κ with one person is {judge} and that of two people is {people}, a gap that could "
        "be chance."
    )


def how_it_agrees(report: Report) -> str:
    """Describe the first judge version that decided any of these battles."""
    rows = [row for row in report.records if row["n_battles"]]
    if not rows:
        return "No judge has decided these battles."
    judge, rows = (
        judge_of(report, rows[0]),
        [row for row in rows if version_in(row) == version_in(rows[0])],
    )
    known = sorted((row for row in rows if pd.notna(row["low"])), key=lambda row: row["kappa"])
    if len(known) > 1:
        low, high = (
            f"{row['kappa']:z.2f} on {slice_label(report, row['slice'])}"
            for row in (known[0], known[-1])
        )
        overlap = "" if known[0]["high"] < known[-1]["low"] else " That gap could be chance."
        return (
            f"The agreement of {judge} with people's majority, κ, runs from {low} to {high} "
            f"({KAPPA_MEANS}).{overlap}"
        )
    row = max(rows, key=lambda row: (row["n_voted"], row["n_swapped"]))
    who = f"On {slice_label(report, row['slice'])}, {judge}" if report.by else judge
    if not row["n_voted"]:
        unknown = f"Nobody has voted on the battles of {judge}, so its agreement is not known."
        return f"{unknown} {'' if report.by else consistency_in_words(row)}".strip()
    return (
        f"{who} agrees with people's majority in {row['agreement']:.1%} of "
        f"{counted(row['n_voted'], 'battle')}. Its κ is {number('kappa', row['kappa'])}, where "
        f"{KAPPA_MEANS}.{_against_people(row)}"
    )


def consistency_in_words(row: Row, who: str = "It") -> str:
    if not row["n_swapped"]:
        return f"{who} judged no pair in both orders, so its consistency is not known."
    same, pairs = row["position_consistency"], counted(row["n_swapped"], "pair")
    if pd.isna(same):
        return f"{who} gives one winner for both orders, so its consistency is not known."
    return f"{who} makes the same choice in both orders in {same:.1%} of {pairs}."


def kappa_chart(report: Report, _: ChartContext) -> go.Figure:
    series = {
        "Judge and majority": ("kappa", "n_voted"),
        "Judge and one person": ("kappa_person", "n_voted_twice"),
        "Two people": ("kappa_people", "n_voted_twice"),
    }
    rows = report.records
    names = [", ".join(line_name(report, row)) or "All battles" for row in rows]
    ends = report.table[["kappa", "low", "kappa_person_low", "kappa_people_low"]].min().min()
    return paired_dots(
        FigureBuilder(),
        rows,
        names,
        series,
        "z.2f",
        (0, " no κ"),
        title="Agreement (κ), with 95% interval",
        range=[min(0, ends) - 0.03, 1.03],
        dtick=0.2,
        zerolinecolor=NEUTRAL,
    )


_KEY = (
    f"κ is unweighted, over wins, ties and losses ({KAPPA_MEANS}); a majority is steadier than one "
    "person, so only κ with one person compares with that of two people."
)
PREFERENCES = ReportSpec(
    name="preferences",
    title="Agreement on battles between judge and people{by}",
    table=preferences,
    options=(BY, PAIRWISE_ALL),
    columns={
        "n_voted": Column("With votes"),
        "agreement": Column("Agrees with majority", ".1%"),
        "kappa": Column("κ with majority"),
        "n_voted_twice": Column("With two votes"),
        "kappa_person": Column("κ, judge and person"),
        "kappa_people": Column("κ, two people"),
        "agreement_person": Column("Judge and person agree", ".1%"),
        "agreement_people": Column("Two people agree", ".1%"),
        "n_swapped": Column("Pairs in both orders"),
        "position_consistency": Column("Same in both orders", ".1%"),
        "first_share": Column("First wins", ".1%"),
        "tie_share": Column("Ties", ".1%"),
    },
    finding=how_it_agrees,
    charts={"preferences": Chart(kappa_chart, "kappa", narrow=True, key=_KEY)},
    key=_KEY,
    needs="judged battles",
    size=size_in_battles,
    one_judge=False,
    in_summary=True,
    opens_with_finding=True,
)
