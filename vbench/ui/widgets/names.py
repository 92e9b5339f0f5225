"""A picker's models or judge versions, from real name to display name, in the study's order."""

from collections.abc import Iterable

from vbench.analysis.view import View
from vbench.domain.display import JUDGE, MODEL
from vbench.domain.report import Report
from vbench.domain.study import JudgeVersion


def model_options(view: View, models: Iterable[str] | None = None) -> dict[str, str]:
    """Offer these models, or else those that pass the filters."""
    if models is None:
        models = [view.data.cells.models[at] for at in view.by_model]
    return {name: view.display.model(name) for name in view.display.ordered(MODEL, models)}


def ranked_models(leaderboard: Report) -> list[str]:
    """List the models for a chart's rows: in the study's order, or else best first."""
    return leaderboard.display.ordered(MODEL, leaderboard.table["model"])


def ordered_versions(view: View, versions: Iterable[JudgeVersion]) -> list[JudgeVersion]:
    return sorted(versions, key=lambda version: view.display.place(JUDGE, version.judge))


def version_options(view: View, versions: Iterable[JudgeVersion]) -> dict[str, str]:
    return {str(one): view.display.version(one) for one in ordered_versions(view, versions)}


def without(options: dict[str, str], chosen: object) -> dict[str, str]:
    """Give the options of a second picker, which cannot repeat the first one's choice."""
    return {name: label for name, label in options.items() if name != str(chosen)}
