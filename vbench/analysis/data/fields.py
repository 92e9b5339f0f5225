"""The fields by which a study can be split and filtered: the built-in ones, and the user's."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vbench.analysis.data.cells import Cells, codes
from vbench.analysis.data.prompts import labelled
from vbench.domain.slices import slice_name
from vbench.domain.vocabulary import SLICE_FIELDS
from vbench.stats.clusters import Ints


@dataclass(frozen=True, eq=False)
class Field:
    """A label for each of a study's prompts, models or generations, in their order."""

    of: Literal["prompt", "model", "generation"]
    labels: pd.Categorical  # its categories are in display order
    # It was given after the output was read, as a tag is, so its slices are no fair samples.
    is_post_hoc: bool = False

    def of_cells(self, cells: Cells) -> pd.Categorical:
        """Label each cell. For a generation's field, that is the label of its first sample."""
        if self.of == "generation":
            return self.labels[cells.first_row]
        return self.labels[cells.cluster if self.of == "prompt" else cells.model]

    def of_rows(self, cells: Cells, rows: Ints) -> pd.Categorical:
        if self.of == "generation":
            return self.labels[rows]
        of_cells = cells.cluster if self.of == "prompt" else cells.model
        return self.labels[of_cells[cells.of_generation[rows]]]

    def varies_within(self, cells: Cells) -> bool:
        """Whether one model's samples for one prompt can have different labels."""
        if self.of != "generation":
            return False
        return bool((self.of_cells(cells).codes[cells.of_generation] != self.labels.codes).any())


def is_among(labels: pd.Categorical, values: Sequence[str]) -> NDArray[np.bool_]:
    return np.asarray(labels.categories.isin(values).take(labels.codes))


def crossed(labels: Sequence[pd.Categorical]) -> pd.Categorical:
    """Label each item with its slice, from its label in one field or in two."""
    if len(labels) == 1:
        return labels[0]
    first, second = (list(one.categories) for one in labels)
    pairs = labels[0].codes.astype(np.int64) * len(second) + labels[1].codes
    places, seen = pd.factorize(pairs, sort=True)
    names = [slice_name((first[pair // len(second)], second[pair % len(second)])) for pair in seen]
    return pd.Categorical.from_codes(places, pd.Index(names, dtype="str"))


def places_by_label(labels: pd.Categorical) -> dict[str, Ints]:
    """Find the places that have each label, in display order. Unused labels are left out."""
    counts = np.bincount(labels.codes, minlength=len(labels.categories))
    pieces = np.split(np.argsort(labels.codes, kind="stable"), np.cumsum(counts)[:-1])
    return {name: own for name, own in zip(labels.categories, pieces, strict=False) if len(own)}


def study_fields(
    cells: Cells, temperatures: Sequence[str], own: Sequence[str], of_generations: pd.DataFrame
) -> dict[str, Field]:
    """Gather every field. `of_generations` has the `id` and `fields` of those that have any."""
    found = {name: Field("prompt", labels) for name, labels in cells.prompts.labels.items()}
    found["temperature"] = Field("model", labelled("temperature", temperatures))
    found = {name: found[name] for name in (*SLICE_FIELDS, *found)}
    found["model"] = Field("model", labelled("model", cells.models))
    if own:
        distinct = [json.loads(text) for text in of_generations["fields"].cat.categories]
        found |= {name: _own_field(cells, name, of_generations, distinct) for name in own}
    return found


def _own_field(
    cells: Cells, name: str, of_generations: pd.DataFrame, distinct: list[dict[str, str]]
) -> Field:
    """Make a field of the user's. A generation with no value of its own has its prompt's."""
    of_prompts, given = cells.prompts.own_labels(name), [one.get(name) for one in distinct]
    if not any(given):
        return Field("prompt", of_prompts)
    every = labelled(name, [*of_prompts.categories, *given])
    of_prompt, of_given = np.split(every.codes, [len(of_prompts.categories)])
    places = of_prompt[of_prompts.codes][cells.cluster][cells.of_generation]
    which = codes(of_generations["fields"])
    has_own = np.array(list(map(bool, given)))[which]
    places[cells.rows_of(of_generations["id"])[has_own]] = of_given[which[has_own]]
    labels = pd.Categorical.from_codes(places, every.categories)
    return Field("generation", labels.remove_unused_categories())
