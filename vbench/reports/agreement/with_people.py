"""How well judges agree with people."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.estimation.pairs import PairArrays, stating_levels
from vbench.analysis.judges import among
from vbench.analysis.view import View, naming
from vbench.analysis.warnings.comparability import design_warnings, unjudged_warnings
from vbench.analysis.warnings.fitted import fitting_warnings
from vbench.domain.report import Column, Report, Row
from vbench.domain.study import JudgeVersion
from vbench.reports.agreement import ceiling, weak_slices
from vbench.reports.agreement.charts import against_threshold, slice_names, threshold_key
from vbench.reports.agreement.kappa_table import KEY, kappa_table
from vbench.reports.agreement.model_order import how_it_ranks
from vbench.reports.agreement.terms import BOOTSTRAP, RATED, USED, perfect_warnings
from vbench.reports.options import BY, MATCHING
from vbench.reports.spec import Chart, ChartContext, ReportSpec, table_of
from vbench.reports.wording import KAPPA_MEANS, judge_of, with_interval
from vbench.stats import bootstrap, kappa
from vbench.stats.clusters import Clusters, Ints
from vbench.stats.reliability import gwet_ac2
from vbench.text.labels import counted, slice_label

UNDEFINED = (
    "κ is undefined where the judge and people only ever gave the same single score, after "
    "rounding to whole points. Fractional scores need a longer scale."
)
SHAKY = (
    "Some rows have fewer than 10 prompts, or nearly the same score throughout, so their "
    "intervals are too narrow and their trust is too sure. The CSV's note column marks them."
)

_TRUST = {
    "trusted": "can be trusted",
    "unreliable": "is unreliable",
    "undecided": "needs more ratings to be trusted or ruled out",
    "too few": "has too few ratings to be assessed",
}
_KAPPAS = ("kappa", "kappa_linear", "kappa_quadratic")
_MEASURED = (*_KAPPAS, "low", "high", "bias", "ac2", "mode_agreement", "kappa_modes")
_OF_MODES = ("n_modes", "mode_agreement", "kappa_modes")
_HEADLINE = (
    "slice", "judge", "judge_prompt", "n_pairs", "n_prompts", "kappa_quadratic", "trust",
    "more_ratings", "bias", "ac2", "kappa_linear", "kappa",
)  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class AgreementReport(Report):
    """The table of κ, and what is known of its main judge version, in sentences by their topic."""

    known: Callable[[], dict[str, str]]  # worked out only for those who ask


def agreement(
    view: View, by: str | None = None, versions: list[JudgeVersion] | None = None
) -> AgreementReport:
    """One row for each slice and judge version; all the study's versions by default."""
    threshold, asked = view.threshold, naming(versions)
    versions = among(view.data, versions)
    paired = {version: PairArrays(view, version) for version in versions}
    parts = {version: view.slice_rows(one.frame, by) for version, one in paired.items()}
    # A slice that nobody rated still gets its row: "too few" is a finding.
    rows = [
        {"slice": value, "judge": version.judge, "judge_prompt": version.prompt}
        | _measures(view, paired[version], parts[version].get(value))
        for value in view.parts(by)
        for version in (versions if len(view.data.ratings) else ())
    ]
    counts = ["slice", "judge", "judge_prompt", "n_pairs", "n_prompts", "n_generations"]
    columns = [*counts, *_MEASURED, "n_modes", "trust", "more_ratings", "note"]
    table = table_of(rows, columns, _MEASURED, more_ratings="Int64")
    search = cache(partial(weak_slices.search, view, by, versions))
    worse = weak_slices.marks(view, by, versions, search()) if by else {}
    marks = [worse.get((row["slice"], row["judge"], row["judge_prompt"])) for row in rows]
    used = [view.with_slices(one.frame, USED, by) for one in paired.values()]
    report = view.report(
        table.assign(threshold=threshold, clearly_worse=pd.array(marks, dtype="str")),
        used=pd.concat(used) if used else view.ratings[["human"]],
        headline=(*_HEADLINE, *_OF_MODES) if table["n_modes"].any() else _HEADLINE,
        by=by,
        judges=versions,
        asked=asked,
        ci=BOOTSTRAP,
        method=kappa_method(table),
        of_columns=(
            f"A judge is trusted if its interval lies above {threshold:g}, and unreliable if it "
            f"lies below. Fewer than {kappa.MIN_RATED} rated generations are too few to tell. "
            "Ratings to decide is how many more would settle it if κ stayed where it is, and is "
            "blank when κ is too near the threshold. Gwet's quadratic AC2 is like κ, but does not "
            "collapse when most scores are alike."
        ),
        warnings=design_warnings(view.ratings)
        + fitting_warnings(view, versions, view.ratings, by)
        + list(
            dict.fromkeys(
                said for one in versions for said in unjudged_warnings(view, view.pairs(one))
            )
        )
        + [note for note in (UNDEFINED, SHAKY) if note in set(table["note"])]
        + perfect_warnings(table, "low"),
    )
    main = weak_slices.main_version(view, versions)
    known = cache(lambda: _known(view, main, paired[main], search()) if main else {})
    return AgreementReport(**vars(stating_levels(view, report)), known=known)


def _known(
    view: View, version: JudgeVersion, paired: PairArrays, tests: list[weak_slices.SliceTest]
) -> dict[str, str]:
    everything = np.arange(len(paired.frame)) if len(paired.frame) else None
    overall, who = _measures(view, paired, everything), view.display.version(version)
    if everything is None:
        return {"Trust": _trust_in("Over all slices", who, overall)}
    twice = ceiling.rated_twice(view, version)
    near = ceiling.how_near(ceiling.beside_people(view, version, twice) if len(twice) else None)
    return {
        "Weak slices": weak_slices.where_worse(tests, who),
        "Order of models": how_it_ranks(view, version),
        "Beside people": near,
        "Trust": _trust_in("Over all slices", who, overall, "" if "κ" in near else KAPPA_MEANS),
    }


def kappa_method(table: pd.DataFrame) -> str:
    return (
        "Cohen's κ over every pair of a verdict and a rating, with 95% intervals from "
        f"{bootstrap.in_words(table['n_prompts'].max())}."
    )


def _measures(view: View, paired: PairArrays, rows: Ints | None) -> dict[str, Any]:
    if rows is None:
        counts = dict.fromkeys(("n_pairs", "n_prompts", "n_generations", "n_modes"), 0)
        note = "No generation has a verdict and a rating."
        return counts | {"more_ratings": kappa.MIN_RATED, "trust": "too few", "note": note}
    threshold, pairs = view.threshold, paired.pairs(rows)
    matrix = kappa.confusion(pairs, len(paired.levels))
    quadratic = kappa.quadratic_kappa(pairs, view.seed)
    generations = paired.generations(rows)
    usual = np.diag(matrix).argmax()
    unusual_prompts = len(Clusters(pairs.clusters[(pairs.judge != usual) | (pairs.human != usual)]))
    shaky = generations >= kappa.MIN_RATED and (quadratic.n < 10 or unusual_prompts < 4)
    return {
        "n_pairs": len(rows),
        "n_prompts": quadratic.n,
        "n_generations": generations,
        "kappa": kappa.cohen_kappa(matrix, "none"),
        "kappa_linear": kappa.cohen_kappa(matrix, "linear"),
        **quadratic.columns("kappa_quadratic"),
        "bias": np.average(paired.judge[rows] - paired.human[rows], weights=pairs.weights),
        "trust": kappa.trust(quadratic, generations, threshold),
        "more_ratings": kappa.ratings_to_decide(quadratic, generations, threshold),
        "ac2": gwet_ac2(matrix),
        **_on_failure_modes(view, paired, rows),
        "note": UNDEFINED if quadratic.value is None else SHAKY if shaky else None,
    }


def _on_failure_modes(view: View, paired: PairArrays, rows: Ints) -> dict[str, Any]:
    """Measure agreement on the mode, over the pairs in which both named one, even `none`."""
    both = rows[(paired.judge_mode[rows] >= 0) & (paired.mode[rows] >= 0)]
    if not len(both):
        return {"n_modes": 0}
    judge, human = (side[both].astype(np.int64) for side in (paired.judge_mode, paired.mode))
    modes = replace(paired.pairs(both), judge=judge, human=human)
    matrix = kappa.confusion(modes, len(view.data.modes))
    return {
        "n_modes": len(both),
        "mode_agreement": matrix.trace() / matrix.sum(),
        "kappa_modes": kappa.cohen_kappa(matrix, "none"),
    }


def agreement_chart(report: Report, context: ChartContext) -> go.Figure:
    return against_threshold(report, context, slice_names(report, report.records))


def _trust_in(where: str, judge: str, row: Row, aside: str = KAPPA_MEANS) -> str:
    opening = f"{where}, {judge} {_TRUST[row['trust']]}"
    if not row["n_pairs"]:
        return f"{opening}: nothing that it scored has been rated."
    leaning = f"{abs(row['bias']):.2f} points {'lower' if row['bias'] < 0 else 'higher'} than"
    return (
        f"{opening}. Over {counted(row['n_pairs'], 'rating')}, its κ with people is "
        f"{with_interval(row, 'kappa_quadratic', aside=aside)}. On average it scores "
        f"{'as' if abs(row['bias']) < 0.005 else leaning} they do."
    )


def one_cell(report: Report, row: Row) -> str:
    """Put one row into words: its κ, interval, size and bias, and what would decide it."""
    where = f"On {slice_label(report, row['slice'])}" if report.by else "Over all slices"
    sentences = [_trust_in(where, judge_of(report, row), row)]
    if row["trust"] in ("undecided", "too few") and pd.notna(row["kappa_quadratic"]):
        sentences.append(
            f"κ is so near the threshold, {row['threshold']:g}, that more ratings may not decide."
            if pd.isna(row["more_ratings"])
            else f"About {counted(row['more_ratings'], 'more rating')} might decide, if κ holds."
        )
    return " ".join(sentences)


def what_is_known(report: Report) -> str:
    """Say where the judge is worse, how it ranks models, how near it is to people, and its κ."""
    assert isinstance(report, AgreementReport)
    return " ".join(report.known().values())


def _table_title(report: Report) -> str:
    return f"Agreement with people{{by}} (κ, threshold {report.asked['threshold']:g})"


_TITLE = "Agreement between judge and people{by}"
CHARTS = {"agreement": Chart(agreement_chart, "n_pairs", _TITLE, narrow=True, key=threshold_key)}
AGREEMENT = ReportSpec(
    name="agreement",
    title=_TITLE,
    table=agreement,
    options=(BY, MATCHING),
    columns={
        "kappa": Column("Plain κ"),
        "kappa_linear": Column("Linear κ"),
        "bias": Column("Judge − people", "+z.2f"),
        "ac2": Column("AC2"),
        "more_ratings": Column("Ratings to decide"),
        "n_modes": Column("Pairs with modes"),
        "mode_agreement": Column("Same failure mode", "z.1%"),
        "kappa_modes": Column("κ on failure modes"),
    },
    finding=what_is_known,
    key=lambda report: (
        f"In κ and in Gwet's AC2, {KAPPA_MEANS}; a judge is trusted if the interval of its "
        f"quadratic κ lies above {report.asked['threshold']:g}, and unreliable if it lies below."
    ),
    charts=CHARTS
    | {"kappa_table": Chart(kappa_table, "n_pairs", _table_title, narrow=True, key=KEY)},
    needs=RATED,
    one_judge=False,
    in_summary=True,
    opens_with_finding=True,
)
