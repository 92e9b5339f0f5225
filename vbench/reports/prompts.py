"""A study's prompts: their labels, and which of them need a person's eye."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vbench.analysis.cases.text_search import Progress, matching
from vbench.analysis.data import StudyData
from vbench.analysis.view import View
from vbench.domain.report import Report
from vbench.domain.vocabulary import UNKNOWN
from vbench.reports.own_columns import contexts_of, with_context, with_fields
from vbench.reports.spec import ReportSpec
from vbench.stats.clusters import Clusters, Ints
from vbench.store.results import frames
from vbench.text import buckets
from vbench.text.labels import counted
from vbench.text.language_id.models import OWN_LABELS

CONFIDENT_LANGUAGE = 0.7  # below this, about half of the guesses are wrong
_LABELS = ["state", "age_band", "fluency", "primary_language", "language", "band", "bucket"]
_COLUMNS = [
    "prompt_id", "prompt", "participant", *_LABELS, "script", "code_mix_ratio", "english_share",
    "detected_language", "language_confidence", "language_disagrees", "bucket_confidence",
    "needs_review", "removed", "split",
]  # fmt: skip


def _bucket_in_doubt(frame: pd.DataFrame) -> "pd.Series[bool]":
    return (frame["bucket_confidence"] < buckets.CONFIDENT) & ~frame["bucket_chosen"]


def _language_in_doubt(frame: pd.DataFrame) -> "pd.Series[bool]":
    # In these scripts, text is unknown only if it seemed to be in none of our languages.
    is_unknown = frame["detected_language"].isna() & frame["script"].isin(list(OWN_LABELS))
    is_weak = frame["language_confidence"] < CONFIDENT_LANGUAGE
    unsure = frame["stated_language"].isna() & (is_weak | is_unknown)
    return (frame["language_disagrees"] | unsure) & ~frame["language_chosen"]


SELECTIONS: dict[str, Callable[[pd.DataFrame], "pd.Series[bool]"]] = {
    "all": lambda frame: pd.Series(True, frame.index),
    "scrubbed": lambda frame: frame["is_scrubbed"],
    "bucket": _bucket_in_doubt,
    "language": _language_in_doubt,
}


def _in_selection(data: StudyData, selection: str) -> NDArray[np.bool_]:
    return SELECTIONS[selection](data.prompts).to_numpy(bool)


def selected(view: View, selection: str = "all") -> Ints:
    """Find the places, in the study's prompts, of those in the view and the selection."""
    return np.flatnonzero(view.keeps_prompt & view.data.derived(_in_selection, selection))


def _with_text(view: View, places: Ints) -> pd.DataFrame:
    frame = view.data.prompts.take(places)
    with view.data.store.reading() as connection:
        return frame.join(frames.prompt_texts(connection, frame.index))


def search(view: View, places: Ints, words: str, progress: Progress = lambda *_: None) -> Ints:
    def texts(batch: Ints) -> pd.DataFrame:
        return _with_text(view, batch)[["prompt", "prompt_id", "participant"]]

    return matching(view, "prompts", places, texts, words, progress)


def _own_labels(view: View) -> dict[str, pd.Categorical]:
    fields = {name: view.data.fields[name] for name in view.data.own_fields}
    return {name: field.labels for name, field in fields.items() if field.of == "prompt"}


def own_values(view: View, place: int) -> dict[str, str]:
    """Give a prompt's known values in the user's fields."""
    values = {name: str(labels[place]) for name, labels in _own_labels(view).items()}
    return {name: value for name, value in values.items() if value != UNKNOWN}


def prompts(view: View, places: Ints | None = None) -> Report:
    """One row for each prompt, with its labels and their confidence."""
    places = selected(view) if places is None else places
    frame = _with_text(view, places)
    unknown = frame[_LABELS].to_numpy(object) == UNKNOWN
    table = frame.assign(
        **{
            field: frame[field].mask(is_unknown)
            for field, is_unknown in zip(_LABELS, unknown.T, strict=True)
            if is_unknown.any()
        },
        needs_review=_bucket_in_doubt(frame) | _language_in_doubt(frame),
        removed=[",".join(kinds or ()) for kinds in frame["removed"]],
    )[_COLUMNS]
    if frame["follows"].notna().any():
        table["follows"] = frame["follows"]
    if frame["has_context"].any():
        contexts = contexts_of(view.data, places)
        if contexts["system_prompt"].notna().any():
            table["system_prompt"] = contexts["system_prompt"]
        table = with_context(table, contexts)
    own = {name: labels[places] for name, labels in _own_labels(view).items()}
    table, fields = with_fields(table, own)
    labels = ("state", "language", "band", "bucket", *fields.values())
    return view.report(
        table,
        used=table[["prompt_id", "prompt", *_LABELS, *table.columns[len(_COLUMNS) :]]],
        headline=("prompt_id", "prompt", *labels, "removed"),
        judges=[],
        method="A language or bucket that no file or person gave is a model's suggestion.",
    )


def intake(view: View, voice_notes: int) -> str:
    size = int(view.keeps_prompt.sum())
    participants = view.data.cells.prompts.participants[view.keeps_prompt]
    people = len(Clusters(participants[participants >= 0]))
    whose = f" from {counted(people, 'participant')}" if people else ""
    scrubbed = len(selected(view, "scrubbed"))
    doubts = len(Clusters(np.concatenate([selected(view, "bucket"), selected(view, "language")])))
    waiting = f"; {counted(voice_notes, 'voice note')} to confirm" if voice_notes else ""
    return (
        f"{counted(size, 'prompt')}{whose}: {scrubbed:,} with personal data removed, "
        f"{doubts:,} with a label to review{waiting}."
    )


PROMPTS = ReportSpec(
    name="prompts",
    title="Prompts",
    table=prompts,
    needs="prompts",
    one_judge=False,
    one_criterion=False,
    raw_rows=True,
)
