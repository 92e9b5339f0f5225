"""Tags, stars, notes and own scores. Append-only: the newest row on the same thing counts.

No estimate depends on them, so they have a revision of their own and leave the study's alone.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, case, select

from vbench.domain.annotations import NOTE, SCORE, STAR, TAG, Annotation
from vbench.store.engine.calls import among, rows_among
from vbench.store.rows import add_rows, update_row
from vbench.store.tables import ANNOTATION, GENERATION, PROMPT, STUDY, now

_BLANK = {"text": None, "score": None, "criterion": None, "is_removal": False}
_WITHOUT_TEXT = ANNOTATION.c["id", "generation_id", "kind", "score", "criterion", "is_removal"]


def revision(connection: Connection, study_id: int) -> str | None:
    query = select(STUDY.c.annotation_revision).where(STUDY.c.id == study_id)
    found: str | None = connection.scalar(query)
    return found


def add(connection: Connection, study_id: int, rows: Iterable[dict[str, Any]]) -> None:
    if complete := [_BLANK | row for row in rows]:
        add_rows(connection, ANNOTATION, complete, study_id=study_id, created_at=now())
        note_change(connection, study_id)


def note_change(connection: Connection, study_id: int) -> None:
    update_row(connection, STUDY, study_id, annotation_revision=uuid4().hex)


def _standing(rows: Iterable[Any]) -> list[Any]:
    """Keep the rows that nothing has superseded, oldest first."""
    newest = {}
    for row in sorted(rows, key=lambda row: row.id):
        subject = row.text if row.kind == TAG else row.criterion
        newest[row.generation_id, row.kind, subject] = row
    return sorted((row for row in newest.values() if not row.is_removal), key=lambda row: row.id)


def standing(connection: Connection, study_id: int) -> list[Any]:
    """List the study's rows that count. A note comes without its text."""
    name = case((ANNOTATION.c.kind == TAG, ANNOTATION.c.text)).label("text")
    query = select(*_WITHOUT_TEXT, name).where(ANNOTATION.c.study_id == study_id)
    return _standing(connection.execute(query))


def of_generations(connection: Connection, ids: Collection[int]) -> dict[int, Annotation]:
    """Give the annotation of each of these generations that has one."""
    query = select(ANNOTATION).where(among(ANNOTATION.c.generation_id))
    found: dict[int, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for row in _standing(rows_among(connection, query, ids)):
        found[row.generation_id][row.kind].append(row)
    return {
        at: Annotation(
            tags=tuple(row.text for row in own[TAG]),
            is_starred=bool(own[STAR]),
            note=own[NOTE][0].text if own[NOTE] else None,
            scores={row.criterion: row.score for row in own[SCORE]},
        )
        for at, own in found.items()
    }


def prompts_of(connection: Connection, study_id: int, ids: Collection[int]) -> dict[int, Any]:
    """Say whose prompt each generation answers. One that the study lacks is left out."""
    columns = PROMPT.c["study_id", "key", "participant", "fingerprint"]
    query = select(GENERATION.c.id, *columns).join_from(GENERATION, PROMPT)
    found = rows_among(connection, query.where(among(GENERATION.c.id)), ids)
    return {row.id: row for row in found if row.study_id == study_id}


def calls_behind(connection: Connection, study_id: int) -> list[Any]:
    """List the `id` and `call_id` of each generation that was ever annotated, if a call made it."""
    query = select(*GENERATION.c["id", "call_id"]).join_from(ANNOTATION, GENERATION).distinct()
    own = ANNOTATION.c.study_id == study_id, GENERATION.c.call_id.is_not(None)
    return list(connection.execute(query.where(*own)))
