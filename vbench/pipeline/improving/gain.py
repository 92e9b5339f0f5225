"""What a search found, measured on the held-out prompts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import unified_diff

import numpy as np
import pandas as pd

from vbench.analysis.cases.working import uses_in_words
from vbench.analysis.estimation.pairs import as_pairs, kappa_levels, stating_levels
from vbench.analysis.view import View
from vbench.domain.report import Column, Report
from vbench.domain.study import JudgePrompt, JudgeVersion
from vbench.reports.agreement.terms import BOOTSTRAP, USED
from vbench.reports.agreement.versions import TOO_FEW, better_of
from vbench.stats import bootstrap
from vbench.stats.clusters import Floats, Ints
from vbench.stats.kappa import MIN_RATED, kappa_difference, quadratic_kappa
from vbench.text.labels import counted, estimate, number

_RESULTS = {"A": "gain", "B": "loss", TOO_FEW: TOO_FEW}
_NO_GAIN = "no gain shown"


@dataclass(frozen=True, kw_only=True)
class Gain:
    report: Report  # of one row
    start: JudgePrompt
    saved: JudgePrompt | None
    judge: str
    tried: int  # new wordings

    @property
    def versions(self) -> tuple[JudgeVersion, JudgeVersion]:
        """The version that was saved, or else the start, and then the start."""
        new, old = (
            JudgeVersion(self.judge, one.name) for one in (self.saved or self.start, self.start)
        )
        return new, old

    def diff(self) -> list[str]:
        """Give the lines of a unified diff from the start to the saved version, if any."""
        if not self.saved:
            return []
        old, new = (one.text.splitlines() for one in (self.start, self.saved))
        return list(unified_diff(old, new, self.start.name, self.saved.name, lineterm=""))

    def finding(self) -> str:
        row, start = self.report.records[0], self.start.name
        before, after = (number(name, row[name]) for name in ("kappa_before", "kappa_after"))
        pairs = counted(row["n_pairs"], "held-out rating")
        if not self.saved:
            why = f"no new wording beat {start} on the working prompts"
            why = why if self.tried else "the search had no new wording to try"
            return (
                f"There is no gain: {why}, so nothing was saved. With {start}, κ is {before} on "
                f"{pairs}."
            )
        name = self.saved.name
        claim = {
            "gain": f"{name} agrees with people better than {start}",
            "loss": f"There is no gain: {name} agrees with people worse than {start}",
            TOO_FEW: f"No gain is shown, since fewer than {MIN_RATED} rated generations are "
            "held out",
        }.get(
            row["result"],
            f"No gain is shown: the difference between {name} and {start} could be chance",
        )
        return (
            f"{claim}. On {pairs}, κ goes from {before} to {after}, a change of "
            f"{estimate(row, 'difference')}. {name} is saved."
        )


def measure(view: View, rows: Ints, judged: Mapping[JudgeVersion, Floats], uses: int) -> Report:
    """Set the start's scores, and any new version's, beside people's, as `versions` does."""
    (start, before), (last, after) = next(iter(judged.items())), list(judged.items())[-1]
    saved = None if last == start else last.prompt
    scores = {"judge": view.data.spread(rows, before), "other": view.data.spread(rows, after)}
    at = view.ratings["row"].to_numpy()
    paired = view.ratings.assign(**{name: own[at] for name, own in scores.items()})
    paired = paired.dropna(subset=list(scores))
    old, new = (as_pairs(paired, kappa_levels(view.data), side) for side in scores)
    change, p_value = kappa_difference(new, old, view.seed, targeted=view.data.has_targeted_ratings)
    generations = paired["row"].nunique()
    result = better_of(generations, np.nan if p_value is None else p_value, change.value or 0)
    row = {
        "saved": saved,
        "n_pairs": len(paired),
        "kappa_before": quadratic_kappa(old, view.seed).value,
        "kappa_after": quadratic_kappa(new, view.seed).value,
        **(change.columns("difference") if saved else {"difference": 0.0, "low": 0.0, "high": 0.0}),
        "p_value": p_value if saved else None,
        "result": _RESULTS.get(result, _NO_GAIN) if saved else _NO_GAIN,
        "n_prompts": change.n,
        "n_generations": generations,
        "held_out_uses": uses,
    }
    lost = counted(len(rows) - generations, "held-out generation")
    failed = (
        f"The judge gave no valid reply on {lost} "
        f"({np.isnan(before).sum():,} before, and {np.isnan(after).sum():,} after), so those are "
        "left out."
    )
    report = view.report(
        pd.DataFrame([row]),
        used=paired[[*USED, "other"]],
        headline=("saved", "n_pairs", "kappa_before", "kappa_after", "difference"),
        judges=[],
        ci=f"{BOOTSTRAP}-paired",
        method=(
            "Quadratic κ with people on the held-out prompts, which the search never saw, with a "
            f"paired 95% interval from {bootstrap.in_words(change.n)}."
        ),
        warnings=[
            *([failed] if generations < len(rows) else []),
            *([uses_in_words(uses)] if uses else []),
        ],
    )
    columns = {
        "kappa_before": Column("κ before"),
        "kappa_after": Column("κ after"),
        "difference": Column("Change"),
    }
    signature = replace(report.signature, metric="improve", judge=",".join(map(str, judged)))
    return stating_levels(view, replace(report, signature=signature, columns=columns))
