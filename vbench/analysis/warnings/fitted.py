"""Warning that a judge prompt is measured on the ratings that it was written from."""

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
        "These figures include the working prompts, and so may flatter what was written from "
        f'them: {listing(map(str, fitted), 4)}. For a fair measure, use --where "split=held out".'
    ]
