"""English glosses. A gloss is its call's reply, so whatever blanks the call takes it away."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import Connection, select

from vbench.domain.config import Config
from vbench.store.engine.calls import among, rows_among
from vbench.store.rows import add_rows
from vbench.store.tables import CALL, GENERATION, GLOSS, PROMPT, RATING
from vbench.text.reasoning import answer_of

_LINKS = {"prompt": GLOSS.c.prompt_id, "output": GLOSS.c.generation_id, "note": GLOSS.c.rating_id}
PARTS = tuple(_LINKS)
_OF_PROMPT = PROMPT.c.id.label("prompt_id"), PROMPT.c.text, PROMPT.c.is_public
_ORIGINALS = {
    "prompt": select(PROMPT.c.id, PROMPT.c.text.label("original"), *_OF_PROMPT),
    "output": select(GENERATION.c.id, GENERATION.c.output.label("original"), *_OF_PROMPT).join(
        PROMPT
    ),
    "note": select(RATING.c.id, RATING.c.note.label("original"), *_OF_PROMPT).select_from(
        RATING.join(GENERATION).join(PROMPT)
    ),
}


class Subject(NamedTuple):
    """A text that can be glossed."""

    part: str  # one of `PARTS`
    id: int  # of its prompt, generation or rating


class Original(NamedTuple):
    text: str
    prompt_id: int
    prompt: str | None
    is_public: bool


class Gloss(NamedTuple):
    text: str
    model: str


def _ids(subjects: Collection[Subject], part: str) -> set[int]:
    return {one.id for one in subjects if one.part == part}


def originals(connection: Connection, subjects: Collection[Subject]) -> dict[Subject, Original]:
    """Read those of the texts that are not blank. An output is without its reasoning."""
    found = {}
    for part, query in _ORIGINALS.items():
        wanted = query.where(among(query.selected_columns.id))
        for row in rows_among(connection, wanted, _ids(subjects, part)):
            text = answer_of(row.original or "") if part == "output" else row.original or ""
            if text.strip():
                original = Original(text, row.prompt_id, row.text, bool(row.is_public))
                found[Subject(part, row.id)] = original
    return found


def stored(connection: Connection, subjects: Collection[Subject]) -> dict[Subject, Gloss]:
    """Read the newest gloss of each text that has one."""
    found = {}
    for part, link in _LINKS.items():
        query = select(link.label("id"), CALL.c.reply, GLOSS.c.model).join_from(GLOSS, CALL)
        query = query.where(among(link), CALL.c.reply.is_not(None)).order_by(GLOSS.c.id)
        for row in rows_among(connection, query, _ids(subjects, part)):
            found[Subject(part, row.id)] = Gloss(row.reply.strip(), row.model)
    return found


def add(
    connection: Connection, study_id: int, config: Config, calls: Iterable[tuple[Subject, int]]
) -> None:
    """Store glosses, each given as its subject and its call's id."""
    rows = (
        {link.name: subject.id if part == subject.part else None for part, link in _LINKS.items()}
        | {"call_id": call_id}
        for subject, call_id in calls
    )
    shared = {"study_id": study_id, "model": config.model, "settings": config.settings}
    add_rows(connection, GLOSS, rows, **shared)


def subjects_of(connection: Connection, study_id: int) -> list[Subject]:
    """List the texts of a study that were ever glossed."""
    rows = connection.execute(select(*_LINKS.values()).where(GLOSS.c.study_id == study_id))
    every = (Subject(part, at) for row in rows for part, at in zip(PARTS, row, strict=True) if at)
    return list(dict.fromkeys(every))


def latest_translator(connection: Connection, study_id: int) -> Config | None:
    query = select(*GLOSS.c["model", "settings"]).filter_by(study_id=study_id)
    row = connection.execute(query.order_by(GLOSS.c.id.desc()).limit(1)).first()
    return Config(row.model, **row.settings) if row else None
