"""The orders in which a list of generations can be read."""

from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from vbench.analysis.data import StudyData
from vbench.analysis.data.cells import Cells, numbers
from vbench.analysis.view import View, scores_of
from vbench.domain.study import JudgeVersion
from vbench.stats.clusters import Floats, Ints
from vbench.store.results import frames
from vbench.text.labels import counted, money, number

Measure = Callable[[StudyData, str, JudgeVersion | None], Floats]
# Counting reads every output, so the counts outlast a revision that adds no generation.
_lengths: WeakKeyDictionary[Cells, Floats] = WeakKeyDictionary()


def _score(data: StudyData, source: str, judge: JudgeVersion | None) -> Floats:
    return data.derived(scores_of, source, None if source == "human" else judge)


def _gap(data: StudyData, _source: str, judge: JudgeVersion | None) -> Floats:
    return np.abs(data.judged(judge)[0] - data.derived(scores_of, "human", None))


def _place(data: StudyData, *_: object) -> Floats:
    return np.arange(len(data.generations), dtype=np.float64)


def _length(data: StudyData, *_: object) -> Floats:
    cells = (data.undivided or data).cells
    if cells not in _lengths:
        with data.store.reading() as connection:
            found = frames.output_lengths(connection, data.study.id)
        _lengths[cells] = numbers(found.reindex(data.generations.index))
    return _lengths[cells]


def _column(name: str) -> Measure:
    return lambda data, *_: numbers(data.generations[name])


@dataclass(frozen=True, slots=True)
class Order:
    label: str
    measure: Measure  # a generation for which it is NaN comes last
    is_descending: bool = False
    in_words: Callable[[float], str] | None = None  # for a measure that a card does not show
    is_offered: Callable[[View], bool] = lambda _: True


def _has(name: str) -> Callable[[View], bool]:
    return lambda view: view.data.derived(_has_any, name)


def _has_any(data: StudyData, name: str) -> bool:
    column = data.generations[name]
    return bool(column.any() if name == "has_output" else column.notna().any())


def _characters(length: float) -> str:
    return counted(int(length), "character")


ORDERS = {
    "worst": Order("Worst first", _score),
    "best": Order("Best first", _score, True),
    "gap": Order(
        "Judge furthest off",
        _gap,
        True,
        lambda gap: f"{gap:.3g} from people's mean",
        lambda view: view.judge is not None and len(view.data.ratings) > 0,
    ),
    "prompt": Order("By prompt", _place),
    "longest": Order("Longest first", _length, True, _characters, _has("has_output")),
    "shortest": Order("Shortest first", _length, False, _characters, _has("has_output")),
    "cost": Order("Costliest first", _column("cost_usd"), True, money, _has("cost_usd")),
    "latency": Order(
        "Slowest first",
        _column("latency_ms"),
        True,
        lambda time: number("latency", time),
        _has("latency_ms"),
    ),
}


def _values(data: StudyData, name: str, source: str, judge: JudgeVersion | None) -> Floats:
    return ORDERS[name].measure(data, source, judge)


def _every_row(data: StudyData, name: str, source: str, judge: JudgeVersion | None) -> Ints:
    values = data.derived(_values, name, source, judge)
    return np.argsort(-values if ORDERS[name].is_descending else values, kind="stable")


def in_order(view: View, rows: Ints, name: str, source: str) -> Ints:
    """Sort generations by one of the `ORDERS`. Equal ones go by their prompts."""
    every = view.data.derived(_every_row, name, source, view.judge)
    is_listed = np.zeros(len(every), dtype=bool)
    is_listed[rows] = True
    return every[is_listed[every]]


def measure_in_words(view: View, name: str, source: str, row: int) -> str:
    """Say what a generation was sorted by, unless its card shows that already."""
    value, in_words = (
        view.data.derived(_values, name, source, view.judge)[row],
        ORDERS[name].in_words,
    )
    if in_words is None or np.isnan(value):
        return ""
    is_estimate = name == "cost" and view.data.generations["cost_estimated"].iloc[row]
    return ("≈ " if is_estimate else "") + in_words(value)
