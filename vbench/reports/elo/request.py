"""Which ratings a user asked for, checked against the study."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from vbench.analysis.battles import battles, pairwise_versions
from vbench.analysis.name_lookup import resolve_filters
from vbench.analysis.view import View, naming
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.report import Report
from vbench.domain.study import Filters, JudgeVersion
from vbench.domain.vocabulary import as_number
from vbench.reports.preferences.outcomes import signed

SOURCES = ("judge", "human", "corrected")
LENGTH = "length"
MEAN = 1000.0


@dataclass(frozen=True, slots=True)
class Anchor:
    model: str
    rating: float

    def __str__(self) -> str:
        return f"{self.model}={self.rating:.15g}"


@dataclass(frozen=True, slots=True)
class Request:
    version: JudgeVersion | None
    source: str
    anchor: Anchor | None = None
    control: str | None = None

    @property
    def judge(self) -> JudgeVersion | None:
        """The version that the ratings rest on. People's rest on none."""
        return None if self.source == "human" else self.version

    def report(
        self,
        view: View,
        table: pd.DataFrame,
        used: pd.DataFrame,
        judges: list[JudgeVersion] | None = None,
        **more: Any,
    ) -> Report:
        """Sign a table of ratings. The view's own judge gives scores, and has no part in it."""
        options = {"anchor": self.anchor and str(self.anchor), "control": self.control}
        return signed(
            view,
            table,
            [used],
            options=[f"{name}={value}" for name, value in options.items() if value],
            judges=[*filter(None, [self.judge])] if judges is None else judges,
            source=self.source,
            ci=f"95-clustered-by-{view.data.unit}",
            asked=naming([self.version] if self.version else []) | options,
            **more,
        )


def request(
    view: View,
    version: JudgeVersion | None,
    score: str | None,
    anchor: str | None = None,
    control: str | None = None,
) -> Request:
    """By default the ratings are the first pairwise judge's or, with none, people's."""
    version = version or next(iter(pairwise_versions(view.data, None, None)), None)
    source = score or ("judge" if version else "human")
    if source == "check" and battles(view, None).empty:  # there is nothing to refuse
        source = "human"
    if source not in SOURCES:
        cause = f"Battles have no score source {quoted(source)}"
        raise VbenchError(cause, f"Use one of: {listing(SOURCES)}.")
    if source == "corrected" and view.hand_picked_by:  # as for scores
        source = "judge" if version else "human"
    if control not in (None, LENGTH):
        cause = f"Ratings cannot be controlled for {quoted(control)}"
        raise VbenchError(cause, f"Use --control {LENGTH}, or leave it out.")
    return Request(version, source, None if anchor is None else _anchor(view, anchor), control)


def _anchor(view: View, typed: str) -> Anchor:
    name, _, value = (part.strip() for part in str(typed).rpartition("="))
    rating = as_number(value)
    if not name or rating is None or not math.isfinite(rating):
        example = next(iter(view.data.models), "MODEL")
        cause = f"The anchor {quoted(typed)} is not a model and a rating"
        raise VbenchError(cause, f"Give it as MODEL=RATING, such as {quoted(f'{example}=800')}.")
    models = resolve_filters(view.data, Filters.of({"model": (name,)})).active()["model"]
    if len(models) > 1:
        raise VbenchError(f"The anchor could mean {listing(models)}", "Name one of them.")
    return Anchor(models[0], rating)
