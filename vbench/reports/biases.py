"""Does a judge favour long answers or its own kin, and does it repeat itself?"""

from typing import Any

import numpy as np
import pandas as pd

from vbench.analysis.data import StudyData
from vbench.analysis.judges import with_instructions
from vbench.analysis.subset import Parts
from vbench.analysis.view import View
from vbench.domain.report import Column, Report
from vbench.domain.vocabulary import ALL
from vbench.reports.options import BY
from vbench.reports.spec import ReportSpec, table_of
from vbench.stats.correction import MIN_RATED_PROMPTS
from vbench.stats.means import Estimate, clustered_share
from vbench.store.results import frames
from vbench.text.families import family
from vbench.text.labels import span, with_and
from vbench.text.reasoning import answer_of

_FINDINGS = {
    "verbosity": ("It favours long outputs", "It favours short outputs"),
    "self_preference": ("It favours its own family", "It is harder on its own family"),
}
_MEASURES = {
    "verbosity": "Points above people for each doubling of length",
    "self_preference": "Points above people on its own family, less that on others",
    "stability": "Share of scores that change when it is asked again",
}


def biases(view: View, by: str | None = None) -> Report:
    """One row for each slice and check of the judge."""
    rows = []
    if view.judge:
        pairs, twice = view.pairs(view.judge), _judged_twice(view)
        paired, repeated = (dict(view.slices(frame, by)) for frame in (pairs, twice))
        for value, parts in (view.parts(by) if by else {ALL: view.by_model}).items():
            own = paired.get(value, pairs.iloc[:0])
            found = {
                "verbosity": _verbosity(view, own),
                "self_preference": _self_preference(view, own, parts),
                "stability": _stability(view, repeated.get(value)),
            }
            rows += [{"slice": value} | _row(*check) for check in found.items()]
    columns = ["slice", "check", "measure", "n_prompts", "effect", "low", "high", "finding"]
    table = table_of(rows, columns, columns[4:7])
    unadjusted = " With many slices, chance alone gives some findings." if by else ""
    return view.report(
        table,
        used=table if by else table.drop(columns="slice"),
        headline=("slice", "check", "finding", "effect", "n_prompts", "measure"),
        by=by,
        ci="95-clustered-by-prompt",
        method=(
            f"These are checks of {with_instructions(view.display, view.judge)}. The first two "
            "regress its score minus the person's, with 95% intervals clustered by prompt. Length "
            f"is in characters.{unadjusted}"
        ),
    )


def _row(check: str, found: Estimate | str) -> dict[str, Any]:
    """Make a check's row. A text in place of the estimate says why there is none."""
    row = {"check": check, "measure": _MEASURES[check]}
    if isinstance(found, str):
        return row | {"n_prompts": 0, "finding": found}
    assert found.value is not None and found.low is not None and found.high is not None
    if check == "stability":
        finding = f"{found.value:.0%} of its scores changed"
    elif found.low > 0 or found.high < 0:
        finding = _FINDINGS[check][found.high < 0]
    else:
        finding = "No clear sign of it"
    return row | found.columns("effect") | {"n_prompts": found.n, "finding": finding}


def _slope(pairs: pd.DataFrame, cause: "pd.Series[float]") -> Estimate:
    from statsmodels.regression.linear_model import WLS  # slow to import, and seldom needed

    design = np.column_stack([np.ones(len(pairs)), cause.to_numpy(dtype=float)])
    fitted = WLS(
        (pairs["judge"] - pairs["human"]).to_numpy(), design, pairs["weight"].to_numpy()
    ).fit(cov_type="cluster", cov_kwds={"groups": pairs["cluster"].to_numpy()}, use_t=True)
    low, high = np.round(fitted.conf_int()[1], 12)
    return Estimate(float(fitted.params[1]), float(low), float(high), pairs["cluster"].nunique())


def _rated_lengths(data: StudyData) -> "pd.Series[float]":
    with data.store.reading() as connection:
        outputs = frames.texts(connection, data.ratings["generation_id"].unique())["output"]
    return outputs.dropna().map(answer_of).map(len).astype(float).rename("length")


def _verbosity(view: View, pairs: pd.DataFrame) -> Estimate | str:
    pairs = pairs.join(view.data.derived(_rated_lengths), on="generation_id")
    pairs = pairs[pairs["length"] > 0]
    if pairs["cluster"].nunique() < MIN_RATED_PROMPTS or pairs["length"].nunique() < 2:
        return f"It needs rated outputs of several lengths, for {MIN_RATED_PROMPTS} prompts"
    return _slope(pairs, pairs["length"].astype(float).transform(np.log2))


def _self_preference(view: View, pairs: pd.DataFrame, models: Parts) -> Estimate | str:
    assert view.judge is not None
    kin = {family(member.judge) for member in view.data.panels.get(view.judge, [view.judge])}
    names = view.data.by_model["model_name"]
    related = [at for at in models if family(names.iloc[at]) in kin]
    if not related:
        return "No model here is of its family"
    own = pd.Series(np.isin(view.data.cells.model[pairs["cell"]], related), pairs.index)
    if min(pairs.loc[side, "cluster"].nunique() for side in (own, ~own)) < MIN_RATED_PROMPTS:
        return f"It needs {MIN_RATED_PROMPTS} rated prompts for its family, and for the rest"
    return _slope(pairs, own.astype(float))


def _judged_twice(view: View) -> pd.DataFrame:
    """The generations that the judge scored a second time, and whether the score `changed`."""
    assert view.judge is not None
    data, rows, changed = view.data, np.empty(0, np.int64), np.empty(0)
    if view.judge.again in data.verdicts:
        rows = view.kept(np.sort(data.cells.rows_of(data.verdicts[view.judge.again].index)))
        first, second = (data.judged(one)[0][rows] for one in (view.judge, view.judge.again))
        changed = np.where(np.isnan(first), np.nan, first != second)
    cluster = data.generations["cluster"].to_numpy()[rows]
    return pd.DataFrame({"row": rows, "cluster": cluster, "changed": changed}).dropna()


def _stability(view: View, twice: pd.DataFrame | None) -> Estimate | str:
    assert view.judge is not None
    if view.judge.again not in view.data.verdicts:
        return "Not measured yet"
    if twice is None:
        return "Not measured on these generations"
    changed, prompts = twice["changed"].to_numpy(), twice["cluster"].to_numpy()
    return clustered_share(changed, np.ones(len(twice)), prompts)


def judge_biases(biases: Report) -> str:
    """Say which biases are clear, from a report that is not split."""
    table = biases.table.dropna(subset="effect")
    clear = table[(table["low"] > 0) | (table["high"] < 0)]
    if clear.empty:
        if table.empty:
            return "None of the 3 checks of the judge's biases can be made yet. The table says why."
        return f"{len(table)} of 3 checks could be made, and none shows a clear bias."
    judge = biases.display.version(biases.judges[0])
    claims = [
        f"changes {effect:.0%} of its scores when it is asked again"
        if check == "stability"
        else finding.removeprefix("It ")
        for check, effect, finding in clear[["check", "effect", "finding"]].to_numpy()
    ]
    return f"{judge} {with_and(claims)}."


def _size(biases: Report) -> str:
    made = biases.table.dropna(subset="effect")["n_prompts"]
    return f"n = {span(made)} prompts for each check that could be made." if len(made) else ""


BIASES = ReportSpec(
    name="biases",
    title="Checks of the judge's biases{by}",
    table=biases,
    options=(BY,),
    columns={"effect": Column(format="+z.2f")},
    key=(
        "An effect is in the unit that its measure names, and is a bias only if its 95% interval "
        "leaves out zero."
    ),
    finding=judge_biases,
    size=_size,
    needs="verdicts",
)
