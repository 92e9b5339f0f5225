"""Generations added up by cell: one model's samples for one prompt.

Every filter and slice keeps or drops whole cells, so most reports never visit a generation. Where
a field of the user's differs between those samples, the cells are divided by it first.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from vbench.analysis.data.prompts import Prompts
from vbench.checks import answers
from vbench.domain.vocabulary import CUT_OFF_REASONS, FILTERED
from vbench.stats.clusters import Floats, Ints

Digests = NDArray[np.uint64]


@dataclass(frozen=True, eq=False)
class RowRanges:
    """Rows by cell: `count` of them for each cell, from `first`, once they are in `order`."""

    first: Ints
    count: Ints
    order: Ints | None = None  # None if they are sorted by cell already

    @classmethod
    def of(cls, cell_of_row: Ints, cells: int) -> "RowRanges":
        count = np.bincount(cell_of_row, minlength=cells)
        is_sorted = (cell_of_row[1:] >= cell_of_row[:-1]).all()
        order = None if is_sorted else np.argsort(cell_of_row, kind="stable")
        return cls(np.cumsum(count) - count, count, order)

    @cached_property
    def _one_each(self) -> bool:
        return bool((self.count == 1).all())

    @cached_property
    def any(self) -> NDArray[np.bool_]:
        return self.count > 0

    def rows(self, cells: Ints) -> Ints:
        if self._one_each:
            return self.unsorted(cells)
        cells = cells[self.any[cells]]
        count = self.count[cells]
        shifts: Ints = np.repeat(self.first[cells] + count - np.cumsum(count), count)
        return self.unsorted(shifts + np.arange(len(shifts)))

    def unsorted(self, places: Ints) -> Ints:
        """Find the rows that have these places when they are sorted by cell."""
        return places if self.order is None else self.order[places]


def numbers(column: "pd.Series[Any]") -> Floats:
    return column.to_numpy(np.float64, na_value=np.nan)


def codes(column: "pd.Series[Any]") -> Ints:
    """Return a categorical column's codes, with −1 where it is missing."""
    return np.asarray(column.array.codes)


def coded(column: "pd.Series[Any]", words: Sequence[str]) -> "pd.Series[Any]":
    """Recode a column by places in `words`. `astype` would keep another order of them."""
    return column.astype("category").cat.set_categories(list(words))


def mixed(digests: Digests, *columns: ArrayLike) -> Digests:
    for column in columns:
        bits = (np.nan_to_num(np.asarray(column, np.float64), nan=-0.5) + 0.0).view(np.uint64)
        digests = pd.util.hash_array(digests ^ bits) + np.uint64(1)
    return digests


@dataclass(frozen=True, eq=False)
class Cells:
    """A study's cells, in the generations' order. A model is its place in `models`."""

    generations: pd.DataFrame
    prompts: Prompts
    divided_by: Ints | None = None  # a number from 0 for each generation; a cell has only one

    @cached_property
    def models(self) -> list[str]:
        return list(self.generations["model"].cat.categories)

    @cached_property
    def of_generation(self) -> Ints:
        frame = self.generations
        pairs = frame["cluster"].to_numpy() * len(self.models) + codes(frame["model"])
        whole = np.cumsum(np.diff(pairs, prepend=-1) > 0, dtype=np.int64) - 1
        if self.divided_by is None:
            return whole
        parts = whole * (self.divided_by.max(initial=0) + 1) + self.divided_by
        return np.asarray(np.unique(parts, return_inverse=True)[1], np.int64)

    @cached_property
    def runs(self) -> RowRanges:
        return RowRanges.of(self.of_generation, 0)

    def __len__(self) -> int:
        return len(self.runs.count)

    @property
    def first_row(self) -> Ints:
        return self.runs.unsorted(self.runs.first)

    @cached_property
    def cluster(self) -> Ints:
        return np.asarray(self.generations["cluster"].to_numpy()[self.first_row], np.int64)

    @cached_property
    def generations_by_prompt(self) -> Ints:
        return np.bincount(self.generations["cluster"], minlength=len(self.prompts.frame))

    @cached_property
    def family(self) -> Ints:
        return np.asarray(self.prompts.frame["family"].to_numpy()[self.cluster], np.int64)

    @cached_property
    def model(self) -> Ints:
        return codes(self.generations["model"])[self.first_row]

    @cached_property
    def by_model(self) -> list[Ints]:
        return [np.flatnonzero(self.model == at) for at in range(len(self.models))]

    def totals(self, values: ArrayLike) -> Floats:
        """Sum a value of each generation by cell. NaN counts as 0."""
        each = np.nan_to_num(np.asarray(values, np.float64))
        return np.asarray(np.bincount(self.of_generation, each, len(self)), np.float64)

    def count_and_sum(self, values: Floats) -> tuple[Floats, Floats]:
        """Count each cell's values that are not NaN, and sum them."""
        return self.totals(~np.isnan(values)), self.totals(values)

    @cached_property
    def cost(self) -> tuple[Floats, Floats]:
        return self.count_and_sum(numbers(self.generations["cost_usd"]))

    @cached_property
    def tokens(self) -> tuple[Floats, Floats]:
        return self.count_and_sum(numbers(self.generations["output_tokens"]))

    @cached_property
    def estimated(self) -> NDArray[np.bool_]:
        return self.totals(self.generations["cost_estimated"]) > 0

    @cached_property
    def checked(self) -> Floats:
        return self.totals(self.generations["check"].notna())

    @cached_property
    def checked_long_ago(self) -> Floats:
        return self.totals(numbers(self.generations["check_version"]) < answers.VERSION)

    @cached_property
    def used_up(self) -> Floats:
        """Outputs that reached the token limit before any answer."""
        return self.totals(self.generations["is_used_up"])

    @cached_property
    def cut_off(self) -> Floats:
        """Outputs that reached the token limit, with or without an answer."""
        return self.totals(self.ended_with(CUT_OFF_REASONS))

    @cached_property
    def filtered(self) -> Floats:
        return self.totals(self.ended_with([FILTERED]))

    def ended_with(self, wanted: Sequence[str]) -> NDArray[np.bool_]:
        """Say for each generation whether it has one of these finish reasons."""
        reasons = self.generations["finish_reason"]
        named = [one for one in reasons.cat.categories if one.lower() in wanted]
        return np.asarray(reasons.isin(named))

    @cached_property
    def overruled(self) -> Floats:
        return self.totals(self.generations["check_override"].notna())

    @cached_property
    def identities(self) -> Digests:
        """A hash of each generation's prompt, model and sample."""
        frame = self.generations
        models = pd.util.hash_array(np.array(self.models, dtype=object))[codes(frame["model"])]
        return mixed(self.prompts.digests[frame["cluster"].to_numpy()] ^ models, frame["sample"])

    def digests(self, *columns: ArrayLike) -> Digests:
        """Hash each cell's generations with these values. Digests of cells can be added."""
        each = mixed(self.identities, *columns)
        each = each if self.runs.order is None else each[self.runs.order]
        return np.add.reduceat(each, self.runs.first) if len(each) else each

    @cached_property
    def own_digests(self) -> Digests:
        frame = self.generations
        measured = (numbers(frame[name]) for name in ("cost_usd", "latency_ms", "output_tokens"))
        return self.digests(*measured, codes(frame["check"]))

    @cached_property
    def _places(self) -> tuple[int, NDArray[np.int32]]:
        ids = self.generations.index.to_numpy()
        before = int(ids.min()) - 1 if len(ids) else 0
        places = np.full(int(ids.max(initial=before)) - before + 2, -1, np.int32)
        places[ids - before] = np.arange(len(ids))
        return before, places

    def rows_of(self, ids: ArrayLike) -> Ints:
        """Find the generations' places in their frame, with −1 for an id that it lacks."""
        before, places = self._places
        return places.take(np.asarray(ids, np.int64) - before, mode="clip").astype(np.int64)
