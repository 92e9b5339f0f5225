"""A head-to-head report in words, and which of its slices are worth showing."""

import pandas as pd

from vbench.domain.report import Report, Row
from vbench.reports.wording import models_named, on_its_scale
from vbench.text.labels import counted, with_and

OUTCOMES = {"wins": "win_share", "ties": "tie_share", "losses": "loss_share"}  # of model A
_SOURCES = {"judge": "the judge's scores", "human": "people's ratings", "check": "the checks"}
_NAMED = 2


def leads(report: Report, model: str) -> list[Row]:
    """List the slices in which a model leads, by the near end of the interval, largest first."""
    own = [row for row in report.records[1:] if row["leader"] == model]
    own = [
        row | {"description": report.phrases.get(row["description"], row["description"])}
        for row in own
    ]
    return sorted(own, key=lambda row: -min(abs(row["low"]), abs(row["high"])))


def _gap(report: Report) -> str:
    row = report.records[0]
    if row["score_source"] == "check":
        return f"{100 * row['difference']:z.1f} percentage points"
    return f"{row['difference']:z.2f} points {on_its_scale(report)}"


def _on(rows: list[Row]) -> str:
    more = [counted(len(rows) - _NAMED, "other slice")] if len(rows) > _NAMED else []
    return with_and([*(row["description"] for row in rows[:_NAMED]), *more])


def who_leads(report: Report) -> str:
    if report.table.empty:
        return ""
    return f"By {_SOURCES[report.records[0]['score_source']]}, {_outcome(report)}."


def _outcome(report: Report) -> str:
    whole = report.records[0]
    pair = whole["model_a"], whole["model_b"]
    a, b = models_named(report, pair)
    counts = (
        f"wins {whole['wins']:,}, ties {whole['ties']:,} and loses {whole['losses']:,} of "
        f"{counted(whole['n'], 'prompt')}"
    )
    record = f"It {counts}" if whole["n"] else "No prompt has a score for both"
    if pd.isna(whole["difference"]):
        return f"{a} {counts} against {b}, which is too few for a test"
    if pd.isna(whole["p_value"]):
        return f"{a} is ahead of {b} by {_gap(report)} on these hand-picked cases. {record}"
    if whole["leader"] == pair[0]:
        but = f", but {b} leads on {_on(others)}" if (others := leads(report, pair[1])) else ""
        return f"{a} beats {b} by {_gap(report)}. {record}{but}"
    places = [
        f"{name} leads on {_on(own)}"
        for name, model in zip((a, b), pair, strict=True)
        if (own := leads(report, model))
    ]
    but = f", but {', and '.join(places)}" if places else ""
    if abs(whole["difference"]) < 1e-9:
        return f"{a} is level with {b}. {record}{but}"
    return f"{a} is ahead of {b} by {_gap(report)}, which could be chance. {record}{but}"


def search_in_words(report: Report) -> str:
    """Say how many slices were tested, and in how many each model leads."""
    whole, tested = report.records[0], report.table["p_value"][1:].count()
    if not tested:
        return "No slice was tested."
    pair = whole["model_a"], whole["model_b"]
    counts = {report.display.model(model): len(leads(report, model)) for model in pair}
    if tested == 1:
        leader = next((model for model, n in counts.items() if n), "neither model")
        return f"One slice was tested, and {leader} leads in it."
    found = with_and([f"{model} leads in {n or 'none'}" for model, n in counts.items()])
    found = found if any(counts.values()) else "neither model has a lead beyond chance in any"
    return f"Of {counted(tested, 'slice')} tested, {found}."
