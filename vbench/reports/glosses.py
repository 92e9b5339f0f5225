"""The English glosses that a model has written, each beside its original."""

from vbench.analysis.view import View
from vbench.domain.report import Column, Report
from vbench.reports.spec import ReportSpec, table_of
from vbench.store.results import frames, glosses

_COLUMNS = ("prompt_id", "part", "model", "sample", "rater", "text", "gloss", "translator")


def gloss_table(view: View) -> Report:
    """One row for each glossed text."""
    data = view.data
    with data.store.reading() as connection:
        found = glosses.stored(connection, glosses.subjects_of(connection, data.study.id))
        originals = glosses.originals(connection, found)
        ratings = frames.ratings(connection, data.study.id).set_index("id")
    generation_of, raters = ratings["generation_id"].to_dict(), ratings["rater"].to_dict()
    generations = {
        subject: subject.id if subject.part == "output" else generation_of.get(subject.id, -1)
        for subject in originals
        if subject.part != "prompt"
    }
    rows = data.cells.rows_of(sorted(set(generations.values())))
    labels = view.columns("model", "sample", rows=view.kept(rows[rows >= 0])).to_dict("index")
    keys = view.prompts["prompt_id"].to_dict()
    records = [
        labels.get(generations.get(subject), {})
        | {
            "prompt_id": keys[original.prompt_id],
            "part": subject.part,
            "rater": raters[subject.id] if subject.part == "note" else None,
            "text": original.text,
            "gloss": found[subject].text,
            "translator": found[subject].model,
        }
        for subject, original in originals.items()
        if original.prompt_id in keys
        and (subject.part == "prompt" or generations[subject] in labels)
    ]
    table = table_of(records, _COLUMNS, (), sample="Int64")
    order = ["prompt_id", "model", "sample", "rater", "text"]
    return view.report(
        table.sort_values(order, na_position="first", ignore_index=True),
        used=table[["prompt_id", "text", "gloss"]].sort_values(["prompt_id", "text", "gloss"]),
        judges=[],
        method="A model wrote these glosses, and nobody has checked them. They enter no score.",
    )


GLOSSES = ReportSpec(
    name="glosses",
    title="English glosses",
    table=gloss_table,
    columns={"gloss": Column("Machine-made gloss")},
    needs="glosses",
    one_judge=False,
    one_criterion=False,
    raw_rows=True,
)
