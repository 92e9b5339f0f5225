"""Tagging, starring, noting and scoring generations, and saving views. Typed text is scrubbed."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from vbench.analysis.data import StudyData
from vbench.analysis.name_lookup import resolve_filters
from vbench.domain.annotations import (
    LONGEST_NOTE,
    LONGEST_VIEW_NAME,
    NOTE,
    SCORE,
    STAR,
    TAG,
    Annotation,
    SavedView,
    checked_tag,
    one_line,
)
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.study import Filters, StudyRecord
from vbench.pipeline.intake.keyring import Keyring
from vbench.pipeline.intake.redactions import Redactions
from vbench.pipeline.intake.roster import Roster
from vbench.store import annotations, saved_views, studies
from vbench.store.database import Connection, Store
from vbench.text.labels import counted
from vbench.text.locales import using_locale
from vbench.text.personal import scrub

_SCRUBBED = "Personal data was removed from what you typed."


@dataclass(frozen=True, slots=True)
class Outcome:
    changed: int  # generations
    is_scrubbed: bool = False

    @property
    def warnings(self) -> list[str]:
        return [_SCRUBBED] if self.is_scrubbed else []


class TextCleaner:
    """Takes from typed text all that an import would: personal data, known names, redactions."""

    def __init__(self, store: Store, connection: Connection, study: StudyRecord) -> None:
        self.study, self._connection = study, connection
        self._keyring = Keyring(store, connection, study)
        self.has_removed = False

    @cached_property
    def _known(self) -> tuple[Roster, Redactions]:
        given = self._keyring, self._connection, self.study.id
        return Roster(*given), Redactions(*given)

    def __call__(self, text: str, prompt: Any = None) -> str:
        roster, redactions = self._known
        own = roster.own_words(prompt.participant, prompt.fingerprint) if prompt else ()
        with using_locale(self.study.settings.locale):
            left = roster.names.remove(str(scrub(text).text), own)
        left = redactions.apply(left, prompt.key if prompt else None)
        self.has_removed |= left != text
        return left


_Edit = Callable[[Annotation, Callable[[str], str]], Iterable[dict[str, Any]]]


def _change(data: StudyData, ids: Collection[int], edit: _Edit) -> Outcome:
    """Store the rows that `edit` makes of each generation's annotation and a cleaner of text."""
    study = data.study
    with data.store.writing() as connection:
        prompts = annotations.prompts_of(connection, study.id, ids)
        if len(prompts) < len(set(ids)):
            cause = f"That case is not in the study {quoted(study.name)}"
            raise VbenchError(cause, "It may have been withdrawn. Load the list again.")
        before = annotations.of_generations(connection, ids)
        cleaner, rows = TextCleaner(data.store, connection, study), []
        for at, prompt in prompts.items():
            made = edit(before.get(at, Annotation()), partial(cleaner, prompt=prompt))
            rows += [row | {"generation_id": at} for row in made]
        annotations.add(connection, study.id, rows)
    return Outcome(len({row["generation_id"] for row in rows}), cleaner.has_removed)


def _names(typed: Iterable[str]) -> list[str]:
    parts = [part for text in typed for part in text.split(",") if part.strip()]
    return [checked_tag(part) for part in parts or [""]]


def tag(data: StudyData, ids: Collection[int], tags: Iterable[str]) -> Outcome:
    """Add tags. Commas divide them, and one that the study has keeps its spelling."""
    names = _names(tags)
    spellings = {name.casefold(): name for name in data.annotations.tag_names}

    def edit(before: Annotation, clean: Callable[[str], str]) -> Iterable[dict[str, Any]]:
        cleaned = (spellings.get(name.casefold()) or clean(name) for name in names)
        spelt = dict.fromkeys(spellings.setdefault(name.casefold(), name) for name in cleaned)
        return [{"kind": TAG, "text": name} for name in spelt if name not in before.tags]

    return _change(data, ids, edit)


def untag(data: StudyData, ids: Collection[int], tags: Iterable[str]) -> Outcome:
    wanted = {one_line(part).casefold() for text in tags for part in (text, *text.split(","))}

    def edit(before: Annotation, _: object) -> Iterable[dict[str, Any]]:
        names = (name for name in before.tags if name.casefold() in wanted)
        return [{"kind": TAG, "text": name, "is_removal": True} for name in names]

    return _change(data, ids, edit)


def star(data: StudyData, ids: Collection[int], *, is_starred: bool = True) -> Outcome:
    row = {"kind": STAR, "is_removal": not is_starred}
    return _change(data, ids, lambda before, _: [] if before.is_starred == is_starred else [row])


def note(data: StudyData, ids: Collection[int], text: str, replacing: str | None = None) -> Outcome:
    """Write a note in place of any other; an empty one removes it.

    With `replacing`, stop if the note is no longer that one, as when two people edit it at once.
    """
    text = text.encode(errors="replace").decode().replace("\r\n", "\n").strip()
    if len(text) > LONGEST_NOTE:
        fix = f"Shorten it by {counted(len(text) - LONGEST_NOTE, 'character')}."
        raise VbenchError(f"A note can have at most {LONGEST_NOTE:,} characters", fix)

    def edit(before: Annotation, clean: Callable[[str], str]) -> Iterable[dict[str, Any]]:
        old, new = before.note or "", text and clean(text)
        if new != old and replacing not in (None, old):
            raise VbenchError(
                "This note was changed elsewhere while you wrote", "Save again to replace it."
            )
        return [] if new == old else [{"kind": NOTE, "text": new or None, "is_removal": not new}]

    return _change(data, ids, edit)


def score(data: StudyData, ids: Collection[int], given: float | None) -> Outcome:
    """Give one's own score on the criterion that `data` was loaded with, or remove it with None."""
    name, scale = data.criterion.name, data.criterion.scale
    if given is not None and given not in scale:
        fix = f"Give one from {scale.low} to {scale.high}."
        raise VbenchError(f"The score {given:g} is outside the scale {scale}", fix)
    row = {"kind": SCORE, "score": given, "criterion": name, "is_removal": given is None}
    return _change(data, ids, lambda before, _: [] if before.scores.get(name) == given else [row])


def chosen(
    data: StudyData, prompt_id: str, model: str | None, sample: int | None, *, every: bool = False
) -> list[int]:
    """Find the one generation that a user named or, with `every`, all that fit."""
    cluster = np.flatnonzero(data.prompts["prompt_id"] == str(prompt_id))
    found = all_ = data.generations[np.isin(data.generations["cluster"], cluster)]
    if found.empty:
        raise VbenchError(
            f"The study {quoted(data.study.name)} has no generation for a prompt "
            f"{quoted(str(prompt_id))}",
            "Give the id that its card shows, or its prompt_id in `vbench report generations`.",
        )
    if model is not None:
        found = found[found["model"].isin(resolve_filters(data, Filters(model=(model,))).model)]
    if sample is not None:
        found = found[found["sample"] == sample]
    if len(found) == 1 or (len(found) and every):
        return list(map(int, found.index))
    shown = all_ if found.empty else found
    cases = listing((f"{one} sample {n}" for one, n in shown[["model", "sample"]].to_numpy()), 8)
    if found.empty:
        raise VbenchError("That prompt has no such generation", f"It has: {cases}.")
    cause = f"That matches {len(found)} generations ({cases})"
    raise VbenchError(cause, "Give --model and --sample, or --all.")


def save_view(
    store: Store, study_id: int, name: str, page: str, params: Mapping[str, Sequence[str]]
) -> tuple[SavedView, list[str]]:
    """Save a page's query under a name, in place of any view of that name. Also gives warnings."""
    if not 0 < len(name := one_line(name)) <= LONGEST_VIEW_NAME:
        raise VbenchError(
            f"A view needs a name of at most {LONGEST_VIEW_NAME} characters", "Type a few words."
        )
    with store.writing() as connection:
        clean = TextCleaner(store, connection, studies.study_with_id(connection, study_id))
        view = SavedView(name, page, {key: list(own) for key, own in params.items()}).cleaned(clean)
        warnings = Outcome(1, clean.has_removed).warnings
        if saved_views.saved(connection, study_id).get(view.name, view) != view:
            warnings.append("It replaces the view that had this name.")
        saved_views.add(connection, study_id, view)
    return view, warnings


def remove_view(store: Store, study_id: int, name: str) -> None:
    with store.writing() as connection:
        if name in saved_views.saved(connection, study_id):
            saved_views.remove(connection, study_id, name)
