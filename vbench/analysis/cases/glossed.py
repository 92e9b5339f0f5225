"""Which of a view's texts can be glossed."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from vbench.analysis.view import View
from vbench.store.results import frames
from vbench.store.results.glosses import Subject


def subjects_in(view: View, parts: Collection[str], keeps: NDArray[np.bool_]) -> list[Subject]:
    """List these parts of the view's generations, for the prompts that `keeps` marks."""
    data, rows = view.data, view.rows
    ids = data.generations.index[rows[keeps[data.generations["cluster"].to_numpy()[rows]]]]
    found = {"prompt": data.prompts.index[keeps], "output": ids}
    if "note" in parts:
        with data.store.reading() as connection:
            ratings = frames.ratings(connection, data.study.id).set_index("id")
        found["note"] = ratings.index[ratings["generation_id"].isin(ids)]
    return [Subject(part, at) for part in dict.fromkeys(parts) for at in found[part].tolist()]
