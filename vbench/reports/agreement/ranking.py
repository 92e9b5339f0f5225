"""All judge versions, ranked by their agreement with people."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from vbench.analysis.estimation.pairs import as_pairs, kappa_levels, stating_levels
from vbench.analysis.judges import among
from vbench.analysis.view import View, naming
from vbench.analysis.warnings.comparability import design_warnings, unjudged_warnings
from vbench.analysis.warnings.fitted import fitting_warnings
from vbench.domain.errors import listing
from vbench.domain.report import Column, Report
from vbench.domain.study import JudgeVersion
from vbench.reports.agreement.terms import BOOTSTRAP, RATED, perfect_warnings
from vbench.reports.agreement.with_people import CHARTS
from vbench.reports.options import BY, MATCHING
from vbench.reports.spec import ReportSpec, table_of
from vbench.reports.wording import KAPPA_MEANS, judge_of
from vbench.stats import kappa
from vbench.stats.bootstrap import in_words, percentile_interval
from vbench.stats.multiple import ALPHA, shared_ranks
from vbench.text.labels import counted, number

_ENOUGH_OF_THE_MOST = 0.7  # a version that judged less would shrink everyone's evidence
_MEASURED = ("kappa_quadratic", "low", "high", "behind", "behind_low", "behind_high")


def ranking(
    view: View, by: str | None = None, versions: list[JudgeVersion] | None = None
) -> Report:
    """Rank the judge versions by κ, on the pairs that all of them judged."""
    asked = naming(versions)
    versions = among(view.data, versions)
    at = view.ratings["row"]
    scores = {str(v): pd.Series(view.data.judged(v)[0][at], at.index) for v in versions}
    most = max((one.count() for one in scores.values()), default=0)
    ranked = [v for v in versions if scores[str(v)].count() >= max(1, _ENOUGH_OF_THE_MOST * most)]
    names = list(map(str, ranked))
    pairs = view.ratings.assign(**scores).dropna(subset=names) if ranked else view.ratings.iloc[:0]
    parts = dict(view.slices(pairs, by))
    comparisons = max(1, len(parts) * len(ranked) * (len(ranked) - 1) // 2)
    rows = [
        {"slice": value} | row
        for value, part in parts.items()
        for row in _ranked(view, part, ranked, comparisons)
    ]
    columns = ["slice", "rank", "judge", "judge_prompt", "n_pairs", "n_prompts", *_MEASURED]
    warnings = design_warnings(pairs) + unjudged_warnings(view, pairs)
    warnings += fitting_warnings(view, ranked, pairs, by)
    if ranked and (left_out := [view.display.version(v) for v in versions if v not in ranked]):
        warnings.append(
            "These versions judged too few of the rated generations, and are left out: "
            f"{listing(left_out, 6)}."
        )
    table = table_of(rows, columns, _MEASURED, rank="Int64")
    report = view.report(
        table,
        used=view.with_slices(pairs, ["identity", "human", "weight", *names], by),
        headline=(*columns[:5], "kappa_quadratic", "behind"),
        by=by,
        judges=ranked,
        asked=asked,
        ci=f"{BOOTSTRAP}-bonferroni",
        method=(
            "Quadratic κ with people, on the ratings that all the versions judged, with 95% "
            f"intervals from {in_words(table['n_prompts'].max())}."
        ),
        of_columns=(
            "The interval of the gap to the best holds at 95% for all "
            f"{comparisons:,} comparisons at once (Bonferroni). Versions that cannot be told apart "
            f"share a rank. With fewer than {kappa.MIN_RATED} rated generations, none is ranked."
        ),
        warnings=warnings + perfect_warnings(table, "low"),
    )
    return stating_levels(view, report)


def _ranked(
    view: View, part: pd.DataFrame, versions: list[JudgeVersion], comparisons: int
) -> Iterator[dict[str, Any]]:
    levels = kappa_levels(view.data, versions)
    sides = [as_pairs(part, levels, str(version)) for version in versions]
    values, draws = kappa.paired_draws(sides, view.seed)
    prompts = part["cluster"].nunique()
    enough = part["generation_id"].nunique() >= kappa.MIN_RATED and prompts > 1
    quantile = stdtrit(max(1, prompts - 1), 1 - ALPHA / 2 / comparisons)

    def margin(a: int, b: int) -> float:
        gaps = draws[:, a] - draws[:, b]
        return float(quantile * np.nanstd(gaps)) if enough and np.isfinite(gaps).any() else np.nan

    order = [int(at) for at in np.argsort(-values, kind="stable")]
    ranks = shared_ranks(order, lambda a, b: values[a] - values[b] > margin(a, b))
    for at in order:
        low, high = percentile_interval(draws[:, at]) if prompts > 1 else (None, None)
        behind = np.nan if at == order[0] else values[at] - values[order[0]]
        yield {
            "rank": ranks[at] if enough and not np.isnan(values[at]) else None,
            "judge": versions[at].judge,
            "judge_prompt": versions[at].prompt,
            "n_pairs": len(part),
            "n_prompts": prompts,
            "kappa_quadratic": values[at],
            "low": low,
            "high": high,
            "behind": behind,
            "behind_low": behind - margin(order[0], at),
            "behind_high": behind + margin(order[0], at),
        }


def best_version(ranking: Report) -> str:
    """Name the best judge version, from a report that is not split."""
    table, best = ranking.table, ranking.records[0]
    who, ratings = judge_of(ranking, best), counted(best["n_pairs"], "rating")
    kappa_is = (
        f"κ is {number('kappa', best['kappa_quadratic'])} over {ratings}, where {KAPPA_MEANS}"
    )
    if len(table) == 1:
        return f"{who} is the only version to rank here. Its {kappa_is}."
    if pd.isna(best["kappa_quadratic"]):
        return "The versions cannot be ranked, since they and people only ever gave one score."
    if pd.isna(best["rank"]):
        lead = "but the ratings are too few to rank the versions"
    elif rivals := int((table["rank"] == 1).sum()) - 1:
        lead = f"but its lead over {counted(rivals, 'other version')} could be chance"
    else:
        lead = "and is clearly ahead of the next"
    return f"{who} agrees best with people, {lead}. Its {kappa_is}."


RANKING = ReportSpec(
    name="ranking",
    title="Judge versions, ranked by agreement with people{by}",
    table=ranking,
    options=(BY, MATCHING),
    columns={"behind": Column("Gap to the best", "+z.2f")},
    finding=best_version,
    charts=CHARTS,
    key=f"Versions share a rank where the gap in their quadratic κ could be chance; {KAPPA_MEANS}.",
    needs=RATED,
    one_judge=False,
)
