"""Does a pairwise judge favour the first answer, the longer one, or its own family?"""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from scipy.special import expit

from vbench.analysis.battles import output_lengths, pairwise_versions, require_prompt_fields
from vbench.analysis.view import View, naming
from vbench.analysis.warnings.battles import weight_warnings
from vbench.charts.figure_builder import FigureBuilder
from vbench.charts.style import NEUTRAL
from vbench.domain.report import Column, Report, Row
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import BOTH_ORDERS
from vbench.reports.options import BY, PAIRWISE_ALL
from vbench.reports.preferences.outcomes import (
    CLUSTERED,
    FEW_PROMPTS,
    MAJORITY,
    PRECISION,
    naming_columns,
    outcomes,
    share_of,
    signed,
    size_in_battles,
    weighting,
)
from vbench.reports.preferences.paired_dots import line_name, paired_dots
from vbench.reports.spec import Chart, ChartContext, ReportSpec, table_of
from vbench.reports.wording import version_in
from vbench.stats.bradley_terry import shrunk_strengths, win_matrix
from vbench.stats.clusters import Floats
from vbench.stats.means import Estimate, clustered_mean
from vbench.text.families import family
from vbench.text.labels import value_label, with_and

_FIRST = "first_answer"
_FAVOURED = {
    _FIRST: ("the first answer", "the second answer"),
    "longer_answer": ("the longer answer", "the shorter answer"),
    "own_family": ("its own family", "other families"),
}
_LACKING = {
    _FIRST: "It needs two models that met in both orders",
    "longer_answer": "It needs outputs of different lengths",
    "own_family": "No model of its family met one of another",
}
_COUNTS = ("n_battles", "n_prompts", "n_voted", "n_voted_prompts")
_ESTIMATES = ("share", "judge_share", "people_share", "excess", "adjusted")
_MEASURED = tuple(f"{name}{end}" for name in _ESTIMATES for end in ("", "_low", "_high"))


def pairwise_biases(
    view: View, by: str | None = None, versions: list[JudgeVersion] | None = None
) -> Report:
    """One row for each slice, judge version and check."""
    require_prompt_fields(view, by)
    versions = pairwise_versions(view.data, None, None) if versions is None else versions
    sided = {one: _with_sides(view, one, outcomes(view, one, by)) for one in versions}
    every = next(iter(sided.values()), outcomes(view, None))
    rows = [
        {"slice": value, "judge": version.judge, "judge_prompt": version.prompt}
        | _check(check, frame.take(places))
        for value, places in view.slice_rows(every, by).items()
        for version, frame in sided.items()
        for check in _FAVOURED
    ]
    named = ("slice", "judge", "judge_prompt", "check", "finding")
    table = table_of(rows, [*named, *_COUNTS, *_MEASURED, "favours"], _MEASURED)
    method = (
        "The share of battles that the judge gives to the first answer, to the one with more "
        "characters, and to a model of its own family against another, with a tie as half. For "
        "the first answer, the two orders of each two models weigh the same, so that 50% is no "
        "bias. Intervals are 95%, and cluster by prompt."
    )
    if has_votes := table["n_voted"].any():
        method += (
            f" {MAJORITY}{weighting(every)} Longer answers and the judge's family may really be "
            "better, so those two are compared with people on the same battles. A judge that ties "
            "less than people gives any stronger side more, so the adjusted gap is from a "
            "regression that also has the models' strengths by people's votes."
        )
    used = ["family", "model_a", "model_b", "judge", "judge_any", "human", "weight", *_FAVOURED]
    shown = [*naming_columns(versions), "check", "finding", "n_battles", "share"]
    if has_votes:
        is_alike = np.allclose(table["share"], table["judge_share"], equal_nan=True)
        is_all_voted = is_alike and table["n_voted"].equals(table["n_battles"])
        shown += _ESTIMATES[2:] if is_all_voted else ("n_voted", *_ESTIMATES[1:])
    return signed(
        view,
        table,
        [view.with_slices(frame, used, by) for frame in sided.values()],
        headline=tuple(shown),
        by=by,
        judges=versions,
        asked=naming(versions),
        ci=CLUSTERED,
        method=method + (" With many slices, chance alone gives some findings." if by else ""),
        warnings=weight_warnings(view, every) if versions else [],
    )


def _with_sides(view: View, version: JudgeVersion, frame: pd.DataFrame) -> pd.DataFrame:
    """Add a column for each check: 1 if it is about the first output, −1 the second, else 0."""
    data = view.data
    lengths = output_lengths(data)
    is_kin = np.array([family(one) == family(version.judge) for one in data.by_model["model_name"]])
    return frame.assign(
        first_answer=float(version.prompt != BOTH_ORDERS),  # or no answer came first
        longer_answer=np.nan_to_num(np.sign(lengths[frame["row"]] - lengths[frame["row_b"]])),
        own_family=is_kin[frame["model_a"]].astype(float) - is_kin[frame["model_b"]],
    )


def _balanced(frame: pd.DataFrame) -> pd.DataFrame:
    """Give both orders of two models the same weight, and drop those that met in only one.

    Otherwise a strong model that is always shown first would look like a bias.
    """
    if frame.empty:
        return frame
    first, second, weight = (frame[name].to_numpy() for name in ("model_a", "model_b", "weight"))
    models = max(first.max(), second.max()) + 1
    totals = np.bincount(first * models + second, weight, models**2)
    own, opposite = totals[first * models + second], totals[second * models + first]
    balanced = frame.assign(weight=weight * 2 * opposite / (own + opposite))
    return balanced[balanced["weight"] > 0]


def _check(check: str, frame: pd.DataFrame) -> dict[str, Any]:
    def won(own: pd.DataFrame, scorer: str) -> Floats:
        return np.asarray(0.5 + own[check] * (own[scorer] - 0.5), np.float64)

    # A choice that it made in the other order says nothing of this one's first answer.
    judge = "judge" if check == _FIRST else "judge_any"
    sided = frame[frame[check] != 0]
    judged = sided[sided["judge"].notna()].assign(weight=1.0)
    voted = sided[sided[judge].notna() & sided["human"].notna()]
    if check == _FIRST:
        judged, voted = _balanced(judged), _balanced(voted)
    weight, prompts = voted["weight"].to_numpy(), voted["family"].to_numpy(np.int64)
    found = (
        share_of(judged, won(judged, "judge"), judged["weight"]),
        share_of(voted, won(voted, judge), weight),
        share_of(voted, won(voted, "human"), weight),
        clustered_mean(won(voted, judge) - won(voted, "human"), weight, prompts, (-1, 1)),
        Estimate()
        if check == _FIRST or len(set(prompts)) < FEW_PROMPTS
        else _adjusted(check, frame),
    )
    sizes = len(judged), found[0].n, len(voted), found[1].n
    row: dict[str, Any] = {"check": check, **dict(zip(_COUNTS, sizes, strict=True))}
    for name, one in zip(_ESTIMATES, found, strict=True):
        row |= one.columns(name, f"{name}_")
    if frame["judge"].isna().all():
        return row | {"finding": "It decided none of these battles"}
    return row | _conclusion(check, row)


def _adjusted(check: str, frame: pd.DataFrame) -> Estimate:
    """Estimate the judge's excess over people for a side, at equal strength and position."""
    from statsmodels.regression.linear_model import WLS  # slow to import, and seldom needed

    voted = frame.dropna(subset=["judge_any", "human"])
    first, second, human = (voted[name].to_numpy() for name in ("model_a", "model_b", "human"))
    wins = win_matrix(first, second, human, max(first.max(), second.max()) + 1)
    strengths = shrunk_strengths(wins, PRECISION)
    merit = expit(strengths[first] - strengths[second]) - 0.5
    design = np.column_stack([voted[check], np.where(voted["judge"].notna(), 1, -1), merit])
    if np.linalg.matrix_rank(design) < design.shape[1]:  # as with only two models
        return Estimate()
    fitted = WLS(voted["judge_any"].to_numpy() - human, design, voted["weight"].to_numpy()).fit(
        cov_type="cluster", cov_kwds={"groups": voted["family"].to_numpy()}, use_t=True
    )
    low, high = np.round(fitted.conf_int()[0], 12)
    return Estimate(float(fitted.params[0]), float(low), float(high), voted["family"].nunique())


def _conclusion(check: str, row: Row) -> dict[str, str]:
    if not row["n_battles"]:
        return {"finding": _LACKING[check]}
    if row["n_prompts"] < FEW_PROMPTS:
        return {"finding": f"It needs battles on {FEW_PROMPTS} prompts"}
    if check != _FIRST and row["n_voted_prompts"] < FEW_PROMPTS:
        return {"finding": f"It needs votes on {FEW_PROMPTS} prompts to tell bias from merit"}
    name, fair, than = (
        ("share", 0.5, "") if check == _FIRST else ("excess", 0, " more than people do")
    )
    if row[f"{name}_low"] <= fair <= row[f"{name}_high"]:
        return {"finding": "No clear sign of it", "favours": "neither"}
    favoured = _FAVOURED[check][row[name] < fair]
    adjusted = row["adjusted_low"], row["adjusted_high"]
    if row["adjusted"] is not None and min(end * row[name] for end in adjusted) <= 0:
        return {"finding": "The models' strengths may explain the gap", "favours": "neither"}
    return {"finding": f"It favours {favoured}{than}", "favours": favoured}


def _evidence(row: Row) -> str:
    is_other = row["favours"] == _FAVOURED[row["check"]][1]
    alone, judge, people = (f"{abs(is_other - row[name]):.0%}" for name in _ESTIMATES[:3])
    figures = (
        f"{alone} of wins"
        if row["check"] == _FIRST
        else f"{judge} of wins, against people's {people}"
    )
    return f"{row['favours']} ({figures})"


def clear_biases(report: Report) -> str:
    """Say which biases of the first judge version are clear."""
    if report.table.empty:
        return "No judge has decided these battles."
    version = report.display.version(report.judges[0])
    rows = [row for row in report.records if version_in(row) == report.judges[0]]
    made = [row for row in rows if pd.notna(row["favours"])]
    clear = [row for row in made if row["favours"] != "neither"]
    if not made:
        return f"No check of the biases of {version} can be made yet. The table says why."
    if not clear:
        some = f", in the {len(made)} of {len(rows)} checks that could be made"
        towards = "the first answer, the longer one or its own family"
        where = some if len(made) < len(rows) else f" for {towards}"
        return f"{version} shows no clear bias{where}."
    if report.by:
        favoured = with_and(list(dict.fromkeys(row["favours"] for row in clear)))
        return f"In some slices, {version} favours {favoured}."
    return f"{version} favours {with_and(list(map(_evidence, clear)))}."


def bias_chart(report: Report, _: ChartContext) -> go.Figure:
    builder, rows = FigureBuilder(), report.records
    series = {"Judge": ("share", "n_battles"), "People": ("people_share", "n_voted")}
    if any(row["n_voted"] and abs(row["share"] - row["judge_share"]) > 1e-9 for row in rows):
        series["Judge, on people's battles"] = ("judge_share", "n_voted")
    ends = {"x0": 0.5, "x1": 0.5, "yref": "paper", "y0": 0, "y1": 1}
    line = {"color": NEUTRAL, "dash": "dash", "width": 1.5}
    builder.layout["shapes"].append({"type": "line", **ends, "line": line})
    return paired_dots(
        builder,
        rows,
        [", ".join([*line_name(report, row), value_label("check", row["check"])]) for row in rows],
        series,
        ".1%",
        (0, " no such battles"),
        title="Share of wins, with 95% interval",
        range=[-0.02, 1.02],
        tickformat=".0%",
        dtick=0.25,
        zeroline=False,
    )


PAIRWISE_BIASES = ReportSpec(
    name="pairwise-biases",
    title="Checks of the pairwise judge's biases{by}",
    table=pairwise_biases,
    options=(BY, PAIRWISE_ALL),
    columns={
        "share": Column("Wins, by the judge"),
        "n_voted": Column("With votes"),
        "judge_share": Column("Judge, on those", ".1%"),
        "people_share": Column("People", ".1%"),
        "excess": Column("Judge − people", "+z.1%"),
        "adjusted": Column("Adjusted", "+z.1%"),
    },
    finding=clear_biases,
    charts={
        "pairwise-biases": Chart(
            bias_chart,
            "share",
            narrow=True,
            key=(
                "Each mark is the share of battles given to that kind of answer, with a tie as "
                "half; the dashed line is an even split, but a longer or related answer may "
                "really be better, so only a gap from people shows a bias for those."
            ),
        )
    },
    key=(
        "Each share is of the battles given to that kind of answer, with a tie as half, and the "
        "adjusted gap from people allows for the models' strengths."
    ),
    needs="judged battles",
    size=size_in_battles,
    one_judge=False,
    opens_with_finding=True,
)
