"""Seeing a study on each of its criteria, and joining their reports into one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from vbench.analysis.data import StudyData, criteria_in_use, on_criterion
from vbench.analysis.judges import among
from vbench.analysis.view import View, naming
from vbench.domain.report import Report
from vbench.domain.schema import OVERALL, Scale
from vbench.domain.study import JudgeVersion
from vbench.text.labels import in_words, with_and


def each_criterion(view: View, versions: Sequence[JudgeVersion] | None) -> dict[str, View]:
    """Give the view on each criterion, with one of `versions` that scored it as its judge."""
    studies = [on_criterion(view.data, name) for name in criteria_in_use(view.data)]
    return {
        data.criterion.name: replace(view, data=data, judge=_judge(data, versions))
        for data in studies
    }


def _judge(data: StudyData, versions: Sequence[JudgeVersion] | None) -> JudgeVersion | None:
    """Of the versions that scored this criterion, take the one most like its default judge."""
    usual = data.default_judge
    found = among(data, versions)
    if usual is None:
        return None
    return min(
        found, key=lambda one: (one.judge != usual.judge, one.prompt != usual.prompt), default=None
    )


def joined(
    view: View,
    reports: Mapping[str, Report],
    versions: Sequence[JudgeVersion] | None,
    warnings: Sequence[str] = (),
    **more: Any,
) -> Report:
    """Stack the criteria's reports under one signature, with each warning given once."""
    first = next(iter(reports.values()))
    scales = {name: one.scale for name, one in view.settings.all_criteria.items()}
    if first.asked["score"] == "check":  # its score is a share
        scales[OVERALL] = Scale(0, 1)
    tables = [
        report.table.assign(criterion=name, scale=str(scales[name]))
        for name, report in reports.items()
    ]
    table = pd.concat([one for one in tables if len(one)] or tables[:1], ignore_index=True)
    places = {value: at for at, value in enumerate(view.parts(first.by))}
    table = table.sort_values("slice", key=lambda values: values.map(places), kind="stable")
    leading = ["slice", "criterion", "scale"]
    shown = [report for report in reports.values() if len(report.table)] or [first]
    whole = view.report(
        table[[*leading, *table.columns.drop(leading)]].reset_index(drop=True),
        used=pd.DataFrame({"data": [report.signature.data for report in shown]}),
        by=first.by,
        judges=sorted({version for report in shown for version in report.judges}),
        source=first.asked["score"],
        ci=first.signature.ci,
        asked=naming(versions) | {"criterion": None},
        **more,
    )
    signature = replace(whole.signature, score="+".join(one.signature.score for one in shown))
    return replace(whole, signature=signature, warnings=(*warnings, *_warnings(reports)))


def _warnings(reports: Mapping[str, Report]) -> list[str]:
    """List the reports' warnings. One that holds for only some criteria names them."""
    shown = {name: report for name, report in reports.items() if len(report.table)}
    holders: dict[str, list[str]] = {}
    for name, report in shown.items():
        for warning in report.warnings:
            holders.setdefault(warning, []).append(in_words(name))
    return [
        warning if len(names) == len(shown) else f"{with_and(names)}: {warning}"
        for warning, names in holders.items()
    ]
