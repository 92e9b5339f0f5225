"""How near is a judge to people's agreement with each other?"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from vbench.analysis.estimation.pairs import as_pairs, kappa_levels, stating_levels
from vbench.analysis.judges import among
from vbench.analysis.view import View, naming
from vbench.analysis.warnings.comparability import design_warnings
from vbench.domain.report import Column, Report, Row
from vbench.domain.study import JudgeVersion
from vbench.reports.agreement.terms import BOOTSTRAP, USED, perfect_warnings
from vbench.reports.options import BY, MATCHING
from vbench.reports.spec import ReportSpec, table_of
from vbench.reports.wording import KAPPA_MEANS
from vbench.stats import bootstrap, kappa
from vbench.stats.correction import MIN_RATED_PROMPTS
from vbench.stats.multiple import ALPHA
from vbench.text.labels import counted, number

_MEASURED = (
    "kappa_judge", "kappa_judge_low", "kappa_judge_high", "kappa_people", "kappa_people_low",
    "kappa_people_high", "difference", "low", "high", "p_value",
)  # fmt: skip
_COLUMNS = ("slice", "judge", "judge_prompt", "n_generations", "n_prompts", *_MEASURED, "standing")
_CLAIMS = {
    "below": "The judge agrees with people clearly less than they agree with each other",
    "above": "The judge agrees with people clearly more than they agree with each other",
    "undecided": (
        "The ratings do not yet show whether the judge agrees with people as well as they do with "
        "each other"
    ),
}


def rated_twice(view: View, version: JudgeVersion) -> pd.DataFrame:
    """Give the version's pairs on the generations that have two ratings or more."""
    pairs = view.pairs(version)
    return pairs[pairs["row"].duplicated(keep=False)]


def beside_people(view: View, version: JudgeVersion, pairs: pd.DataFrame) -> dict[str, Any]:
    """Match each rating with the judge and with every other rating, and compare the two κ."""
    one = pairs[["id", "row", "cluster", "judge", "human", "weight"]]
    both = one.merge(one[["id", "row", "human"]], on="row", suffixes=("", "_other"))
    both = both[both["id"] != both["id_other"]]
    # A generation counts once, however many people rated it.
    both = both.assign(weight=both["weight"] / both.groupby("row")["row"].transform("size"))
    levels = kappa_levels(view.data, [version])
    judge = as_pairs(both, levels)
    people = replace(judge, judge=levels.of(both["human_other"].to_numpy()))
    difference, p_value = kappa.kappa_difference(judge, people, view.seed)
    generations = pairs["row"].nunique()
    if generations < kappa.MIN_RATED or difference.n < MIN_RATED_PROMPTS:
        standing = "too few"
    elif p_value is None or difference.value is None or p_value >= ALPHA:
        standing = "undecided"
    else:
        standing = "below" if difference.value < 0 else "above"
    return {
        "n_generations": generations,
        "n_prompts": difference.n,
        **kappa.quadratic_kappa(judge, view.seed).columns("kappa_judge", "kappa_judge_"),
        **kappa.quadratic_kappa(people, view.seed).columns("kappa_people", "kappa_people_"),
        **difference.columns("difference"),
        "p_value": np.nan if p_value is None else p_value,
        "standing": standing,
    }


def ceiling(
    view: View, by: str | None = None, versions: list[JudgeVersion] | None = None
) -> Report:
    """One row for each slice and judge version that has generations with two ratings."""
    asked = naming(versions)
    versions = among(view.data, versions)
    twice = {version: rated_twice(view, version) for version in versions}
    parts = {version: dict(view.slices(pairs, by)) for version, pairs in twice.items()}
    rows = [
        {"slice": value, "judge": version.judge, "judge_prompt": version.prompt}
        | beside_people(view, version, own[value])
        for value in view.parts(by)
        for version, own in parts.items()
        if value in own
    ]
    table = table_of(rows, _COLUMNS, _MEASURED)
    used = [view.with_slices(pairs, USED, by) for pairs in twice.values()]
    by_chance = " With many rows, chance alone makes the judge look better or worse in some."
    unadjusted = by_chance if len(rows) > 1 else ""
    report = view.report(
        table,
        used=pd.concat(used) if used else view.ratings[["human"]],
        headline=(*_COLUMNS[:5], "kappa_judge", "kappa_people", "difference", "standing"),
        by=by,
        judges=versions,
        asked=asked,
        ci=f"{BOOTSTRAP}-paired",
        method=(
            "Quadratic κ of the judge with one person, and of one person with another, on the same "
            "generations: those with two ratings or more. The paired 95% intervals are from "
            f"{bootstrap.in_words(table['n_prompts'].max())}.{unadjusted}"
        ),
        warnings=design_warnings(view.ratings)
        + perfect_warnings(table, "kappa_judge_low", "kappa_people_low"),
    )
    return stating_levels(view, report)


def how_near(row: Row | None) -> str:
    """Say how near the judge is to a second person, from a row of `beside_people` or none."""
    if row is None or row["standing"] == "too few":
        have = (
            f"there are {row['n_generations']:,}, on {counted(row['n_prompts'], 'prompt')}"
            if row
            else "there are none"
        )
        return (
            "It is not known yet whether the judge agrees with people as well as they do with "
            f"each other. That takes {kappa.MIN_RATED} generations that two people rated, on at "
            f"least {MIN_RATED_PROMPTS} prompts, and {have}."
        )
    judge, people = (number(name, row[name]) for name in ("kappa_judge", "kappa_people"))
    return (
        f"{_CLAIMS[row['standing']]}. On {counted(row['n_generations'], 'generation')} rated more "
        f"than once, κ is {judge} between the judge and a person, and {people} between two people "
        f"({KAPPA_MEANS})."
    )


CEILING = ReportSpec(
    name="ceiling",
    title="The judge's agreement with people, beside theirs with each other{by}",
    table=ceiling,
    options=(BY, MATCHING),
    columns={
        "kappa_judge": Column("κ, judge and person"),
        "kappa_people": Column("κ, two people"),
        "difference": Column("Difference"),
        "standing": Column("Judge is"),
    },
    key=(
        "Each quadratic κ is on the generations that two or more people rated, and the difference "
        f"is the judge's minus people's; {KAPPA_MEANS}."
    ),
    needs="judged generations with two ratings",
    one_judge=False,
)
