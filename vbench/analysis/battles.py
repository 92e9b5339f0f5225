"""The battles that pass a view's filters, and the judge version that decides them."""

import numpy as np
import pandas as pd

from vbench.analysis.data import StudyData
from vbench.analysis.data.cells import numbers
from vbench.analysis.data.preferences import preferences_of
from vbench.analysis.name_lookup import real_name
from vbench.analysis.view import View
from vbench.domain.display import JUDGE
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.slices import fields_of
from vbench.domain.study import JudgeVersion
from vbench.stats.clusters import Floats
from vbench.store.results import frames


def battles(view: View, version: JudgeVersion | None) -> pd.DataFrame:
    """Give the battles whose two generations both pass the filters, as `Preferences` has them.

    The index is their place there, `judge` is this version's outcome or NaN, and `weight` is how
    many battles people's choice stands for. A hand-picked battle stands for no other.
    `View.slice_rows` slices them by their first generation, which is right for a prompt's fields.
    """
    found, cell = preferences_of(view.data), view.data.cells.of_generation
    frame = found.battles.assign(judge=found.judged.get(version, np.nan) if version else np.nan)
    first, second = (view.keeps_cell[cell[frame[name].to_numpy()]] for name in ("row", "row_b"))
    frame = frame[first & second]
    weight = 1.0 if view.hand_picked_by else (1 / frame["inclusion_probability"]).fillna(1.0)
    return frame.assign(weight=weight)


def output_lengths(data: StudyData) -> Floats:
    """Give each generation's length in characters, or NaN where it is not known."""
    return (data.undivided or data).derived(_read_lengths)


def _read_lengths(data: StudyData) -> Floats:
    with data.store.reading() as connection:
        lengths = frames.output_lengths(connection, data.study.id)
    return numbers(lengths.reindex(data.generations.index))


def require_prompt_fields(view: View, by: str | None) -> None:
    """Raise if a split would put the two sides of a battle in different slices."""
    for name in fields_of(by):
        if view.data.fields[name].of != "prompt":
            fix = "Split them by a field of the prompt, such as bucket or language."
            raise VbenchError(f"A battle has two outputs, so it has no one {name}", fix)


def pairwise_versions(data: StudyData, judge: str | None, prompt: str | None) -> list[JudgeVersion]:
    """List the versions that have preferences and fit these names, with the primary one first."""
    every = sorted(preferences_of(data).versions, key=lambda one: one != data.study.primary)
    judge = judge and real_name(data, JUDGE, judge, (one.judge for one in every))
    found = [one for one in every if judge in (None, one.judge) and prompt in (None, one.prompt)]
    if not found and (judge or prompt):
        wanted = "@".join(filter(None, (judge, prompt)))
        fix = (
            f"Use one of: {listing(map(str, every))}."
            if every
            else "Run `vbench judge --pairwise`."
        )
        raise VbenchError(f"No judge version {quoted(wanted)} has preferences here", fix)
    return found
