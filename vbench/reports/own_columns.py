"""The columns that a list of prompts or generations has only where the study has their data."""

import json
from collections.abc import Mapping

import numpy as np
import pandas as pd

from vbench.analysis.data import StudyData
from vbench.domain.annotations import Annotation
from vbench.domain.report import field_column
from vbench.domain.vocabulary import UNKNOWN
from vbench.stats.clusters import Ints
from vbench.store import annotations
from vbench.store.results import frames

# Columns that a list may have, whether or not this one does.
_TAKEN = (
    "reference", "rubric", "messages", "follows", "system_prompt", "criterion", "simulated",
    "signature",
)  # fmt: skip
_NOTHING = Annotation()


def contexts_of(data: StudyData, places: Ints) -> pd.DataFrame:
    """Read the system prompt, history, reference and rubric of the prompts at these places."""
    prompts = data.prompts["has_context"].take(places)
    with data.store.reading() as connection:
        found = frames.prompt_contexts(connection, prompts.index[prompts.to_numpy()].unique())
    return found.reindex(prompts.index)


def with_context(table: pd.DataFrame, contexts: pd.DataFrame) -> pd.DataFrame:
    """Add `reference`, `rubric` and `messages`, from a row of `contexts` for each of the table's.

    As in the long table, `messages` is the history and then the prompt, in JSON.
    """
    messages = [
        json.dumps([*history, {"role": "user", "content": prompt}], ensure_ascii=False)
        if isinstance(history, list) and history and isinstance(prompt, str)
        else None
        for history, prompt in zip(contexts["history"], table["prompt"], strict=True)
    ]
    found = (
        contexts[["reference", "rubric"]]
        .assign(messages=np.array(messages, object))
        .set_axis(table.index)
    )
    return pd.concat([table, found.dropna(axis=1, how="all")], axis=1)


def with_fields(
    table: pd.DataFrame, labels: Mapping[str, pd.Categorical]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Add the user's fields, with an empty cell for unknown. Also gives each field's column."""
    table, columns = table.copy(deep=False), {}
    for name, own in labels.items():
        columns[name] = field_column(name, (*table.columns, *_TAKEN))
        values = pd.Series(own, table.index).astype("str")
        table[columns[name]] = values.mask(values == UNKNOWN)
    return table, columns


def annotation_columns(data: StudyData, ids: pd.Index) -> pd.DataFrame:
    """Give generations' tags and stars and, unless for a reader, their notes and own scores."""
    with data.store.reading() as connection:
        found = annotations.of_generations(connection, data.annotations.ids.intersection(ids))
    own = [found.get(at) or _NOTHING for at in ids]
    columns = {
        "tags": pd.Series([", ".join(one.tags) or None for one in own], ids, "str"),
        "starred": pd.Series([one.is_starred for one in own], ids, bool),
        "own_note": pd.Series([one.note for one in own], ids, "str"),
        "own_score": pd.Series([one.scores.get(data.criterion.name) for one in own], ids, float),
    }
    return pd.DataFrame(columns).iloc[:, : 2 if data.store.read_only else None]
