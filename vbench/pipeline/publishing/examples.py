"""Starred or tagged cases as a table of examples, scrubbed as the bundle is."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from vbench.analysis.data import StudyData
from vbench.analysis.name_lookup import resolve_filters
from vbench.analysis.view import View
from vbench.domain.annotations import NOTE, TAG, field_name
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.keys import content_key
from vbench.domain.report import SIMULATED
from vbench.domain.schema import schema_name
from vbench.domain.study import Filters
from vbench.domain.vocabulary import PARTICULARS, UNKNOWN
from vbench.formats.bundle.layout import TABLES
from vbench.formats.writers.examples import ENDINGS, Examples
from vbench.pipeline.publishing.bundling import blank_rare_values, redactor
from vbench.pipeline.publishing.disclosure import DisclosureControl
from vbench.reports.own_columns import annotation_columns
from vbench.stats.clusters import Ints
from vbench.store import annotations
from vbench.store.database import Connection
from vbench.store.transfer import bundle_rows
from vbench.text.labels import in_words
from vbench.text.locales import using_locale

MOST_EXAMPLES = 1000  # in one table


def _rows(view: View, tag: str | None) -> Ints:
    """Find the cases with a tag, or with None the starred ones, in the order of their prompts."""
    marks = view.data.annotations
    ids = list(marks.stars) if tag is None else [n for n, own in marks.tags.items() if tag in own]
    return view.kept(np.sort(view.data.cells.rows_of(ids)))


def count_examples(view: View, tag: str | None) -> int:
    return len(_rows(view, tag))


class _Source:
    """Makes tables from one snapshot of a study."""

    def __init__(self, view: View, connection: Connection, notes: list[str]) -> None:
        self._view, self._connection, self._notes = view, connection, notes
        self._control = DisclosureControl(redactor(connection, view.data, notes), ())
        everyone = self._read("prompts", ("participant", *PARTICULARS, "fields"))
        blank_rare_values(connection, view.data, everyone, self._control)

    def _read(
        self, table: str, columns: Sequence[str] = (), only: Sequence[int] | None = None
    ) -> pd.DataFrame:
        wanted, study = columns or TABLES[table].columns, self._view.data.study
        parts = list(bundle_rows.batches(self._connection, table, wanted, study.id, 50_000, only))
        if not parts:
            raise VbenchError("These cases were erased meanwhile", "Export them again.")
        return pd.concat(parts, ignore_index=True)

    def _texts(self, ids: list[int]) -> pd.DataFrame:
        """Give the generations' scrubbed `prompt`, `output`, `tags` and `own_note`, by id."""
        control, columns = self._control, ("output", "generation_fields")
        generations = self._read("generations", columns, ids)
        prompts = self._read("prompts", only=generations["prompt_row"].unique().tolist())
        control.clean_prompts(prompts)
        control.clean_results("generations", generations)
        of_prompt = generations.set_index("row")["prompt_row"]
        typed = pd.DataFrame(
            [
                (at, of_prompt[at], kind, text)
                for at, own in annotations.of_generations(self._connection, ids).items()
                for kind, text in (*((TAG, name) for name in own.tags), (NOTE, own.note))
            ],
            columns=["generation_row", "prompt_row", "kind", "annotation_text"],
            dtype=object,
        ).dropna()
        control.clean_results("annotations", typed)
        joined = {
            column: typed[typed["kind"] == kind].groupby("generation_row")["annotation_text"]
            for column, kind in (("tags", TAG), ("own_note", NOTE))
        }
        return pd.DataFrame(
            {
                "prompt": of_prompt.map(prompts.set_index("row")["prompt"]),
                "output": generations.set_index("row")["output"],
                **{column: own.agg(", ".join) for column, own in joined.items()},
            },
            dtype=object,
        )

    def table(self, tag: str | None) -> Examples:
        view, data = self._view, self._view.data
        name = None if tag is None else self._control.clean_label(tag)
        which = "starred" if name is None else f"tagged “{name}”"
        if len(rows := _rows(view, tag)) > MOST_EXAMPLES:
            self._notes.append(
                f"Of the {len(rows):,} cases {which}, the table has the first {MOST_EXAMPLES:,}."
            )
        scores = ("judge_score", "failure_mode", "human_score", "check")
        table = view.columns(
            "prompt_id", "language", "model", "sample", *scores, rows=rows[:MOST_EXAMPLES]
        ).rename(columns={"human_score": "human_mean"})
        texts = self._texts(table.index.tolist()).reindex(table.index)
        table = pd.concat([table.iloc[:, :4], texts.iloc[:, :2], table.iloc[:, 4:]], axis=1).assign(
            language=table["language"].mask(table["language"] == UNKNOWN),
            judge=str(view.judge) if view.judge else None,
            criterion=view.criterion.name,
            tags=texts["tags"],
            own_note=texts["own_note"],
            own_score=annotation_columns(data, table.index)["own_score"],
            simulated=view.settings.simulated,
        )
        caption = self._caption(which, table)
        return Examples(table.reset_index(drop=True), caption, _label(name), view.display)

    def _caption(self, which: str, table: pd.DataFrame) -> str:
        view, criterion = self._view, self._view.criterion
        has = table[["judge_score", "human_mean", "own_score"]].notna().any()
        on_it = "" if criterion.is_overall else f" of {in_words(criterion.name).lower()}"
        sentences = (
            f"{SIMULATED}." if view.settings.simulated else "",
            f"Examples {which} by hand, which do not show how often such cases occur.",
            f"Scores{on_it} are on a scale of {criterion.scale}." if has.any() else "",
            f"The judge is {view.display.version(view.judge)}." if has["judge_score"] else "",
            "An own score was given with the model and the other scores in sight."
            if has["own_score"]
            else "",
            view.settings.credit or "",
        )
        return " ".join(filter(None, sentences))


def _label(tag: str | None) -> str:
    """Name a table in ASCII, for its files and for LaTeX. A hash tells like names apart."""
    if tag is None:
        return "starred"
    words = [word for word in schema_name(tag).split("_") if word.isascii()]
    is_exact = " ".join(words) == tag.lower()
    return "-".join(["tag", *words, *([] if is_exact else [content_key(tag)[:6]])])


def _tag_meant(data: StudyData, typed: str) -> str:
    field = field_name(TAG, data.own_fields)
    [name, *_] = resolve_filters(data, Filters.of({field: typed})).active()[field]
    if name not in data.annotations.tag_names:
        fix = f"Use one of: {listing(data.annotations.tag_names)}."
        raise VbenchError(f"{quoted(typed)} is not a tag", fix)
    return name


def _tables(view: View, tags: Sequence[str | None], notes: list[str]) -> list[Examples]:
    with using_locale(view.settings.locale), view.data.store.reading() as connection:
        source = _Source(view, connection, notes)
        return [source.table(tag) for tag in tags]


def examples(view: View, tag: str | None, format: str) -> tuple[str, list[str]]:
    """Write the view's cases with a tag, or else its starred ones. Also gives warnings."""
    if format not in ENDINGS:
        raise VbenchError(f"There is no format {quoted(format)}", f"Use: {listing(ENDINGS)}.")
    tag = None if tag is None else _tag_meant(view.data, tag)
    if not count_examples(view, tag):
        which = "is starred" if tag is None else f"has the tag {quoted(tag)}"
        if view.filters.active():
            raise VbenchError(f"No case that passes the filters {which}", "Widen them.")
        fix = "Star some on the Failures page or with `vbench tags star`, or give --tag."
        raise VbenchError(f"No case {which}", fix)
    notes: list[str] = []
    return _tables(view, [tag], notes)[0].written(format), notes


def every_table(data: StudyData, notes: list[str]) -> list[Examples]:
    """Make the table of the starred cases, and one for each tag."""
    marks = data.annotations
    tags = [*([None] if marks.stars else []), *marks.tag_names]
    return _tables(View(data, Filters(), data.default_judge), tags, notes) if tags else []
