"""What each judge version and person chose in some battles, and why."""

import pandas as pd

from vbench.analysis.view import View
from vbench.store.results import preferences


def choices(view: View, battles: pd.DataFrame) -> pd.DataFrame:
    """Read the preferences of these rows of `battles`, in an order that depends on content alone.

    Each has its `battle`, that one's `row` and `row_b`, and a `judge` and `judge_prompt` unless it
    is a person's.
    """
    data, ids = view.data, view.data.generations.index.to_numpy()
    sides = battles[["row", "row_b"]].assign(
        battle=battles.index,
        generation_a_id=ids[battles["row"]],
        generation_b_id=ids[battles["row_b"]],
    )
    with data.store.reading() as connection:
        stored = preferences.details(connection, sides["generation_a_id"].unique().tolist())
    # A run may have added a version since the study was loaded.
    version = stored["judge_version_id"]
    is_known = version.isna() | version.isin(list(data.version_ids.values()))
    stored = stored[is_known & (stored["criterion"] == view.criterion.name)]
    names = {
        column: stored["judge_version_id"]
        .map({at: getattr(one, part) for one, at in data.version_ids.items()})
        .astype("str")
        for column, part in (("judge", "judge"), ("judge_prompt", "prompt"))
    }
    found = sides.merge(stored.assign(**names), on=preferences.PAIR)
    order = ["battle", "judge", "judge_prompt", "rater", "winner", "reasoning"]
    return found.sort_values(order, ignore_index=True)
