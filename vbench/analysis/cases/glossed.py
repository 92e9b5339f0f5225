"""Which texts there are to gloss."""

from collections.abc import Collection

import numpy as np

from vbench.analysis.view import View
from vbench.stats.clusters import Ints
from vbench.store.results import frames
from vbench.store.results.glosses import Subject


def subjects_of_rows(
    view: View, parts: Collection[str], rows: Ints, prompts: Ints | None = None
) -> list[Subject]:
    """List these parts of some generations. By default the `prompts` are those that they answer."""
    data, ids = view.data, view.data.generations.index[rows]
    if prompts is None:
        prompts = np.unique(data.generations["cluster"].to_numpy()[rows])
    found = {"prompt": data.prompts.index[prompts], "output": ids}
    if "note" in parts:
        with data.store.reading() as connection:
            ratings = frames.ratings(connection, data.study.id).set_index("id")
        found["note"] = ratings.index[ratings["generation_id"].isin(ids)]
    return [Subject(part, at) for part in dict.fromkeys(parts) for at in found[part].tolist()]
