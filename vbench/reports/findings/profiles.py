"""The fields that a search for findings goes through, and each cell's values in them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vbench.analysis.data import StudyData
from vbench.analysis.data.cells import codes
from vbench.analysis.view import View
from vbench.domain.study import Filters
from vbench.domain.vocabulary import FILTER_FIELDS, UNKNOWN
from vbench.stats.clusters import Ints
from vbench.stats.slice_search.lattice import NO_VALUE, Lattice, distinct, lattice

LEAST_PROMPTS = 10  # in a slice, and outside it
_MINOR = 0.25  # the weight in the search of a field that only describes a person or a prompt's form


def _describes_models(data: StudyData, name: str) -> bool:
    """Whether a field has one value for each model, as its provider has."""
    if (one := data.fields[name]).of != "generation":
        return one.of == "model"
    models = codes(data.generations["model"])
    of_model = np.zeros(len(data.cells.models), one.labels.codes.dtype)
    of_model[models] = one.labels.codes
    return bool((of_model[models] == one.labels.codes).all())


def searched_fields(data: StudyData) -> tuple[str, ...]:
    """Name the fields in the order that decides between equal slices.

    The held-out split is random, and a tag is given after the score is seen, so neither is here.
    """
    usual = [name for name in FILTER_FIELDS if name != "model"]
    return tuple(
        name
        for name in dict.fromkeys([*data.own_fields, *usual, *data.fields])
        if name != "split"
        and not data.fields[name].is_post_hoc
        and len(data.values[name]) > 1
        and not data.derived(_describes_models, name)
    )


def of_all_models(view: View) -> View:
    """Lift the filters on models, each of which is compared with all the others.

    The view's cells then have one value in each searched field.
    """
    data, active = view.data, view.filters.active()
    kept = {
        name: values for name, values in active.items() if not data.derived(_describes_models, name)
    }
    apart = tuple(name for name in searched_fields(data) if name in data.varying)
    if (kept, apart) == (active, view.apart):
        return view
    return replace(view, filters=Filters.of(kept), apart=apart)


def _profiles_of_cells(data: StudyData, with_model: bool) -> tuple[Ints, Ints]:
    fields = [data.fields[name] for name in searched_fields(data)]
    own = [one.labels.codes for one in fields if one.of == "prompt"]
    of_prompts = distinct(np.zeros(len(data.prompts), np.int64), *own)[0]
    more = [one.of_cells(data.cells).codes for one in fields if one.of != "prompt"]
    numbers, cells = distinct(
        of_prompts[data.cells.cluster], *more, *([data.cells.model] if with_model else [])
    )
    return numbers.astype(np.int32), data.cells.first_row[cells]


@dataclass(frozen=True, eq=False)
class Profiles:
    """The combinations of values that some cells have. With `with_model`, the model is a field."""

    data: StudyData
    cells: Ints
    with_model: bool = False

    @cached_property
    def fields(self) -> tuple[str, ...]:
        return searched_fields(self.data) + (("model",) if self.with_model else ())

    @cached_property
    def _present(self) -> tuple[Ints, Ints]:
        """Each cell's profile, and for each profile a generation that has it."""
        numbers, examples = self.data.derived(_profiles_of_cells, self.with_model)
        own = numbers[self.cells]
        is_present = np.bincount(own, minlength=len(examples)) > 0
        return (np.cumsum(is_present) - 1)[own], examples[is_present]

    @property
    def of_cells(self) -> Ints:
        return self._present[0]

    @cached_property
    def slices(self) -> Lattice:
        data, examples = self.data, self._present[1]
        labels = np.empty((len(self.fields), len(examples)), np.int64)
        for at, name in enumerate(self.fields):
            own = data.fields[name].of_rows(data.cells, examples)
            labels[at] = np.where(own == UNKNOWN, NO_VALUE, own.codes)
        main = (*FILTER_FIELDS, *data.own_fields)
        importance = [1 if name in main else _MINOR for name in self.fields]
        # Ratings are few, so a pair of fields seldom has enough to show a judge's error.
        of_pairs = 0.2 if self.with_model else 0.7
        return lattice(labels, np.bincount(self.of_cells), LEAST_PROMPTS, importance, of_pairs)

    def where(self, at: int) -> dict[str, str]:
        """Give the value that each of a slice's fields has in it."""
        named = ((self.fields[field], code) for field, code in self.slices.conditions(at).items())
        return {name: self.data.fields[name].labels.categories[code] for name, code in named}
