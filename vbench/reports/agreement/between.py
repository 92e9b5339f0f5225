"""Who else agrees with whom: people with people, and judges with judges."""

from itertools import combinations

import numpy as np
import pandas as pd

from vbench.analysis.data import StudyData
from vbench.analysis.estimation import provenance
from vbench.analysis.estimation.pairs import kappa_levels, stating_levels
from vbench.analysis.view import View, naming
from vbench.domain.report import Column, Report
from vbench.domain.study import JudgeVersion
from vbench.reports.agreement.terms import BOOTSTRAP, perfect_warnings
from vbench.reports.options import BY, Option
from vbench.reports.spec import ReportSpec, table_of
from vbench.reports.wording import KAPPA_MEANS, with_interval, with_versions_named
from vbench.stats import kappa
from vbench.stats.bootstrap import in_words
from vbench.stats.clusters import Floats, Ints
from vbench.stats.means import Estimate
from vbench.stats.reliability import ordinal_alpha
from vbench.text.labels import counted

_MOST_LEVELS = 21  # with more different scores than this, they are rounded as for κ


def between_people(view: View, by: str | None = None) -> Report:
    """One row for each slice, with Krippendorff's α between people."""
    ratings = view.ratings[view.ratings["generation_id"].duplicated(keep=False)]
    given = np.asarray(ratings["human"], np.float64)
    seen, levels = np.unique(given, return_inverse=True)
    if len(seen) > _MOST_LEVELS:
        levels = kappa_levels(view.data).of(given)
    rows = []
    for value, part in view.slices(ratings.assign(level=levels), by):
        units = part["generation_id"]
        arrays = part["level"].to_numpy(), units.to_numpy(), part["cluster"].to_numpy()
        alpha = ordinal_alpha(*arrays, view.seed)
        sizes = len(part), units.nunique(), alpha.n
        rows.append((value, *sizes, alpha.value, alpha.low, alpha.high))
    columns = ["slice", "n_ratings", "n_generations", "n_prompts", "alpha", "low", "high"]
    table = table_of(rows, columns, columns[4:])
    report = view.report(
        table,
        warnings=perfect_warnings(table, "low"),
        used=view.with_slices(ratings, ["identity", "human"], by),
        headline=tuple(columns[:5]),
        by=by,
        source="human",
        ci=BOOTSTRAP,
        method=(
            "Krippendorff's ordinal α over the generations that two or more people rated, with "
            f"95% intervals from {in_words(max((row[3] for row in rows), default=0))}. No judge "
            "can be expected to agree with people much better than they agree with each other."
        ),
    )
    return stating_levels(view, report)


def _pair_sums(data: StudyData, a: JudgeVersion, b: JudgeVersion) -> list[Floats]:
    """For each cell, the sums behind κ and that of a − b, over what both judged."""
    first, second = data.judged(a)[0], data.judged(b)[0]
    both, levels = ~np.isnan(first + second), kappa_levels(data, [a, b])
    terms = kappa.terms(*(levels.of(np.where(both, x, levels.low)) for x in (first, second)))
    return [data.cells.totals(term * both) for term in (*terms, first - second)]


def kappa_between(view: View, a: JudgeVersion, b: JudgeVersion, cells: Ints) -> Estimate:
    """Give quadratic κ between two versions, over what both judged in these cells."""
    *sums, _ = view.data.derived(_pair_sums, a, b)
    cluster = view.data.cells.cluster[cells]
    moments = np.array([np.bincount(cluster, column[cells]) for column in sums])
    return kappa.kappa_of_sums(moments.compress(moments[0] > 0, axis=1).T, view.seed)


def between_judges(view: View, by: str | None = None, one: JudgeVersion | None = None) -> Report:
    """One row for each slice and pair of judge versions.

    Compare every pair of judge versions or, with `one`, that one with the rest.
    """
    versions = view.data.versions
    pairs = [(one, v) for v in versions if v != one] if one else list(combinations(versions, 2))
    rows = []
    for value, parts in view.parts(by).items():
        cells = np.concatenate(list(parts.values()))
        for a, b in pairs:
            counts, *_, gaps = view.data.derived(_pair_sums, a, b)
            if n := int(counts[cells].sum()):
                found = kappa_between(view, a, b, cells)
                estimates = found.value, found.low, found.high, gaps[cells].sum() / n
                rows.append((value, str(a), str(b), n, found.n, *estimates))
    columns = ["slice", "judge_a", "judge_b", "n_generations", "n_prompts"]
    measured = ["kappa_quadratic", "low", "high", "score_gap"]
    table = table_of(rows, columns + measured, measured)
    report = view.report(
        table,
        warnings=perfect_warnings(table, "low"),
        used=pd.concat([provenance.used(view, "judge", by, each) for each in (*versions, None)]),
        headline=(*columns, "kappa_quadratic", "score_gap"),
        by=by,
        judges=versions,
        asked=naming([one] if one else []),
        ci=BOOTSTRAP,
        method=(
            "Quadratic κ between two judge versions, on the generations that both scored, with 95% "
            f"intervals from {in_words(max((row[4] for row in rows), default=0))}. Two judges can "
            "agree with each other and both be wrong."
        ),
    )
    return with_versions_named(stating_levels(view, report), versions)


def people_agree(raters: Report) -> str:
    """Say how well people agree, from a report that is not split."""
    row = raters.records[0]
    rated = f"{counted(row['n_generations'], 'generation')} rated more than once"
    if pd.isna(row["alpha"]):
        return (
            f"People gave one and the same score throughout the {rated}, so their agreement cannot "
            "be told from chance."
        )
    alpha = with_interval(row, "alpha", aside=KAPPA_MEANS)
    return f"On the {rated}, people's agreement with each other, α, is {alpha}."


def judges_agree(judges: Report) -> str:
    """Name the version closest to the chosen one, from a report that is not split."""
    table = judges.table.dropna(subset="kappa_quadratic").sort_values("kappa_quadratic")
    if table.empty:
        return "No other judge version has scores here that can be compared with this one's."
    closest = table.iloc[-1]
    a, b = (judges.display.version(closest[name]) for name in ("judge_a", "judge_b"))
    return (
        f"{a} agrees most with {b}: their κ is {closest['kappa_quadratic']:z.2f} over "
        f"{counted(closest['n_generations'], 'generation')}, where {KAPPA_MEANS}."
    )


RATERS = ReportSpec(
    name="raters",
    title="Agreement between people{by}",
    table=between_people,
    options=(BY,),
    columns={"alpha": Column("Ordinal α")},
    finding=people_agree,
    key=(
        "Krippendorff's ordinal α compares the people who rated the same generation; "
        f"{KAPPA_MEANS}."
    ),
    needs="generations with two ratings",
    one_judge=False,
)
JUDGES = ReportSpec(
    name="judges",
    title="Agreement between judges{by}",
    table=between_judges,
    options=(BY, Option("one", lambda view, q: view.judge if q.judge or q.prompt else None)),
    columns={
        "judge_a": Column("Judge A"),
        "judge_b": Column("Judge B"),
        "score_gap": Column("Mean score, A − B", "+z.2f"),
    },
    finding=judges_agree,
    key=(
        "Quadratic κ compares two judge versions with each other, and not with people; "
        f"{KAPPA_MEANS}."
    ),
    needs="generations that two judge versions scored",
)
