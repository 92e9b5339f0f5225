"""Items whose own answer fails its check, or whose question passes it."""

from typing import Any

import pandas as pd

from vbench.analysis.view import View
from vbench.checks.answers import Key, key_problem
from vbench.domain.report import Report
from vbench.reports.spec import ReportSpec
from vbench.store.results import checks
from vbench.text.labels import counted
from vbench.text.locales import using_locale


def _key(row: Any) -> Key:
    return Key(row.text, row.answer, row.rivals, row.pattern, row.language)


def problems(view: View) -> Report:
    """One row for each item with a problem."""
    with view.data.store.reading() as connection:
        keyed = checks.keyed_prompts(connection, view.data.study.id)
    shown = set(view.prompts.index)
    with using_locale(view.settings.locale):
        found = [
            (row.key, problem, row.answer or row.pattern, row.text)
            for row in keyed
            if row.id in shown and (problem := key_problem(_key(row)))
        ]
    table = pd.DataFrame(found, columns=["prompt_id", "problem", "answer", "prompt"])
    items = counted(sum(row.id in shown for row in keyed), "item")
    method = f"Each of {items} was given its own answer, and its own question, as a reply."
    return view.report(table, source="check", method=method)


PROBLEMS = ReportSpec(
    name="suite",
    title="Problems in the suite",
    table=problems,
    needs="items with a problem",
    one_judge=False,
    one_criterion=False,
)
