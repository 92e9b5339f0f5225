"""Which model for which slice."""

import pandas as pd

from vbench.domain.policy import BEST, FITTED, GAIN, MIX, MODEL, TOO_FEW
from vbench.domain.report import Report, Row
from vbench.reports.options import SCORE, Option
from vbench.reports.routing.chart import routing_chart
from vbench.reports.routing.table import LEAST_PROMPTS, routing
from vbench.reports.spec import Chart, ReportSpec, usual_size
from vbench.reports.wording import models_named
from vbench.text.labels import money


def routing_finding(routing: Report) -> str:
    table = routing.table
    if table.empty:
        return "There is nothing to route: that takes two models with costs and scores."
    if not (table["kind"] == FITTED).any():
        return (
            "There is nothing to route: that takes two models with costs and scores on the same "
            "prompts."
        )
    best, fitted, mix = (_shown(routing, kind) for kind in (BEST, FITTED, MIX))
    names = models_named(routing, table.loc[table["kind"] == MODEL, "policy"])
    if fitted["verdict"] == TOO_FEW:
        rated = ", rated for each model" if fitted["score_source"] == "human" else ""
        return (
            "These prompts are too few to tell whether routing gains. That takes "
            f"{LEAST_PROMPTS} different questions{rated}."
        )
    if fitted["models"] in names:
        return _one_model(fitted)
    offer = f"{_offer(fitted)}, within the allowed {_limit(fitted)}"
    bill = f"the monthly bill from {money(best['monthly_bill'])} to {money(fitted['monthly_bill'])}"
    if fitted["verdict"] == GAIN:
        said = f"Routing {offer}. It beats a random mix of models, and takes {bill}."
    else:
        rival = (
            f"{mix['models']} alone" if mix["models"] in names else "a random mix of the same cost"
        )
        said = f"Routing {offer}. It takes {bill}, but is not shown to beat {rival}."
    return said + (f" {_to_settle(fitted)}" if pd.notna(fitted["ratings_needed"]) else "")


def _shown(routing: Report, kind: str) -> Row:
    """Give the row of a kind of policy, with its models under their display names."""
    row = next(row for row in routing.records if row["kind"] == kind)
    baseline = routing.display.model(row["baseline"])
    return row | {"models": routing.phrases[row["models"]], "baseline": baseline}


def _points(row: Row, amount: float) -> str:
    if row["score_source"] == "check":
        return f"{100 * amount:z.1f} percentage points"
    # A limit may be finer than two decimals, and is then given as it was set.
    is_finer = amount == row["max_loss"] != round(amount, 2)
    return f"{amount:{'g' if is_finer else 'z.2f'}} points"


def _limit(row: Row) -> str:
    """Give the allowed loss, and say so where it is not a promise about people's scores."""
    by_judge = " in the judge's scores" if row["score_source"] == "judge" else ""
    return _points(row, row["max_loss"]) + by_judge


def _one_model(row: Row) -> str:
    alone = row["models"] + ("" if row["models"] == row["baseline"] else f", which {_offer(row)}")
    if pd.isna(row["unsettled_saving"]):
        return (
            "Routing gains nothing over a single model here. The cheapest policy within the "
            f"allowed {_limit(row)} sends everything to {alone}."
        )
    return (
        f"No routing policy can be shown to lose at most {_limit(row)} against {row['baseline']}. "
        f"The cheapest single model within that limit is {alone}. {_to_settle(row)}"
    )


def _to_settle(row: Row) -> str:
    question = f"whether a policy that saves {row['unsettled_saving']:.0%} keeps to the limit"
    if pd.notna(row["ratings_needed"]):
        return f"About {row['ratings_needed']:,.0f} more ratings would settle {question}."
    unrated = ", since rating all of these would not" if pd.notna(row["corrected_method"]) else ""
    return f"It would take more prompts to settle {question}{unrated}."


def _offer(row: Row) -> str:
    reference = row["baseline"]
    drop = f"for a quality drop of {_points(row, row['quality_drop'])}"
    if row["quality_drop"] < 0:
        drop = "with no drop in quality here"
    if row["high"] > 0:
        drop += f" (at most {_points(row, row['high'])}, with 95% confidence)"
    if pd.isna(row["saving"]):
        return f"costs {money(row['cost_per_1k'])} per 1,000 prompts {drop} against {reference}"
    return f"saves {row['saving']:z.0%} of the cost of {reference}, {drop}"


def _key(routing: Report) -> str:
    if not (routing.table["kind"] == FITTED).any():
        return "Too few models have costs and scores on the same prompts for any routing."
    fitted = _shown(routing, FITTED)
    if fitted["verdict"] == TOO_FEW:
        return "These prompts are too few to tell whether the fitted policy gains anything."
    beats = "beats" if fitted["verdict"] == GAIN else "is not shown to beat"
    outcome = f"it {beats} a random mix of models of the same cost"
    return (
        f"The fitted policy is the cheapest found that loses at most {_limit(fitted)} against "
        f"{fitted['baseline']}, with 95% confidence, and "
        f"{outcome}."
    )


ROUTING = ReportSpec(
    name="routing",
    title="Routing policies",
    table=routing,
    options=(SCORE, Option("max_loss"), Option("volume"), Option("traffic"), Option("baseline")),
    finding=routing_finding,
    charts={
        "routing": Chart(
            routing_chart, "cost_per_1k", "Routing policies against single models", key=_key
        )
    },
    needs="two prompts with both costs and scores",
    size=lambda report: usual_size(report, rated_for=("corrected", "human")),
    key=_key,
    in_summary=True,
    needs_finding=True,
)
