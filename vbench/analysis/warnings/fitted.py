"""Warning that a judge's instructions are measured on the ratings that they were written from."""

from collections.abc import Iterable

import pandas as pd

from vbench.analysis.data.judge_prompts import known_prompts
from vbench.analysis.view import View
from vbench.domain.errors import listing
from vbench.domain.slices import fields_of
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import HELD_OUT


def edited(view: View, versions: Iterable[JudgeVersion]) -> list[JudgeVersion]:
    """List the versions that have a parent or examples, and so may fit the working cases."""
    prompts = known_prompts(view.data)
    return [v for v in versions if v in prompts and (prompts[v].parent or prompts[v].example_count)]


def fitting_warnings(
    view: View, versions: Iterable[JudgeVersion], ratings: pd.DataFrame, by: str | None
) -> list[str]:
    if "split" in fields_of(by) or not (fitted := edited(view, versions)):
        return []
    if (ratings["split"] == HELD_OUT).all():
        return []
    return [
        f"These figures may flatter {listing(map(view.display.version, fitted), 4)}, since they "
        "include the working prompts, from which those instructions were written. For a fair "
        "measure, keep only the held-out prompts: "
        '--where "split=held out".'
    ]
