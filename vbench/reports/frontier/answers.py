"""Which model is the cheapest that is good enough, in words."""

import pandas as pd

from vbench.charts.style import grouped
from vbench.domain.errors import listing
from vbench.domain.report import Report, Row
from vbench.domain.schema import Scale
from vbench.text.labels import (
    MISSING,
    SOURCE_WORDS,
    estimate,
    field_label,
    number,
    out_of,
    slice_label,
)

SAFE = 0.95
_MOST_NAMED = 4  # slices for one model


def target_in_words(row: Row, scale: Scale) -> str:
    if row["metric"] == "accuracy":
        return f"{100 * row['good_enough']:.4g}% accuracy"
    return f"a score of {out_of(row['good_enough'], scale)}"


def _chance(share: float) -> str:
    """Write a chance, which is never quite 0 or 1."""
    if pd.isna(share):
        return "unknown"
    return "over 99%" if share > 0.99 else "under 1%" if share < 0.01 else f"{share:.0%}"


def _choices(rows: list[Row]) -> tuple[Row | None, Row | None, Row | None]:
    """Give a slice's cheapest model to reach the target, the cheapest safe one, and the best."""
    placed = [row for row in rows if pd.notna(row["on_frontier"])]
    return (
        next((row for row in placed if row["is_cheapest"]), None),
        next((row for row in placed if row["p_good_enough"] >= SAFE), None),
        max(placed, key=lambda row: row[row["metric"]], default=None),
    )


def _offer(row: Row, scale: Scale) -> str:
    is_share = row["metric"] == "accuracy"
    result = number("accuracy", row["accuracy"]) if is_share else out_of(row["score"], scale)
    return f"{result} for {estimate(row, 'cost_per_1k')} per 1,000 prompts"


def cheapest_good_enough(frontier: Report) -> str:
    placed = [row for row in frontier.records if pd.notna(row["on_frontier"])]
    if not placed:
        return "No model here has both a cost and a score."
    first, scale, name = placed[0], frontier.scale, frontier.display.model
    meaning = " (the share of answers that pass)" if first["metric"] == "accuracy" else ""
    target = f"{target_in_words(first, scale)}{meaning}, {SOURCE_WORDS[first['score_source']]}"
    if frontier.by:
        return _by_slice(frontier, target)
    pick, safe, best = _choices(placed)
    if pick is None:
        assert best is not None
        return (
            f"No model with a known cost reaches {target}. {name(best['model'])} comes nearest, "
            f"with {_offer(best, scale)}. The chance that it is good enough is "
            f"{_chance(best['p_good_enough'])}."
        )
    said = (
        f"{name(pick['model'])} is the cheapest model to reach {target}. It gets "
        f"{_offer(pick, scale)}. The chance that it is good enough is "
        f"{_chance(pick['p_good_enough'])}"
    )
    if safe is pick:
        return f"{said}."
    if safe is None:
        return f"{said}, and no model is {SAFE:.0%} sure to be."
    return (
        f"{said}; the cheapest safe choice is {name(safe['model'])} "
        f"({_chance(safe['p_good_enough'])})."
    )


def _by_slice(frontier: Report, target: str) -> str:
    won: dict[str, list[str]] = {}
    missed = []
    for value, rows in grouped(frontier.records, "slice").items():
        (pick, _, best), name = _choices(rows), slice_label(frontier, value)
        if pick:
            sure: str = (
                ""
                if pd.isna(pick["p_good_enough"])
                else f" ({_chance(pick['p_good_enough'])} sure)"
            )
            won.setdefault(frontier.display.model(pick["model"]), []).append(name + sure)
        elif best:
            missed.append(name)
    if not won:
        return f"No model with a known cost reaches {target}, in any slice."
    claims = "; ".join(f"{model} for {listing(own, _MOST_NAMED)}" for model, own in won.items())
    return f"The cheapest model to reach {target}, is {claims}." + (
        f" None reaches it for {listing(missed, _MOST_NAMED)}." if missed else ""
    )


def answers(frontier: Report) -> pd.DataFrame:
    """Give each slice's answer as text, under headings in words."""
    rows, name = [], frontier.display.model
    for value, own in grouped(frontier.records, "slice").items():
        pick, safe, best = _choices(own)
        none = f"None; {name(best['model'])} is nearest" if best else "Too few scores"
        shown = pick or best
        rows.append(
            {
                field_label(frontier.by or "slice"): slice_label(frontier, value),
                "Cheapest to reach it": name(pick["model"]) if pick else none,
                "Its result": estimate(shown, shown["metric"]) if shown else MISSING,
                "Cost per 1,000": number("cost_per_1k", shown["cost_per_1k"]) if shown else MISSING,
                "Chance good enough": _chance(shown["p_good_enough"]) if shown else MISSING,
                f"Cheapest that is {SAFE:.0%} sure": name(safe["model"]) if safe else "None",
            }
        )
    return pd.DataFrame(rows)
