"""Changing a study's pins: what each one shows, and their order."""

from typing import Any

from pydantic import ValidationError

from vbench.analysis.data import StudyData
from vbench.domain.errors import VbenchError
from vbench.domain.study import Filters
from vbench.domain.writeup import Item
from vbench.pipeline.export.defaults import default_items
from vbench.pipeline.export.printing import printout
from vbench.reports.options import FILTER_OPTIONS, METRIC, METRICS, query_of
from vbench.reports.registry import REPORTS
from vbench.reports.rendering import RenderedItem, render
from vbench.store import pins


def pin_usual_items(data: StudyData) -> None:
    for rendered in list(default_items(data)):
        pins.pin(data.store, data.study.id, rendered.item)


def move(data: StudyData, item: Item, places: int) -> None:
    """Move a pin. It is found by likeness, since another tab may have changed the list."""
    with pins.editing(data.store, data.study.id) as items:
        for at in [at for at, other in enumerate(items) if item.is_like(other)]:
            items.insert(max(0, at + places), items.pop(at))


def edit(data: StudyData, item: Item, changes: dict[str, Any]) -> None:
    """Change some fields of a pin, if it can still be made. What else is stored of it stays."""
    edited = _changed(item, changes)
    rendered = render(data, edited)
    if edited.chart:
        printout(rendered)
    if not edited.is_like(item):
        changes = changes | {"signature": str(rendered.report.signature)}
        before = render(data, item)
        changes["name"] = before.export_name  # which a paper may already use
        if item.title == before.heading:  # the user has not written one
            changes["title"] = rendered.heading
    with pins.editing(data.store, data.study.id) as items:
        if not edited.is_like(item) and any(map(edited.is_like, items)):
            raise VbenchError("Another pinned item shows just that", "Edit that one, or remove it.")
        items[:] = [_changed(one, changes) if item.is_like(one) else one for one in items]


def _changed(item: Item, changes: dict[str, Any]) -> Item:
    try:
        return Item.model_validate(item.model_dump() | changes)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise VbenchError(cause.capitalize(), "Correct it.") from error


def keeping(item: Item, field: str, values: list[str]) -> dict[str, Any]:
    """Give the change that filters an item to these values of a field or, with none, to all."""
    filters = Filters.of({**query_of(item.options).filters.active(), field: values})
    rest = {name: value for name, value in item.options.items() if name not in FILTER_OPTIONS}
    return {"options": rest | filters.as_arguments()}


def measures(rendered: RenderedItem) -> tuple[str | None, dict[str, dict[str, Any]]]:
    """Say whether an item shows the score or the accuracy, and give the change to each.

    Axes that were set for one would not suit the other, so they go back to the usual ones.
    """
    item, report = rendered.item, rendered.report
    spec, usual = REPORTS[item.report], dict.fromkeys(("x_title", "y_title", "x_range", "y_range"))
    if report.asked.get("score") == "check":
        return None, {}
    if METRIC in spec.options:
        ways = {one: usual | {"options": item.options | {"metric": one}} for one in METRICS}
        return report.asked.get("metric"), ways
    charts = {
        chart.needs: usual | {"chart": name}
        for name, chart in spec.charts.items()
        if item.chart and chart.needs in METRICS and chart.can_draw(report)
    }
    return (rendered.chart.needs, charts) if len(charts) > 1 else (None, {})
