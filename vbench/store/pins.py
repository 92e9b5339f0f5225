"""A study's write-up, in order. No number depends on it, so it leaves the revision alone."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, delete

from vbench.domain.writeup import Item
from vbench.store.database import Store
from vbench.store.rows import add_rows, study_rows
from vbench.store.tables import PIN


def _items(connection: Connection, study_id: int) -> list[Item]:
    return [Item.model_validate(row.item) for row in study_rows(connection, PIN, study_id)]


def pinned(store: Store, study_id: int) -> list[Item]:
    with store.reading() as connection:
        return _items(connection, study_id)


@contextmanager
def editing(store: Store, study_id: int) -> Iterator[list[Item]]:
    """Yield the study's pins, and store the list as the caller leaves it."""
    with store.writing() as connection:
        items = _items(connection, study_id)
        yield items
        connection.execute(delete(PIN).filter_by(study_id=study_id))
        add_rows(connection, PIN, ({"item": one.model_dump()} for one in items), study_id=study_id)


def pin(store: Store, study_id: int, item: Item) -> None:
    with editing(store, study_id) as items:
        if not any(map(item.is_like, items)):
            page = item.preset or (items[-1].preset if items else None)  # as the rest of the paper
            items.append(item.model_copy(update={"preset": page}))


def unpin(store: Store, study_id: int, item: Item) -> None:
    with editing(store, study_id) as items:
        items[:] = [other for other in items if not item.is_like(other)]
