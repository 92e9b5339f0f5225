"""The questions that a round can be drawn to settle: how each stands, and what bears on it."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from vbench.analysis.estimation.pairs import as_pairs, kappa_levels
from vbench.analysis.view import View
from vbench.domain.errors import VbenchError
from vbench.domain.study import JudgeVersion
from vbench.reports.agreement.versions import VERSIONS, better_version, judged_by_both
from vbench.reports.differences import DIFFERENCES
from vbench.stats import kappa
from vbench.stats.clusters import Clusters, Floats, Ints
from vbench.stats.correction import MIN_RATED_PROMPTS
from vbench.stats.multiple import ALPHA
from vbench.stats.power import Evidence
from vbench.text.labels import counted, estimate

_KAPPA = "kappa_quadratic"
_MOSTLY_JUDGED = 0.9
_LEAST_DIFFERING = 10  # rated generations, for a gap between two versions to be estimated
# The share of a round that is spread evenly. The rest goes by the gaps. Other judges' scores are
# only a weak sign of where one judge errs, so they steer less.
_FLOOR_FOR_VERSIONS, _FLOOR_FOR_TRUST = 0.4, 0.75


@dataclass(frozen=True, eq=False, kw_only=True)
class Question:
    """Something that ratings could settle.

    `gaps` and `units` have an element for each of the study's generations. Neither depends on a
    rating, or a generation's weight would depend on its own score.
    """

    kind: Literal["versions", "trust", "models"]
    view: View  # what may be drawn
    standing: str  # what the ratings say so far
    quantity: str  # what is estimated
    method: str  # how a round is drawn
    is_settled: bool
    evidence: Evidence | None  # None with too few ratings
    rated: Ints  # the rows of the generations in the evidence
    gaps: Floats  # a chance grows with these
    floor: float = 1.0
    units: Ints | None = None  # generations with the same number are drawn together


def about_versions(view: View, a: JudgeVersion, b: JudgeVersion) -> Question:
    """Ask which of two judge versions agrees better with people."""
    report, data = VERSIONS.run(view, (a, b)), view.data
    levels = kappa_levels(data, (a, b))
    gaps = np.abs(_levels(view, a, levels) - _levels(view, b, levels))
    for version in (a, b):
        _require_verdicts(view, version)
    differing = int(np.count_nonzero(gaps[view.rows] > 0))
    both = " and ".join(map(view.display.version, (a, b)))
    if not differing:
        raise VbenchError(
            f"{both} never differ here, once their scores are rounded as κ rounds them, so "
            "no number of ratings can tell them apart",
            "Keep either one, or compare other versions.",
        )
    pairs = judged_by_both(view, (a, b))
    rated = Clusters(pairs["row"].to_numpy())
    standing, better, evidence = f"Nothing that both {both} judged is rated.", None, None
    if len(pairs):
        row = report.table.iloc[0]
        standing, better = better_version(report), row["better"]
        is_enough = np.count_nonzero(gaps[rated.names]) >= _LEAST_DIFFERING
        if is_enough and len(rated) >= kappa.MIN_RATED and pd.notna(row["low"]):
            own, other = (kappa.influence(as_pairs(pairs, levels, c)) for c in ("judge", "other"))
            margin = (row["high"] - row["low"]) / 2
            evidence = Evidence(row["difference"], margin, rated.totals(own - other) ** 2)
    return Question(
        kind="versions",
        view=view,
        standing=standing,
        quantity="the difference",
        method=(
            f"The two differ on {differing:,} of {counted(view.n_generations, 'generation')}. "
            "Those with a wider gap are more likely to be drawn, but any can be."
        ),
        is_settled=better in ("A", "B"),
        evidence=evidence,
        rated=rated.names,
        gaps=np.nan_to_num(gaps),
        floor=_FLOOR_FOR_VERSIONS,
    )


def about_trust(view: View) -> Question:
    """Ask whether the judge's κ with people is above or below the view's threshold."""
    judge, threshold = view.judge, view.threshold
    if judge is None:
        raise VbenchError("No judge has scored this study", "Run `vbench judge` first.")
    _require_verdicts(view, judge)
    levels, frame = kappa_levels(view.data, [judge]), view.pairs(judge)
    rated = Clusters(frame["row"].to_numpy())
    name = view.display.version(judge)
    standing, trust, evidence = f"Nothing that {name} judged here is rated.", None, None
    if len(frame):
        pairs = as_pairs(frame, levels)
        found = kappa.quadratic_kappa(pairs, view.seed)
        trust = kappa.trust(found, len(rated), threshold)
        standing = (
            f"{name} has a κ of {estimate(found.columns(_KAPPA), _KAPPA)} over "
            f"{counted(len(frame), 'rating')}. To be trusted, its whole interval must be above "
            f"{threshold:g}."
        )
        if trust != "too few" and found.value is not None and found.low != found.high:
            nearer = found.low if found.value > threshold else found.high
            assert nearer is not None
            parts = rated.totals(kappa.influence(pairs)) ** 2
            evidence = Evidence(found.value - threshold, abs(found.value - nearer), parts)
    gaps = _gaps_to_other_versions(view, judge, levels)
    return Question(
        kind="trust",
        view=view,
        standing=standing,
        quantity="κ",
        method=(
            "A generation is more likely to be drawn if the other judge versions disagree with "
            "this one, but any can be."
            if gaps[view.rows].any()
            else "All generations here have the same chance."
        ),
        is_settled=trust in ("trusted", "unreliable"),
        evidence=evidence,
        rated=rated.names,
        gaps=gaps,
        floor=_FLOOR_FOR_TRUST,
    )


def about_models(view: View, a: str, b: str) -> Question:
    """Ask which of two models people would score higher, among all the pairs in the view."""
    if a == b:
        raise VbenchError(f"{a} cannot be compared with itself", "Choose two different models.")
    both = replace(view, filters=replace(view.filters, model=(a, b)))
    present = {view.data.cells.models[at] for at in view.by_model}
    for model in (a, b):
        if model not in present:
            raise VbenchError(f"No generation of {model} passes the filters", "Widen them.")
    frame = both.columns("cluster", "model", "judge_score", "human_score").assign(row=both.rows)
    rated = frame.dropna(subset="human_score")
    shown = view.display.model
    standing = f"{shown(a)} and {shown(b)} have too few ratings to be compared in people's scores."
    is_settled, evidence = False, None
    prompts = rated.groupby("model")["cluster"].nunique().reindex([a, b], fill_value=0)
    if prompts.min() >= MIN_RATED_PROMPTS:
        table = DIFFERENCES.run(view, score="corrected" if view.judge else "human").table
        for _, row in table[table[["model_a", "model_b"]].isin([a, b]).all(axis=1)].iterrows():
            is_settled = bool(row["told_apart"])
            among = f" among {len(table):,} pairs of models" if len(table) > 1 else ""
            doubt = "" if is_settled else f", which{among} could be chance"
            standing = (
                f"In people's scores, {shown(row['model_a'])} leads {shown(row['model_b'])} by "
                f"{estimate(row, 'difference')}{doubt}."
            )
            # Holm's method divides the level among the pairs that are not yet told apart.
            alpha = ALPHA / max(1, int((~table["told_apart"]).sum()))
            margin = (row["high"] - row["low"]) / 2
            evidence = Evidence(row["difference"], margin, *_variance_parts(view, frame), alpha)
    turn = frame.groupby(["cluster", "model"]).cumcount().to_numpy()
    units = frame["cluster"].to_numpy(np.int64) * (int(turn.max()) + 1) + turn
    return Question(
        kind="models",
        view=both,
        standing=standing,
        quantity="the lead",
        method="The two models' outputs for a prompt are drawn together, all with the same chance.",
        is_settled=is_settled,
        evidence=evidence,
        rated=rated["row"].to_numpy(),
        gaps=np.zeros(len(view.data.generations)),
        units=view.data.spread(both.rows, units, -1),
    )


def _levels(view: View, version: JudgeVersion, levels: kappa.Levels) -> Floats:
    """Give each generation's score as κ reads it, or NaN."""
    scores = view.data.judged(version)[0]
    return np.where(np.isnan(scores), np.nan, levels.of(np.nan_to_num(scores)))


def _n_judged(view: View, version: JudgeVersion) -> int:
    return int(np.count_nonzero(~np.isnan(view.data.judged(version)[0][view.rows])))


def _require_verdicts(view: View, version: JudgeVersion) -> None:
    """Refuse a version that judged only a part, which is often just the rated part."""
    if (judged := _n_judged(view, version)) < _MOSTLY_JUDGED * view.n_generations:
        raise VbenchError(
            f"{version} has judged only {judged:,} of these "
            f"{counted(view.n_generations, 'generation')}, and its scores are needed to choose "
            "among them",
            "Judge the rest with it, or filter to a part that it has judged.",
        )


def _gaps_to_other_versions(view: View, judge: JudgeVersion, levels: kappa.Levels) -> Floats:
    """Give each score's distance from the other versions' mean, in whole levels."""
    others = {
        version: _levels(view, version, levels)
        for version in view.data.versions
        if version != judge and _n_judged(view, version) >= _MOSTLY_JUDGED * view.n_generations
    }
    own = _levels(view, judge, levels)
    mean = pd.DataFrame(others, range(len(own)), dtype=float).mean(axis=1).to_numpy()
    return np.asarray(np.nan_to_num(np.round(np.abs(own - mean))))


def _variance_parts(view: View, frame: pd.DataFrame) -> tuple[Floats, float]:
    """Divide the variance of two models' gap between their ratings and the choice of prompts.

    People's scores are regressed on the judge's. Ratings reduce only the residuals' part.
    """
    weights = view.data.rated["weight"]
    parts, predicted = pd.Series(np.nan, frame.index), []
    for _, own in frame.groupby("model"):
        judge = own["judge_score"].fillna(own["judge_score"].mean()).fillna(0)
        rated = own.dropna(subset="human_score")
        share = weights[rated["row"]].to_numpy() / weights[rated["row"]].sum()
        x, y = (v.to_numpy() - share @ v for v in (judge[rated.index], rated["human_score"]))
        slope = np.clip(share @ (x * y) / max(share @ x**2, 1e-12), 0, 1)
        parts[rated.index] = (share * (y - slope * x)) ** 2
        predicted.append(slope * judge.groupby(own["cluster"]).mean())
    gaps = (predicted[0] - predicted[1]).dropna()
    return np.asarray(parts.dropna(), np.float64), float(gaps.var() / len(gaps)) if len(
        gaps
    ) > 1 else 0.0
