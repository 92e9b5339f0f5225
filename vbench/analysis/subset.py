"""The part of a study that passes some filters, and its slices."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vbench.analysis.data import StudyData
from vbench.analysis.data.fields import crossed, is_among, places_by_label
from vbench.analysis.name_lookup import resolve_split
from vbench.analysis.warnings.guesses import guessed_shares
from vbench.domain.errors import VbenchError, listing
from vbench.domain.slices import fields_of
from vbench.domain.study import Filters
from vbench.domain.vocabulary import ALL
from vbench.stats.clusters import Clusters, Ints

Parts = dict[int, Ints]  # a model's place in `Cells.models` → some of its cells


@dataclass(frozen=True, eq=False)
class Subset:
    """The cells that pass the filters.

    They are cells of its own `data`, which may be divided further than the data that it was given.
    """

    data: StudyData
    filters: Filters
    apart: tuple[str, ...] = field(default=(), kw_only=True)  # the fields that `split` divided by

    def __post_init__(self) -> None:
        object.__setattr__(self, "data", self.data.divided(self.filters, self.apart))

    def split(self, by: str | None) -> Self:
        """Give the view whose `parts` can be taken by these fields. `ReportSpec.run` calls it.

        It is this view, unless one of the fields differs between the samples of a cell.
        """
        apart = tuple(name for name in fields_of(by) if name in self.data.varying)
        return self if apart == self.apart else replace(self, apart=apart)

    @property
    def hand_picked_by(self) -> list[str]:
        """The fields of its filters and its split that were given after the outputs were read."""
        names = dict.fromkeys((*self.filters.active(), *self.apart))
        return [name for name in names if self.data.fields[name].is_post_hoc]

    def refuse_hand_picked(self, what: str) -> None:
        """Stop work that would be wrong unless its cases are a fair sample."""
        if names := self.hand_picked_by:
            raise VbenchError(
                f"{what} needs a fair sample, and cases chosen by {listing(names)} were picked "
                "after their outputs were read",
                "Remove that filter.",
            )

    @cached_property
    def _has_labels(self) -> NDArray[np.bool_]:
        """Which prompts pass the filters on prompts' fields."""
        keep = np.ones(len(self.data.prompts), dtype=bool)
        for name, values in self.filters.active().items():
            if (one := self.data.fields[name]).of == "prompt":
                keep &= is_among(one.labels, values)
        return keep

    @cached_property
    def by_model(self) -> Parts:
        cells, found = self.data.cells, dict(enumerate(self.data.cells.by_model))
        for name, values in self.filters.active().items():
            if (one := self.data.fields[name]).of == "model":
                wanted = is_among(one.labels, values)
                found = {at: own for at, own in found.items() if wanted[at]}
            elif one.of == "generation":
                wanted = is_among(one.of_cells(cells), one.kept_by(values))
                found = {at: own[wanted[own]] for at, own in found.items()}
        if not self._has_labels.all():
            found = {at: own[self._has_labels[cells.cluster[own]]] for at, own in found.items()}
        return {at: own for at, own in found.items() if len(own)}

    @cached_property
    def keeps_cell(self) -> NDArray[np.bool_]:
        keep = np.zeros(len(self.data.cells), dtype=bool)
        for own in self.by_model.values():
            keep[own] = True
        return keep

    @cached_property
    def answered(self) -> NDArray[np.bool_]:
        """For each prompt, whether it has a generation here."""
        found = np.zeros(len(self.data.prompts), dtype=bool)
        found[self.data.cells.cluster[self.keeps_cell]] = True
        return found

    @property
    def _filters_only_prompts(self) -> bool:
        return all(self.data.fields[name].of == "prompt" for name in self.filters.active())

    @property
    def keeps_prompt(self) -> NDArray[np.bool_]:
        """Which prompts pass the filters. One on models or generations takes what they answered."""
        return self._has_labels if self._filters_only_prompts else self.answered

    @cached_property
    def prompts(self) -> pd.DataFrame:
        return self.data.prompts[self.keeps_prompt]

    def total(self, of_cells: NDArray[Any]) -> int:
        """Add up, over its cells, a count that each of the study's cells has."""
        return int(sum(of_cells[own].sum() for own in self.by_model.values()))

    @cached_property
    def n_generations(self) -> int:
        cells = self.data.cells
        if self._filters_only_prompts:  # every page shows this, and some need no cells
            return int(cells.generations_by_prompt @ self._has_labels)
        return self.total(cells.runs.count)

    @property
    def rows(self) -> Ints:
        """The places of its generations among the study's."""
        return np.flatnonzero(self.keeps_cell[self.data.cells.of_generation])

    def kept(self, rows: Ints) -> Ints:
        """Those of these generations that pass the filters."""
        return rows[self.keeps_cell[self.data.cells.of_generation[rows]]]

    @cached_property
    def _parts(self) -> dict[str | None, dict[str, Parts]]:
        return {None: {ALL: self.by_model} if self.by_model else {}}

    def parts(self, by: str | None) -> dict[str, Parts]:
        """The slices that have generations, in display order. `by` is FIELD or FIELD,FIELD."""
        if by is not None and by not in self._parts:
            resolve_split(self.data, by)
            if not self.data.varying.intersection(fields_of(by)) <= set(self.apart):
                raise ValueError(f"Take the parts of view.split({by!r}), whose cells are divided.")
            labels = self.data.derived(_slices_of_cells, by)
            found: dict[str, Parts] = {value: {} for value in labels.categories}
            for at, own in self.by_model.items():
                for value, places in places_by_label(labels[own]).items():
                    found[value][at] = own[places]
            self._parts[by] = {value: parts for value, parts in found.items() if parts}
        return self._parts[by]

    def labels(self, by: str, rows: Ints) -> pd.Categorical:
        """Give the slice of each of these generations."""
        data = self.data
        return crossed([data.fields[name].of_rows(data.cells, rows) for name in fields_of(by)])

    def slice_prompts(self, by: str) -> dict[str, Ints]:
        """Find the prompts that have a generation in each slice."""
        view = self.split(by)
        cluster = view.data.cells.cluster
        return {
            value: Clusters(cluster[np.concatenate(list(parts.values()))]).names
            for value, parts in view.parts(by).items()
        }

    def guessed(self, by: str | None) -> dict[str, float]:
        """In a split by bucket, give the share of each slice's prompts whose bucket is a guess."""
        prompts = self.data.cells.prompts
        if by is None or "bucket" not in fields_of(by) or not prompts.has_guessed_bucket.any():
            return {}
        return guessed_shares(prompts, self.slice_prompts(by))

    def slices(self, frame: pd.DataFrame, by: str | None) -> Iterator[tuple[str, pd.DataFrame]]:
        """The parts of `frame` that have rows, in display order."""
        for value, rows in self.slice_rows(frame, by).items():
            yield value, frame if by is None else frame.take(rows)

    def slice_rows(self, frame: pd.DataFrame, by: str | None) -> dict[str, Ints]:
        """Find each slice's places in a frame that has its generations' `row`, as `ratings` has."""
        if by is None:
            return {ALL: np.arange(len(frame))} if len(frame) else {}
        return places_by_label(self.labels(by, frame["row"].to_numpy(np.int64)))

    def with_slices(self, frame: pd.DataFrame, names: list[str], by: str | None) -> pd.DataFrame:
        """Give some columns of such a frame and each row's slice, for a report's `used`."""
        if by is None:
            return frame[names]
        return frame[names].assign(slice=self.labels(by, frame["row"].to_numpy(np.int64)))


def _slices_of_cells(data: StudyData, by: str) -> pd.Categorical:
    return crossed([data.fields[name].of_cells(data.cells) for name in fields_of(by)])
