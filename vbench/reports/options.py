"""The options of reports: as a user types them, and as a table function takes them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from vbench.analysis.battles import pairwise_versions
from vbench.analysis.name_lookup import matching_versions, resolve_judge
from vbench.analysis.view import View
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.study import Filters, JudgeVersion
from vbench.domain.vocabulary import FILTER_FIELDS

FILTER_OPTIONS = (*FILTER_FIELDS, "where")
METRICS = ("score", "accuracy")


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    """A request for a report, as the user typed it."""

    filters: Filters = field(default_factory=Filters)
    judge: str | None = None
    prompt: str | None = None
    seed: int = 0
    criterion: str | None = None
    by: str | None = None
    against: str | None = None
    against_judge: str | None = None
    score: str | None = None
    metric: str | None = None
    sort: str | None = None
    threshold: float | None = None
    max_loss: float | None = None
    baseline: str | None = None
    good_enough: float | None = None
    anchor: str | None = None  # as MODEL=RATING
    control: str | None = None  # what ratings are controlled for
    volume: int | None = None
    traffic: dict[str, float] | None = None  # shares from 0 to 1, by band or bucket

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """Take a query from the arguments of a command or a function, and ignore the rest."""
        own = {one.name: arguments[one.name] for one in fields(cls) if one.name in arguments}
        if isinstance(own.get("by"), list | tuple):
            own["by"] = ",".join(own["by"]) or None
        return cls(filters=Filters.from_arguments(arguments), **own)


_QUERY = TypeAdapter(Query)


def query_of(options: Mapping[str, Any]) -> Query:
    """Read and check the options of a pin, a write-up file or a figure."""
    rest = {name: value for name, value in options.items() if name not in FILTER_OPTIONS}
    if isinstance(rest.get("by"), list | tuple):
        rest["by"] = Query.of(options).by
    if unknown := rest.keys() - {known.name for known in fields(Query)}:
        fix = "Correct its name, or upgrade vbench."
        raise VbenchError(f"No report takes the option {listing(sorted(unknown))}", fix)
    try:
        return _QUERY.validate_python(rest | {"filters": Filters.from_arguments(options)})
    except ValidationError as error:
        first = error.errors()[0]
        raise VbenchError(
            f"The option {first['loc'][-1]} is wrong ({first['msg']})", "Correct it."
        ) from error


@dataclass(frozen=True, slots=True)
class Option:
    """An argument of a table function. Without `read`, it is the query's field of that name."""

    name: str
    read: Callable[[View, Query], Any] | None = None
    reads: tuple[str, ...] = ()  # the fields that `read` uses, beyond those of every report

    def value(self, view: View, query: Query) -> Any:
        return self.read(view, query) if self.read else getattr(query, self.name)


def checked_metric(metric: str, source: str) -> str:
    """Give the measure to show. Fixed-answer checks have only an accuracy."""
    if metric not in METRICS:
        raise VbenchError(f"There is no metric {quoted(metric)}", "Use accuracy or score.")
    return "accuracy" if source == "check" else metric


def _two_versions(view: View, query: Query) -> tuple[JudgeVersion, JudgeVersion]:
    if view.judge is None or not (query.against or query.against_judge):
        fix = "Name them with --judge M --prompt A --against B."
        raise VbenchError("This report compares two judge versions", fix)
    other = resolve_judge(view.data, query.against_judge or view.judge.judge, query.against)
    assert other is not None
    return view.judge, other


BY, SCORE, METRIC = Option("by"), Option("score"), Option("metric")
MATCHING = Option("versions", lambda view, q: matching_versions(view.data, q.judge, q.prompt))
# For reports of battles, whose judge versions may have no verdict: all that fit, or the first.
PAIRWISE_ALL = Option("versions", lambda view, q: pairwise_versions(view.data, q.judge, q.prompt))
PAIRWISE = Option("version", lambda view, q: next(iter(PAIRWISE_ALL.value(view, q)), None))
PAIR = Option("pair", _two_versions, ("against", "against_judge"))
