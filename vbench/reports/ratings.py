"""People's ratings, and the sample that was drawn for them."""

from typing import Any

import numpy as np

from vbench.analysis.view import View
from vbench.domain.config import PROVIDER_SETTINGS
from vbench.domain.report import Column, Report
from vbench.reports.spec import ReportSpec
from vbench.store.results import frames

_KEYS = ["prompt_id", "model", "temperature", "max_tokens", "system_prompt", "sample"]
_DRAWN_FOR = {
    "versions": "to compare two judge versions, with chances that grew with their scores' gap",
    "trust": "to assess a judge, with chances that grew with any other judges' disagreement",
    "models": "at random to compare two models, with both outputs for a prompt together",
}


def how_drawn(one: Any) -> str:
    """Describe a round's design, for a paper's methods."""
    how = _DRAWN_FOR[one.target["question"]] if one.target else "at random within task buckets"
    return f"{how}, with seed {one.seed}"


def ratings(view: View) -> Report:
    """List ratings in the long table's columns, with the probabilities that estimates use."""
    rated = view.data.ratings
    rated = rated[view.keeps_cell[view.data.cells.of_generation[rated["row"]]]]
    with view.data.store.reading() as connection:
        details = frames.rating_details(connection, rated["generation_id"].unique())
    labels = view.columns("prompt_id", "sample", "config_id", rows=rated["row"].unique())
    table = (
        rated.rename(columns={"score": "human_score", "failure_mode": "human_failure_mode"})
        .join(labels, on="generation_id")
        .join(view.data.settings_by_config, on="config_id")
        .join(details.set_index("id")["note"].rename("rater_note"), on="id")
    )
    columns = [*_KEYS, "rater", "human_score", "inclusion_probability", "human_failure_mode"]
    return view.report(
        table[[*columns, "rater_note", *PROVIDER_SETTINGS]],
        used=table[columns],
        headline=("prompt_id", "model", *columns[5:]),
        source="human",
    )


def sample(view: View) -> Report:
    """One row for each generation that a round drew."""
    design = view.data.design
    numbers = {one.id: number for number, one in enumerate(design.rounds, 1)}
    drawn = view.kept(np.sort(view.data.cells.rows_of(design.items.index)))
    labels = ("prompt_id", "model", "sample", "state", "language", "bucket", "band")
    table = view.columns(*labels, rows=drawn).join(design.items)
    table = table.assign(
        round=table["round_id"].map(numbers),
        inclusion_probability=table["probability"],
        n_ratings=view.ratings["generation_id"].value_counts().reindex(table.index, fill_value=0),
    )
    columns = ("round", *labels, "inclusion_probability", "wanted", "n_ratings")
    table = table.sort_values("round", kind="stable")[list(columns)]
    method = "The probability is that of being drawn in this round or an earlier one."
    return view.report(table, source="human", method=method)


RATINGS = ReportSpec(
    name="ratings",
    title="Ratings",
    table=ratings,
    columns={"human_failure_mode": Column("Failure mode")},
    needs="ratings",
    one_judge=False,
    raw_rows=True,
)
SAMPLE = ReportSpec(
    name="sample",
    title="Sample",
    table=sample,
    columns={"wanted": Column("Raters wanted")},
    needs="drawn generations",
    one_judge=False,
    raw_rows=True,
)
