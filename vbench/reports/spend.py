"""What vbench paid in a study, and for what."""

from dataclasses import replace

import pandas as pd

from vbench.analysis.calls import COUNTS, SUMS, calls, estimate_warnings
from vbench.analysis.view import View
from vbench.domain.report import Column, Report
from vbench.domain.vocabulary import UNKNOWN
from vbench.reports.options import BY
from vbench.reports.spec import ReportSpec, table_of
from vbench.reports.wording import with_versions_named
from vbench.store.engine import liveness, runs
from vbench.text.labels import counted, money, with_and

_SHOWN = ("calls", "failed_calls", "input_tokens", "output_tokens", "spend_usd", "failed_usd")
_WORK = {"generator": "generating", "judge": "judging"}  # the other roles are named for their work
_ROLES = {  # as they are stored, and as people read them
    "judge prompt trials": "trials of judge instructions",
    "the search for a judge prompt": "the search for judge instructions",
}


def spend(view: View, by: str | None = None) -> Report:
    """One row for each slice and each model or judge that was called."""
    requests = calls(view, by)
    rows = [
        {"slice": value} | row
        for value, part in requests.groupby("slice")
        for row in part.groupby(["role", "called"])[SUMS].sum().reset_index().to_dict("records")
    ]
    table = table_of(rows, ["slice", "role", "called", *SUMS], SUMS, **dict.fromkeys(COUNTS, int))
    table = table.rename(columns={"called": "model"})
    table["known_usd"] = table["spend_usd"]
    table.loc[table["unpriced"] > 0, "spend_usd"] = None
    table.loc[(table["unpriced"] > 0) & (table["failed_calls"] > 0), "failed_usd"] = None
    is_estimated = table.pop("estimated") > 0
    warnings = estimate_warnings(view, requests)
    if lost := table["lost_calls"].sum():
        warnings.append(
            f"{counted(lost, 'call')} timed out or got no readable reply. A provider may bill "
            "such calls, and their cost is not known."
        )
    report = view.report(
        table.rename(columns={"unpriced": "unpriced_calls"}).assign(cost_estimated=is_estimated),
        used=table,
        headline=("slice", "role", "model", *_SHOWN),
        by=by,
        judges=[],
        method=(
            "Every request that vbench made in this study, retries included, at the rates of its "
            "day or the cost that the provider reported. Imported and reused results add nothing."
        ),
        warnings=warnings,
    )
    return with_versions_named(replace(report, phrases=_ROLES), view.data.version_ids)


def run_history(view: View) -> pd.DataFrame:
    """One row a run, newest first, under headings for people."""
    store = view.data.store
    with store.reading() as connection:
        stored = runs.runs_of(connection, view.data.study.id)
    return pd.DataFrame(
        {
            "Started (UTC)": f"{run.started_at:%Y-%m-%d %H:%M}",
            "Run": run.title,
            "State": run.ending
            or ("running" if liveness.is_alive(store, run.holder) else "killed"),
            "Done": f"{run.done:,} of {run.total:,}",
            "Failed": f"{run.failed:,}",
            "Calls": f"{run.calls:,}",
            "Spend": UNKNOWN if run.spend_usd is None else money(run.spend_usd),
        }
        for run in stored
    )


def total_spend(spend: Report) -> str:
    """Say what has been spent, from a report that is not split."""
    table = spend.table
    if table.empty:
        return "vbench has made no model call for these prompts yet."
    by_role = table.groupby("role")["known_usd"].sum()
    calls = counted(table["calls"].sum(), "call")
    if (unpriced := table["unpriced_calls"].sum()) and not by_role.sum():
        return f"vbench has made {calls} here, at an unknown cost."
    unknown = f" The cost of {counted(unpriced, 'call')} is unknown." if unpriced else ""
    about = "about " if table["cost_estimated"].any() else ""
    bound = "at least " if unpriced or table["lost_calls"].any() else about
    parts = [f"{money(by_role.get(role, 0))} {work}" for role, work in _WORK.items()]
    parts += [
        f"{money(paid)} on {_ROLES.get(str(role), role)}"
        for role, paid in by_role.items()
        if role not in _WORK
    ]
    spent = f"{bound}{money(by_role.sum())} on {calls}"
    return f"vbench has spent {spent} here: {with_and(parts)}.{unknown}"


SPEND = ReportSpec(
    name="spend",
    title="Spend{by}",
    table=spend,
    options=(BY,),
    columns={"failed_usd": Column("Spent on failed calls")},
    finding=total_spend,
    key=(
        "Spend covers every request that was made, retries included, and no imported or reused "
        "result."
    ),
    needs="calls",
    one_judge=False,
    one_criterion=False,
)
