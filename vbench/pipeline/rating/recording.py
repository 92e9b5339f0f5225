"""Checking what a rater gave, and storing it as one rating a criterion."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from vbench.domain.errors import VbenchError
from vbench.domain.records import Rating
from vbench.domain.schema import Criterion, Scale
from vbench.domain.study import StudyRecord, StudySettings
from vbench.pipeline.intake.redactions import REDACTED
from vbench.pipeline.rating.turns import TurnTable, move
from vbench.store import studies
from vbench.store.database import Connection
from vbench.store.rating import raters
from vbench.store.rating.raters import Item, Rater
from vbench.text.anchors import title
from vbench.text.locales import using_locale
from vbench.text.personal import scrub
from vbench.text.personal.known_names import NAME

LONGEST_NOTE = 2000


def continuous_criteria(connection: Connection, study: StudyRecord) -> set[str]:
    """Name the criteria that raters may score in fractions: those on 0-1 that have such scores."""
    return {
        name
        for name, criterion in study.settings.all_criteria.items()
        if criterion.scale == Scale(0, 1) and raters.has_fractions(connection, study.id, name)
    }


def check_score(criterion: Criterion, score: float, continuous: Collection[str]) -> None:
    scale, is_continuous = criterion.scale, criterion.name in continuous
    if score not in (scale if is_continuous else scale.levels):
        kind = "score" if is_continuous else "whole score"
        of_it = "" if criterion.is_overall else f", the scale of {title(criterion.name)}"
        raise VbenchError(f"{score:g} is not a {kind} on {scale}{of_it}", "Correct it.")


def check_mode(settings: StudySettings, failure_mode: str | None) -> None:
    if failure_mode not in (None, *settings.mode_names):
        raise VbenchError("That failure mode is not known", "Choose one from the list.")


def safe_note(note: str | None, locale: str) -> str | None:
    if not (note and note.strip()):
        return None
    with using_locale(locale):
        return str(scrub(note.strip()[:LONGEST_NOTE]).text)


def ratings_of(
    rater: Rater, item: Item, scores: Mapping[str, float], mode: str | None, note: str | None
) -> list[Rating]:
    """Make a rating for each score. All have the fault and safe note, as a report reads one."""
    return [
        Rating(
            rater=rater.name,
            criterion=criterion,
            score=score,
            inclusion_probability=item.probabilities[criterion],
            failure_mode=mode,
            note=note,
        )
        for criterion, score in scores.items()
    ]


def is_outdated(connection: Connection, item: Item, ratings: Sequence[Rating]) -> bool:
    """Tell whether the rater gave all these ratings before, and has changed or undone any since."""
    earlier = raters.history(connection, item.generation_id, ratings[0].rater)
    was_given = all(any(_is_same(old, rating) for old in earlier) for rating in ratings)
    return was_given and bool(_new(connection, item, ratings))


def _new(connection: Connection, item: Item, ratings: Sequence[Rating]) -> list[Rating]:
    """Leave out the ratings that are the rater's that count now."""
    standing = raters.ratings_by(connection, item.generation_id, ratings[0].rater)
    newest = {one.criterion: one for one in standing}.values()
    return [rating for rating in ratings if not any(_is_same(old, rating) for old in newest)]


def _is_same(stored: Any, rating: Rating) -> bool:
    compared = ("criterion", "score", "failure_mode")
    is_alike = all(getattr(stored, name) == getattr(rating, name) for name in compared)
    return is_alike and is_same_note(stored.note, rating.note)


def is_same_note(stored: str | None, given: str | None) -> bool:
    """Compare two notes. The stored one may since have lost words to a redaction."""
    pattern = ".+?".join(map(re.escape, re.split(f"{REDACTED}|{NAME}", stored or "")))
    return bool(re.fullmatch(pattern, given or "", re.S))


def record(
    connection: Connection, table: TurnTable, turn: Any, ratings: Sequence[Rating]
) -> list[Rating]:
    """Store and return those of a turn's ratings that are new.

    The turn ends once all its criteria are rated. If a sheet left some out, those open again.
    """
    item, first = table.item_of(turn), ratings[0]
    new = _new(connection, item, ratings)
    for rating in new:
        raters.add_rating(connection, item.generation_id, rating)
    standing = raters.ratings_by(connection, item.generation_id, first.rater)
    is_whole = table.scores(turn).keys() <= {one.criterion for one in standing}
    state = "rated" if is_whole else "returned" if turn.state == "sheet" else turn.state
    if new or state != turn.state:
        scores = table.scores(turn) | {rating.criterion: rating.score for rating in ratings}
        draft = {"scores": scores, "failure_mode": first.failure_mode, "note": first.note}
        move(connection, turn, state, **draft)
    if new:
        studies.note_additions(connection, table.study.id)
    return new
