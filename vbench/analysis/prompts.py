"""A study's prompts: their labels, and which of them need a person's eye."""

from collections.abc import Callable

import pandas as pd

from vbench.analysis.view import View
from vbench.domain.report import Report
from vbench.domain.vocabulary import UNKNOWN, language_disagrees
from vbench.store import frames
from vbench.text import buckets
from vbench.text.names import folded

CONFIDENT_LANGUAGE = 0.7  # below this, about half of the guesses are wrong
_LABELS = ["state", "age_band", "fluency", "primary_language", "language", "band", "bucket"]
_COLUMNS = [
    "prompt_id", "prompt", "participant", *_LABELS, "script", "code_mix_ratio", "english_share",
    "detected_language", "language_confidence", "language_disagrees", "bucket_confidence",
    "needs_review", "removed",
]  # fmt: skip


def _disagrees(frame: pd.DataFrame) -> "pd.Series[bool]":
    pairs = zip(frame["stated_language"], frame["detected_language"], strict=True)
    return pd.Series([language_disagrees(*pair) for pair in pairs], frame.index, dtype=bool)


def _bucket_in_doubt(frame: pd.DataFrame) -> "pd.Series[bool]":
    return (frame["bucket_confidence"] < buckets.CONFIDENT) & ~frame["bucket_chosen"]


def _language_in_doubt(frame: pd.DataFrame) -> "pd.Series[bool]":
    unsure = frame["stated_language"].isna() & (frame["language_confidence"] < CONFIDENT_LANGUAGE)
    return (_disagrees(frame) | unsure) & ~frame["language_chosen"]


SELECTIONS: dict[str, Callable[[pd.DataFrame], "pd.Series[bool]"]] = {
    "all": lambda frame: pd.Series(True, frame.index),
    "scrubbed": lambda frame: frame["removed"].notna(),
    "bucket": _bucket_in_doubt,
    "language": _language_in_doubt,
}


def prompts(view: View, selection: str = "all", search: str = "") -> Report:
    frame = view.prompts[SELECTIONS[selection](view.prompts)]
    with view.data.store.reading() as connection:
        frame = frame.join(frames.prompt_texts(connection, frame.index))
    if wanted := folded(search.strip()):
        fields = frame[["prompt", "prompt_id", "participant"]].fillna("").to_numpy()
        frame = frame.loc[[wanted in folded("\n".join(texts)) for texts in fields]]
    table = frame.assign(
        **{field: frame[field].mask(frame[field] == UNKNOWN) for field in _LABELS},
        language_disagrees=_disagrees(frame),
        needs_review=_bucket_in_doubt(frame) | _language_in_doubt(frame),
        removed=[",".join(kinds or ()) for kinds in frame["removed"]],
    )[_COLUMNS]
    return view.report(
        "prompts",
        table,
        used=table[["prompt_id", "prompt", *_LABELS]],
        headline=("prompt_id", "prompt", "state", "language", "band", "bucket", "removed"),
        judges=[],
        method="A language or bucket that no file or person gave is a model's suggestion.",
    )
