"""The fields by which a study can be split and filtered: the built-in ones, and the user's."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vbench.analysis.data.cells import Cells, codes
from vbench.analysis.data.prompts import labelled
from vbench.domain.annotations import ALONE, AND
from vbench.domain.slices import slice_name
from vbench.domain.vocabulary import SLICE_FIELDS, in_display_order
from vbench.stats.clusters import Ints


@dataclass(frozen=True, eq=False)
class Field:
    """A label for each of a study's prompts, models or generations, in their order."""

    of: Literal["prompt", "model", "generation"]
    labels: pd.Categorical  # its categories are in display order
    # It was given after the output was read, as a tag is, so its slices are no fair samples.
    is_post_hoc: bool = False
    # Where a generation can have several values: the labels that hold each of them.
    labels_with: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def values(self) -> list[str]:
        """What it can be filtered to, in display order."""
        return list(self.labels_with or self.labels.categories)

    def kept_by(self, values: Sequence[str]) -> list[str]:
        """Give the labels that a filter to these values keeps."""
        return [label for value in values for label in self.labels_with.get(value, [value])]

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


def post_hoc_field(cells: Cells, given: Mapping[int, Sequence[str]], otherwise: str) -> Field:
    """Make a field of which some generations, by id, were given one value or several.

    Slices must not overlap, so each set of values is one label: `a + b`. A filter to `a` keeps all
    that have it, so the label for `a` and nothing else is `a (alone)` where the two differ.
    """
    values = in_display_order("", list({value for own in given.values() for value in own}))
    rank = {value: at for at, value in enumerate(values)}
    sets = [tuple(sorted({rank[value] for value in own})) for own in given.values()]
    combined = {at for own in sets if len(own) > 1 for at in own}
    names: dict[tuple[int, ...], str] = {}
    labels_with: dict[str, list[str]] = {value: [] for value in (*values, otherwise)}
    for own in sorted(set(sets)):
        is_part = len(own) == 1 and own[0] in combined
        names[own] = AND.join(values[at] for at in own) + (ALONE if is_part else "")
        for at in own:
            labels_with[values[at]].append(names[own])
    labels_with[otherwise].append(otherwise)
    categories = pd.Index(list(dict.fromkeys([*names.values(), otherwise])), dtype="str")
    smallest = np.min_scalar_type(-len(categories) - 1)
    places = np.full(len(cells.generations), categories.get_loc(otherwise), smallest)
    places[cells.rows_of(list(given))] = categories.get_indexer(pd.Index(map(names.get, sets)))
    labels = pd.Categorical.from_codes(places, categories, validate=False)
    return Field("generation", labels, is_post_hoc=True, labels_with=labels_with)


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
