"""The routing report, and the policy that it measures."""

import math
import re
from collections.abc import Mapping
from dataclasses import fields, replace
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd

from vbench.analysis.estimation import provenance
from vbench.analysis.estimation.estimates import each_model
from vbench.analysis.estimation.observations import CENSUS
from vbench.analysis.name_lookup import real_name
from vbench.analysis.view import View
from vbench.analysis.warnings.comparability import cost_warnings, score_warnings
from vbench.analysis.warnings.judge_trust import policy_trust_warning
from vbench.domain.config import Config
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.policy import FITTED, MODEL, NO_GAIN, TOO_FEW, Policy, RoutingReport
from vbench.domain.report import Report
from vbench.domain.vocabulary import BUCKETS, POOLED, UNKNOWN
from vbench.reports.routing.evaluation import PolicyEvaluator
from vbench.reports.routing.evidence import ScoreTables, people_and_groups, tabulate
from vbench.reports.routing.labels import (
    CELLS,
    ROUTED_BANDS,
    cells_of,
    has_own_buckets,
    router_labels,
)
from vbench.reports.routing.search import PolicySearch
from vbench.reports.routing.traffic import checked_traffic
from vbench.reports.spec import table_of
from vbench.stats.crossfit import FOLDS
from vbench.text.labels import POOLED_MARK, counted

LEAST_PROMPTS = 30
MONTHLY_VOLUME, MOST_VOLUME = 100_000, 10**12
_LOSS_SHARE = 0.02  # of the scale's range
_MEASURED = (
    "score", "score_low", "score_high", "cost_per_1k", "cost_low", "cost_high", "saving",
    "saving_low", "saving_high", "quality_drop", "low", "high", "gain", "gain_low", "gain_high",
    "unsettled_saving",
)  # fmt: skip
_POOLING = (
    f"{POOLED_MARK} Pooled: each band and bucket draws on the ratings of the whole study, so a "
    "model's score may differ from the leaderboard's."
)
_SHOWN = ("score", "cost_per_1k", "saving", "quality_drop", "monthly_bill", "models")


def score_bounds(view: View, source: str) -> tuple[float, float]:
    return (0, 1) if source == "check" else (view.criterion.scale.low, view.criterion.scale.high)


def usual_loss(view: View, source: str) -> float:
    low, high = score_bounds(view, source)
    return round(_LOSS_SHARE * (high - low), 6)


def routing(
    view: View,
    score: str | None = None,
    max_loss: float | None = None,
    volume: int | None = None,
    traffic: Mapping[str, float] | None = None,
    labels: pd.DataFrame | None = None,
    baseline: str | None = None,
) -> RoutingReport:
    """One row for each policy. The fitted one is the policy that is saved.

    Fit a policy and measure it. A caller that has the `router_labels` can pass them.
    """
    view.refuse_hand_picked("A routing policy")
    source = view.best_source(score, None)
    bounds = score_bounds(view, source)
    max_loss = usual_loss(view, source) if max_loss is None else max_loss
    volume = MONTHLY_VOLUME if volume is None else volume
    _check(max_loss, volume, bounds[1] - bounds[0])
    shares = checked_traffic(traffic)
    baseline = baseline and real_name(view.data, MODEL, baseline, view.data.models)
    overall = each_model(view, source)
    labels = router_labels(view) if labels is None else labels
    tables, warnings = tabulate(view, overall, labels, shares)
    rows, search, against = [], None, None
    if tables:
        evaluator = PolicyEvaluator(tables, _baseline(tables, baseline), bounds)
        search, against = (
            PolicySearch(evaluator, max_loss, view.seed),
            tables.models[evaluator.baseline],
        )
        rows = search.rows(is_best=evaluator.baseline == _baseline(tables, None))
        warnings += _advice(view, search)
        if score is None and source == "judge" and len(view.ratings):
            warnings.append(
                "The limit is kept in the judge's scores, so by people's the policy may lose "
                "more. The ratings are too few to correct them, or do not reach every model and "
                "prompt."
            )
    is_pooled = bool(tables and tables.is_pooled)
    estimated = {one.model for one in overall if one.is_cost_estimated}
    table = _table(rows, volume, estimated, tables).assign(
        max_loss=float(max_loss),
        baseline=against,
        corrected_method=POOLED if is_pooled else None,
        score_source=source,
        **provenance.judge_columns(view, source),
    )
    if tables and _is_too_few(tables, source):
        table.loc[table["kind"] == FITTED, "verdict"] = TOO_FEW
    people = view.data.derived(people_and_groups)[0][labels.index]
    routed_by = np.array([cells_of(labels), labels["has_text"], people], np.int32)
    digest = sha256(routed_by.tobytes()).hexdigest()
    counts = ("n",) if source in CENSUS else ("n", "n_rated")
    options: dict[str, Any] = {"max_loss": float(max_loss), "volume": int(volume)}
    options |= {"baseline": baseline} if baseline else {}
    method = _method(tables, max_loss, volume, shares) if tables else ""
    if tables:
        measure = "Accuracy" if source == "check" else "Scores"
        whose = provenance.source_words(view, source, is_pooled=is_pooled)
        method = f"{measure} from {whose}. {method}{provenance.assumption(view, source)}"
    report = view.report(
        table,
        used=provenance.used(view, source, None, is_pooled=is_pooled).assign(labels=digest),
        headline=("policy", *counts, *_SHOWN),
        source=source,
        ci=f"95-clustered-by-{tables.clustered_by if tables else 'prompt'},cross-fit-{FOLDS}",
        method=f"{method} {_POOLING}" if is_pooled else method,
        warnings=warnings + score_warnings(view, source, overall) + cost_warnings(view, overall),
        trust_warning=policy_trust_warning(view, source) if tables else "",
        asked={**options, "traffic": shares or None},
    )
    options |= {f"traffic.{name}": share for name, share in shares.items()}
    signed = ";".join([report.signature.slice, *(f"{k}={v}" for k, v in options.items())])
    phrases = {text: _renamed(view, text) for text in table["models"]}
    phrases |= {"score": "Accuracy"} if source == "check" else {}
    report = replace(report, signature=replace(report.signature, slice=signed), phrases=phrases)
    return RoutingReport(
        **{field.name: getattr(report, field.name) for field in fields(Report)},
        fitted=_policy(view, table, search) if search else None,
    )


def _renamed(view: View, models: str) -> str:
    """Put display names into a policy's list of models, such as `a 80%, b 20%`."""
    names = "|".join(map(re.escape, view.data.cells.models))
    one = rf"(?:^|(?<=%, ))(?:{names})(?= \d+%(?:, |$)|$)"
    return re.sub(one, lambda found: view.display.model(found[0]), models)


def _check(max_loss: float, volume: int, span: float) -> None:
    if not isinstance(max_loss, int | float) or not 0 <= max_loss <= span:
        raise VbenchError(
            f"The quality loss {quoted(max_loss)} does not fit these scores",
            f"Give one from 0 to {span:g}, in the score's own units.",
        )
    if not isinstance(volume, int | float) or not 1 <= volume <= MOST_VOLUME or volume % 1:
        raise VbenchError(
            f"{quoted(volume)} is not a monthly volume",
            f"Give a whole number of prompts from 1 to {MOST_VOLUME:,}.",
        )


def _baseline(tables: ScoreTables, wanted: str | None) -> int:
    """Find the model that was named, or else the one with the highest score."""
    routed = tables.models[: tables.routed]
    if wanted is None:
        scores, costs = (
            np.average(x[:, : tables.routed], 0, tables.traffic)
            for x in (tables.scores, tables.costs)
        )
        return int(np.lexsort((costs, -scores.round(12)))[0])
    if wanted not in routed:
        raise VbenchError(
            f"The baseline {quoted(wanted)} is no model with costs and scores here",
            f"Use one of: {listing(routed)}.",
        )
    return routed.index(wanted)


def _is_too_few(tables: ScoreTables, source: str) -> bool:
    rated = tables.n_rated if source == "human" else None
    return bool(
        min(tables.clusters.max() + 1, LEAST_PROMPTS if rated is None else rated) < LEAST_PROMPTS
    )


def _table(
    rows: list[dict[str, Any]], volume: int, estimated: set[str], tables: ScoreTables | None
) -> pd.DataFrame:
    columns = ["policy", "kind", "models", "n", "n_rated", *_MEASURED, "verdict", "ratings_needed"]
    table = table_of(
        rows, columns, _MEASURED, n_rated="Int64", ratings_needed="Int64", verdict="str"
    )
    routed = tables.models[: tables.routed] if tables else []
    bills = table[["cost_per_1k", "cost_low", "cost_high"]] * volume / 1000
    return table.assign(
        monthly_bill=bills["cost_per_1k"],
        monthly_bill_low=bills["cost_low"],
        monthly_bill_high=bills["cost_high"],
        volume=int(volume),
        cost_estimated=table["policy"]
        .isin(estimated)
        .where(table["kind"] == MODEL, bool(estimated.intersection(routed))),
    )


def _advice(view: View, search: PolicySearch) -> list[str]:
    tables, advice = search.evaluator.tables, []
    if tables.routed > 1 and has_own_buckets(view):
        advice.append(
            "A router cannot tell this study's own buckets, so it routes by band alone (how a "
            "prompt mixes scripts)."
        )
    configs = [_config(view, tables.models[at]) for at in np.unique(search.chosen)]
    if len({config.model for config in configs}) < len(configs):
        advice.append(
            "The policy uses two configs of one model. Router.route gives the model's name, and "
            "Router.settings its settings."
        )
    return advice


def _method(tables: ScoreTables, max_loss: float, volume: int, shares: dict[str, float]) -> str:
    mix = listing(f"{name} {100 * share:.3g}%" for name, share in shares.items())
    return (
        f"The fitted policy is the cheapest found whose drop in quality is at most {max_loss:g} at "
        "the top of its interval, which is a one-sided 95% bound. Choosing a policy on these "
        "prompts flatters it, so its drop is raised by an amount measured in "
        f"{min(FOLDS, tables.groups.max() + 1)} folds grouped by {tables.grouped_by}. The random "
        "mix is the best one at its cost. The simple rule sends heavily code-mixed and romanised "
        "prompts to the baseline, and the rest to the cheapest model. 95% intervals, clustered by "
        f"{tables.clustered_by}. Bills are for {counted(int(volume), 'prompt')} a month, "
        + (f"and all figures for traffic of {mix}." if shares else "mixed as in the study.")
    )


def _config(view: View, name: str) -> Config:
    configs = view.data.by_model
    config: Config = configs["config"].array[view.data.cells.models.index(name)]
    return config


def _policy(view: View, table: pd.DataFrame, search: PolicySearch) -> Policy:
    tables, (policy, fallback) = search.evaluator.tables, search.routes
    chosen = dict(zip(CELLS, (tables.models[at] for at in policy), strict=True))
    by_band = bool((CELLS.get_level_values("bucket") == UNKNOWN)[tables.cells].all())
    routes = {
        band: {bucket: chosen[band, UNKNOWN if by_band else bucket] for bucket in BUCKETS}
        for band in ROUTED_BANDS
    }
    default = tables.models[fallback]
    names = {default, *(name for row in routes.values() for name in row.values())}
    fitted = table[table["kind"] == FITTED]
    row = (fitted if len(fitted) else table[table["policy"] == default]).iloc[0]
    measured = (*_MEASURED, "monthly_bill", "volume")
    return Policy(
        locale=view.settings.locale,
        heavy_band=view.settings.heavy_band,
        models={name: _config(view, name) for name in sorted(names)},
        routes=routes,
        default=default,
        about={
            "verdict": row["verdict"] if len(fitted) else NO_GAIN,
            **{name: row[name] for name in ("baseline", "score_source")},
            "max_loss": float(row["max_loss"]),
            "held_out": {name: float(row[name]) for name in measured if math.isfinite(row[name])},
        }
        | ({"criterion": view.criterion.name} if view.settings.criteria else {}),
    )
