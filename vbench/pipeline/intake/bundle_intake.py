"""What a bundle's rows go through on their way in: older layouts, scrubbing and the public flag."""

from collections import Counter
from typing import Any

import pandas as pd

from vbench.domain.annotations import NOTE, SCORE, TAG, looks_like_a_slice, one_line
from vbench.domain.study import StudySettings
from vbench.formats.bundle.layout import TABLES
from vbench.formats.bundle.parts import Part
from vbench.formats.bundle.reading import Bundle
from vbench.formats.logs import pariksha
from vbench.pipeline.publishing.context_scrubbing import (
    CONTEXT_COLUMNS,
    scrubbed_context,
    scrubbed_settings,
)
from vbench.text.labels import counted
from vbench.text.personal import scrub

_SCORES = {"verdicts": "judge_score", "ratings": "human_score"}
_OF_THE_WHOLE = ("reasoning", "rater_note", "judge_cost_usd", "call_row")  # and of no one part


def parts_as_criteria(table: str, part: Part) -> Part | None:
    """Make a row of each PARIKSHA mark in a version 1 file, as the store's migration does."""
    if table not in _SCORES:
        return None
    [column] = TABLES[table].retired
    scales = {one.name: one.scale for one in pariksha.CRITERIA}
    marked = part.rows[column].dropna()
    found = [
        (at, name, float(score))
        for at, marks in marked.items()
        for name, score in pariksha.criterion_scores(marks).items()
        if name in scales
    ]
    if not found:
        return None
    outside = [at for at, name, score in found if score not in scales[name]]
    part.refuse(part.rows.index.isin(outside), f"{column} is out of range")
    places, names, scores = map(list, zip(*found, strict=True))
    rows = part.rows.loc[places].drop(columns=list(_OF_THE_WHOLE), errors="ignore")
    return Part(part.file, rows.assign(criterion=names, **{_SCORES[table]: scores}))


class BundleScrubber:
    """Scrubs what judges see beside a prompt. That changes nothing in a bundle that vbench wrote.

    Anyone can mark a bundle's prompts as public. The mark is kept, so that the study is the one
    that was published, but never for a participant's prompt, and the user is told what it means.
    """

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._questions: dict[str, str | None] = {}  # of the prompts that are not public, by id
        self._counts: Counter[str] = Counter()

    def settings(self) -> StudySettings:
        given = self._bundle.manifest.settings
        scrubbed = scrubbed_settings(given)
        self._counts["scrubbed"] += scrubbed != given
        return scrubbed

    def scrub_prompts(self, rows: pd.DataFrame) -> None:
        is_claimed = rows["public"].astype(bool)
        is_public = is_claimed & rows["participant"].isna()
        self._counts["public"] += int(is_public.sum())
        self._counts["doubted"] += int((is_claimed & ~is_public).sum())
        rows.loc[is_claimed & ~is_public, "public"] = None
        private = rows[~is_public]
        self._questions |= zip(private["prompt_id"], private["prompt"], strict=True)
        self.scrub("prompts", rows)

    def scrub(self, table: str, rows: pd.DataFrame) -> None:
        for column in CONTEXT_COLUMNS[table]:
            cells: list[Any] = rows[column].tolist()
            for at, key in enumerate(rows["prompt_id"].tolist()):
                if (given := cells[at]) and key in self._questions:
                    cells[at] = scrubbed_context(column, given, self._questions[key])
                    self._counts["scrubbed"] += cells[at] != given
            rows[column] = pd.Series(cells, rows.index, dtype=object)

    def typed(self, text: str) -> str:
        """Scrub a tag, a note or a view's name."""
        scrubbed = str(scrub(text).text)
        self._counts["scrubbed"] += scrubbed != text
        return scrubbed

    def check_annotations(self, part: Part) -> None:
        """Refuse a row that lacks what its kind needs, and drop what its kind has no use for."""
        rows, kinds = part.rows, part.rows["annotation_kind"]
        texts = [
            (
                one_line(text or "")
                if kind == TAG
                else (text or "").strip()
                if kind == NOTE
                else None
            )
            for kind, text in zip(kinds, rows["annotation_text"], strict=True)
        ]
        part.refuse([text == "" for text in texts], "annotation_text is empty")
        is_taken = pd.Series([looks_like_a_slice(text or "") for text in texts], dtype=bool)
        part.refuse((kinds == TAG) & is_taken, "annotation_text cannot be a tag")
        part.refuse((kinds == SCORE) & rows["own_score"].isna(), "own_score is empty")
        rows["annotation_text"] = pd.Series([t and self.typed(t) for t in texts], dtype=object)
        rows.loc[kinds != SCORE, ["criterion", "own_score"]] = None

    def notes(self) -> list[str]:
        counts, notes = self._counts, []
        if counts["public"]:
            notes.append(
                f"The bundle marks {counted(counts['public'], 'prompt')} as published text, which "
                "vbench cannot check. They and their results are stored, sent to models and "
                "exported without scrubbing. If you do not trust its source, read them before a "
                "run, and redact them or delete the study."
            )
        if counts["doubted"]:
            notes.append(
                f"The mark of published text was taken off {counted(counts['doubted'], 'prompt')} "
                "with a participant, whose text is scrubbed before it is sent or exported."
            )
        if counts["scrubbed"]:
            notes.append(
                f"Personal data was removed from {counted(counts['scrubbed'], 'text')} that the "
                "bundle gives beside its prompts and outputs, such as references and histories."
            )
        return notes
