"""What judging cost, and where it failed."""

import numpy as np
import pandas as pd

from vbench.analysis.calls import SUMS, calls, estimate_warnings, verdict_costs
from vbench.analysis.data import StudyData
from vbench.analysis.data.cells import numbers
from vbench.analysis.view import View, naming
from vbench.domain.report import Report
from vbench.domain.study import JudgeVersion
from vbench.reports.options import MATCHING
from vbench.reports.spec import ReportSpec
from vbench.stats.clusters import Floats

_COLUMNS = (
    "judge", "judge_prompt", "model", "generations", "verdicts", "failures", "calls", "cost_usd",
    "spend_usd", "last_failure",
)  # fmt: skip


def _verdicts_by_cell(data: StudyData, version: JudgeVersion) -> tuple[Floats, Floats]:
    """Count each cell's verdicts and add up their cost, which is NaN if any is unknown."""
    verdicts, cells = data.verdicts[version], data.cells
    rows = cells.rows_of(verdicts.index)
    each = data.spread(rows, numbers(verdict_costs(data, version)), 0)
    costs = np.bincount(cells.of_generation, each)
    return cells.totals(data.spread(rows, np.ones(len(rows)), 0)), np.asarray(costs, np.float64)


def judging(view: View, versions: list[JudgeVersion] | None = None) -> Report:
    """One row for each judge version and judged model, since failures can favour a model."""
    data, asked = view.data, naming(versions)
    versions = [v for v in versions or sorted(data.verdicts) if v not in data.panels]
    requests = calls(view)
    requests = requests[requests["role"] == "judge"]
    sums = requests.groupby(["called", "model"])[SUMS].sum()
    rows = []
    for version in versions:
        counts, costs = data.derived(_verdicts_by_cell, version)
        causes, failed = data.judge_failures[version]["cause"], data.failed_cells(version)
        for at, cells in view.by_model.items():
            model = data.cells.models[at]
            failures = causes[view.keeps_cell[failed] & (data.cells.model[failed] == at)]
            paid = sums.reindex([(str(version), model)], fill_value=0).iloc[0]
            rows.append(
                {
                    "judge": version.judge,
                    "judge_prompt": version.prompt,
                    "model": model,
                    "generations": int(data.cells.runs.count[cells].sum()),
                    "verdicts": int(counts[cells].sum()),
                    "failures": len(failures),
                    "calls": int(paid["calls"]),
                    "cost_usd": costs[cells].sum(),
                    "spend_usd": None if paid["unpriced"] else paid["spend_usd"],
                    "last_failure": failures.iloc[-1] if len(failures) else None,
                }
            )
    table = pd.DataFrame(rows, columns=list(_COLUMNS)).astype({"spend_usd": float})
    return view.report(
        table,
        judges=versions,
        asked=asked,
        warnings=estimate_warnings(view, requests),
        method=(
            "Cost is the price of all the verdicts, reused ones included. Spend is what vbench "
            "paid in this study, invalid replies included. The next run retries the failures."
        ),
    )


JUDGING = ReportSpec(
    name="judging",
    title="The cost and failures of judging",
    table=judging,
    options=(MATCHING,),
    key=(
        "Cost is the price of all the verdicts, reused ones included, and spend is what was paid "
        "in this study, invalid replies included."
    ),
    needs="verdicts",
    one_judge=False,
)
