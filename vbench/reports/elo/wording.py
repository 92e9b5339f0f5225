"""Ratings in words: their method, their size and their finding."""

from collections.abc import Iterable, Sequence

import pandas as pd

from vbench.analysis.judges import with_instructions
from vbench.analysis.view import View
from vbench.charts.style import grouped
from vbench.domain.report import Report, Row
from vbench.reports.elo.request import MEAN, Request
from vbench.reports.elo.standings import ABOVE, NEVER_LOST, names_in_words
from vbench.reports.wording import POSITIONS_KEY, models_named
from vbench.text.labels import counted, slice_label, span

RANKS_IN_WORDS = (
    "Beside each rank is the range that it may truly have among the rated models, by tests of "
    "all their pairs at 95%."
)
NOTHING = "No model can be rated from these battles."
_WHOSE = {
    "judge": "By the judge's preferences",
    "human": "By people's votes",
    "corrected": "By the judge's preferences, corrected by people's votes",
}


def method(view: View, asked: Request, battles: pd.DataFrame) -> str:
    judge = with_instructions(view.display, asked.judge)
    whose = {
        "judge": f"the preferences of {judge}",
        "human": "people's majority in each battle",
        "corrected": f"the preferences of {judge}, corrected by people's votes (PPI++)",
    }[asked.source if asked.judge or asked.source == "judge" else "human"]
    level, origin = f"They average {MEAN:.0f}", "that average"
    if asked.anchor:
        level = f"{view.display.model(asked.anchor.model)} is fixed at {asked.anchor.rating:g}"
        origin = "that model"
    sentences = [
        f"Bradley-Terry ratings from {whose}. A tie is half a win, and a lead of 400 points means "
        "odds of 10 to 1.",
        "They are controlled for length, as if both outputs were equally long."
        if asked.control
        else "",
        f"{level}, and each 95% interval is for the gap to {origin}, clustered by "
        f"{view.data.unit}.",
    ]
    chances = battles.loc[battles["outcome"].notna(), "inclusion_probability"]
    if asked.source != "judge" and chances.notna().any() and not view.hand_picked_by:
        sentences.append("Votes are weighted by their battles' chance of being drawn.")
    if asked.source == "corrected" and chances.isna().any():
        sentences.append(
            "Votes whose chance of being drawn is not known are taken to be a random sample for "
            "each pair of models."
        )
    return " ".join(filter(None, sentences))


def size(report: Report) -> str:
    table = report.table
    said = f"n = {span(table['n_battles'])} battles on {span(table['n_prompts'])} prompts each"
    if report.asked["score"] == "corrected":
        said += f", {span(table['n_voted'])} of them voted on"
    return f"{said}."


def key(report: Report) -> str:
    level = f"that average {MEAN:.0f}"
    if (anchors := report.table["anchor"].dropna()).size:
        level = f"relative to {report.display.model(anchors.iloc[0])}"
    within = " within each slice" if report.by else ""
    within += ", controlled for length" if report.asked["control"] else ""
    return (
        f"These are Bradley-Terry ratings {level}{within}, where a lead of 400 points means odds "
        f"of 10 to 1; {POSITIONS_KEY}."
    )


def rated(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if pd.notna(row["rating"])]


def with_interval(row: Row) -> str:
    """Write a rating, with its interval unless it is the anchor's or has none."""
    ends = f" [{row['low']:z.0f}, {row['high']:z.0f}]" if row["low"] < row["high"] else ""
    return f"{row['rating']:z.0f}{ends}"


def rank_range(row: Row) -> str:
    low, high = row["rank_low"], row["rank_high"]
    return f"{low:.0f}" if low == high else f"{low:.0f}–{high:.0f}"


def whose(report: Report) -> str:
    return _WHOSE[report.asked["score"] if report.judges else "human"]


def _names(report: Report, rows: Iterable[Row]) -> list[str]:
    return models_named(report, (row["model"] for row in rows))


def _unbeaten(report: Report, rows: Sequence[Row]) -> list[str]:
    return _names(report, (row for row in rows if row["unrated"] in (NEVER_LOST, ABOVE)))


def best_rated(report: Report) -> str:
    rows = rated(report.records)
    if not rows:
        unbeaten = _unbeaten(report, report.records)
        if report.by or not unbeaten:
            return NOTHING
        return (
            f"{whose(report)}, {names_in_words(unbeaten, 3)} never lost, and no model can be rated."
        )
    if report.by:
        return _best_by_slice(report)
    best, start = rows[0], f"{whose(report)}, "
    if unbeaten := _unbeaten(report, report.records):
        start += f"{names_in_words(unbeaten, 3)} never lost to the rest and cannot be rated; "
    among = " of the rated models" if len(rows) < len(report.records) else ""
    if len(level := _names(report, (row for row in rows if row["rank"] == 1))) > 1:
        who = names_in_words(level, 3)
        return f"{start}{who} share the highest rating{among}, {best['rating']:z.0f}."
    leader, second, *_ = _names(report, rows)
    said = (
        f"{start}{leader} has the highest rating{among}, {best['rating']:z.0f} over "
        f"{counted(best['n_battles'], 'battle')}"
    )
    if best["rank_high"] == 1:
        return f"{said}, and is clearly ahead of {second}."
    rivals = _names(report, (row for row in rows[1:] if row["rank_low"] == 1))
    over = f" over {names_in_words(rivals, 2)}" if rivals else ""
    return f"{said}, but its lead{over} could be chance."


def _by_slices(names: dict[str, list[str]]) -> str:
    """Say in which slices each name holds, starting with those that hold most often."""
    most = sorted(names.items(), key=lambda pair: -len(pair[1]))
    claims = [f"{who} for {names_in_words(slices, 3)}" for who, slices in most[:3]]
    if rest := sum(len(slices) for _, slices in most[3:]):
        claims.append(f"others for {rest} more")
    return "; ".join(claims)


def _best_by_slice(report: Report) -> str:
    led: dict[str, list[str]] = {}
    unbeaten: dict[str, list[str]] = {}
    clear = total = 0
    for value, own in grouped(report.records, "slice").items():
        label, top = slice_label(report, value), [row for row in rated(own) if row["rank"] == 1]
        if top:
            led.setdefault(names_in_words(_names(report, top), 2), []).append(label)
            clear, total = clear + (top[0]["rank_high"] == 1), total + 1
        if names := _unbeaten(report, own):
            unbeaten.setdefault(names_in_words(names, 2), []).append(label)
    sure = (
        f"The lead is clear in {clear} of {counted(total, 'slice')}"
        if clear
        else "No lead is clear"
    )
    said = f"{whose(report)}, the highest rated is {_by_slices(led)}. {sure}."
    if unbeaten:
        said += (
            " Models that never lost to the rest cannot be rated, and are left out: "
            f"{_by_slices(unbeaten)}."
        )
    return said
