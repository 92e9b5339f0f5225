"""A study's scores and passes from one source, with the weights that make each prompt count once.

They are worked out once a revision. A filter or a slice then only picks cells from them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vbench.analysis.data import StudyData
from vbench.analysis.data.cells import Digests, RowRanges, codes, numbers
from vbench.analysis.view import scores_of
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import CHECK_RESULTS
from vbench.stats.clusters import Floats, Ints

CENSUS = ("judge", "check")  # the sources that mean to score every generation


@dataclass(frozen=True, eq=False)
class Observations:
    """What is known of one quantity, in rows that are sorted by cell.

    In a census a row is the mean of `counts` generations, with weight 1. Otherwise it is one
    generation, the one at `rows`.
    """

    runs: RowRanges
    cell: Ints
    values: Floats
    counts: Floats
    weights: Floats | None = None
    rows: Ints | None = None
    more: dict[str, Floats] = field(default_factory=dict)


def checks_passed(data: StudyData) -> Floats:
    """Give 1 for each generation that passed its check, 0 if it failed, and NaN with none."""
    passing = [float(result == "correct") for result in CHECK_RESULTS]
    return np.array([*passing, np.nan])[codes(data.generations["check"])]


def passes(data: StudyData, source: str, judge: JudgeVersion | None) -> Floats:
    """Give 1 for each generation that passes, and 0 if not. Where there is a check, it decides."""
    checked = checks_passed(data)
    if source == "check":
        return checked
    scores = data.derived(scores_of, source, judge)
    passed = np.where(np.isnan(scores), np.nan, scores >= data.criterion.pass_mark)
    return np.where(np.isnan(checked), passed, checked)


def _census(data: StudyData, values: Floats, **more: Floats) -> Observations:
    counts, sums = data.cells.count_and_sum(values)
    cell = np.flatnonzero(counts)
    runs = RowRanges.of(cell, len(counts))
    totals = {name: of_cells[cell] for name, of_cells in more.items()}
    return Observations(runs, cell, sums[cell] / counts[cell], counts[cell], more=totals)


def _rating_weights(data: StudyData) -> Floats:
    rated, cell = data.rated, data.rated["cell"].to_numpy()
    designed = numbers(rated["weight"]) / data.cells.runs.count[cell]
    return np.where(rated["has_design"], designed, 1 / data.rated_runs.count[cell])


def observed_scores(data: StudyData, source: str, judge: JudgeVersion | None) -> Observations:
    """Gather a source's scores. A check's is 1 or 0."""
    if source in CENSUS:
        return _census(data, checks_passed(data) if source == "check" else data.judged(judge)[0])
    rated = data.rated
    return Observations(
        data.rated_runs,
        rated["cell"].to_numpy(),
        numbers(rated["score"]),
        np.ones(len(rated)),
        _rating_weights(data),
        data.rated_rows,
    )


def observed_passes(data: StudyData, source: str, judge: JudgeVersion | None) -> Observations:
    """Gather a source's passes, and their cost: `priced` of those generations cost `spent`."""
    passed, cost = passes(data, source, judge), numbers(data.generations["cost_usd"])
    if source in CENSUS:
        priced, spent = data.cells.count_and_sum(np.where(np.isnan(passed), np.nan, cost))
        return _census(data, passed, priced=priced, spent=spent)
    rows, rated = np.flatnonzero(~np.isnan(passed)), data.rated_rows
    cell = data.cells.of_generation[rows]
    return Observations(
        RowRanges.of(cell, len(data.cells)),
        cell,
        passed[rows],
        np.ones(len(rows)),
        data.spread(rated, _rating_weights(data), 0)[rows],
        rows,
        {
            "priced": np.asarray(~np.isnan(cost[rows]), np.float64),
            "spent": np.nan_to_num(cost[rows]),
            "stands_for": data.spread(rated, numbers(data.rated["weight"]), 0)[rows],
            "checked": np.asarray(~np.isnan(checks_passed(data)[rows]), np.float64),
        },
    )


@dataclass(frozen=True, eq=False)
class Predictions:
    """The judge's version of a quantity: for each generation, and added up by cell."""

    each: NDArray[np.floating]
    judged: NDArray[Any]
    sums: Floats
    squares: Floats


def predictions(data: StudyData, target: str, judge: JudgeVersion | None) -> Predictions:
    each = data.judged(judge)[0] if target == "score" else passes(data, "judge", judge)
    judged, sums = data.cells.count_and_sum(each)
    squares = data.cells.totals(each**2) if target == "score" else sums
    return Predictions(each, judged, sums, squares)


def mode_names(data: StudyData) -> tuple[str, ...]:
    """Name the ways to fail: the study's modes, then `none`, then the results of a failed check."""
    return tuple(dict.fromkeys((*data.modes[1:], data.modes[0], *CHECK_RESULTS[1:])))


def modes(data: StudyData, source: str, judge: JudgeVersion | None) -> NDArray[np.int8]:
    """For each generation, its place in `mode_names`. A check that fails is a mode of its own."""
    named, names = data.judged(judge)[1], mode_names(data)
    if source == "human":
        named = data.spread(data.rated_rows, codes(data.rated["mode"]), -1)
    of_named = np.array([names.index(mode) for mode in (*data.modes, "none")], np.int8)
    of_check = np.array([-1, *map(names.index, CHECK_RESULTS[1:]), -1], np.int8)
    failed = of_check[codes(data.generations["check"])]
    return np.where(failed >= 0, failed, of_named[named])


def failures(data: StudyData, source: str, judge: JudgeVersion | None) -> dict[str, Floats]:
    """By mode, how many generations fail in each row of `observed_passes`."""
    return failures_by(data, source, judge, data.derived(modes, source, judge), mode_names(data))


def failures_by(
    data: StudyData, source: str, judge: JudgeVersion | None, kinds: Any, names: Sequence[str]
) -> dict[str, Floats]:
    """Count the failures of each kind. `kinds` has each generation's place in `names`."""
    known = data.derived(observed_passes, source, judge)
    failing = np.where(passes(data, source, judge) == 0, kinds, -1)
    if known.rows is not None:
        failing = failing[known.rows]
    found = {mode: failing == at for at, mode in enumerate(names)}
    return {
        mode: (data.cells.totals(its)[known.cell] if known.rows is None else its).astype(np.float32)
        for mode, its in found.items()
        if its.any()
    }


def digests(data: StudyData, source: str, judge: JudgeVersion | None) -> Digests:
    """Hash, for each cell, all the values that a report on this source can use."""
    cells, columns = data.cells, list[Floats | Ints]()
    if source in ("judge", "corrected"):
        columns += data.judged(judge)
    if source in ("human", "corrected"):
        rows = data.rated_rows
        columns += [data.spread(rows, numbers(data.rated[name])) for name in ("score", "weight")]
        columns.append(data.spread(rows, codes(data.rated["mode"]), -1))
    return cells.own_digests + cells.digests(*columns)
