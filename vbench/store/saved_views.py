"""Views saved under a name. Append-only: the newest row with a name counts."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, delete, select

from vbench.domain.annotations import OPENED_PROMPT, SEARCH, SavedView
from vbench.store.rows import add_row, study_rows
from vbench.store.tables import GENERATION, PROMPT, SAVED_VIEW, VERDICT, now


def saved(connection: Connection, study_id: int) -> dict[str, SavedView]:
    """Give the study's views by name, in alphabetical order."""
    newest = {row.name: row for row in study_rows(connection, SAVED_VIEW, study_id)}
    rows = sorted(newest.values(), key=lambda row: row.name.casefold())
    return {row.name: SavedView(row.name, row.page, row.params) for row in rows if row.page}


def add(connection: Connection, study_id: int, view: SavedView) -> None:
    columns = {"name": view.name, "page": view.page, "params": view.params}
    add_row(connection, SAVED_VIEW, study_id=study_id, created_at=now(), **columns)


def remove(connection: Connection, study_id: int, name: str) -> None:
    add_row(connection, SAVED_VIEW, study_id=study_id, created_at=now(), name=name)


def _texts(connection: Connection, prompts: Sequence[int]) -> Iterator[str]:
    """Yield all that a search of these prompts' cases can match."""
    queries = (
        select(*PROMPT.c["key", "text", "participant"]).where(PROMPT.c.id.in_(prompts)),
        select(GENERATION.c.output).where(GENERATION.c.prompt_id.in_(prompts)),
        select(VERDICT.c.reasoning).join(GENERATION).where(GENERATION.c.prompt_id.in_(prompts)),
    )
    for query in queries:
        yield from (text for row in connection.execute(query) for text in row if text)


def erase_those_about(connection: Connection, prompts: Sequence[int]) -> None:
    """Erase the views that open one of these prompts, or search for words of their cases.

    Every row with such a name goes, so that no older view takes its place.
    """
    theirs = PROMPT.c.id.in_(prompts)
    query = select(SAVED_VIEW).where(
        SAVED_VIEW.c.study_id.in_(select(PROMPT.c.study_id).where(theirs)),
        SAVED_VIEW.c.page.is_not(None),
    )
    if not (rows := connection.execute(query.order_by(SAVED_VIEW.c.id)).all()):
        return
    keys = set(connection.scalars(select(PROMPT.c.key).where(theirs)))
    sought = {words.casefold().strip() for row in rows for words in row.params.get(SEARCH, ())}
    texts = map(str.casefold, _texts(connection, prompts) if sought else ())
    quoted = {words for text in texts for words in sought if words and words in text}
    for row in rows:
        searches = (words.casefold().strip() for words in row.params.get(SEARCH, ()))
        if keys.intersection(row.params.get(OPENED_PROMPT, ())) or quoted.intersection(searches):
            same = delete(SAVED_VIEW).filter_by(study_id=row.study_id, name=row.name)
            connection.execute(same)
