"""Copying a study's rows to another store, in batches, under ids that the target gives out.

The new ids are in the order of the old, so "newest" and "later" keep their meaning.
"""

import secrets
from collections import Counter
from collections.abc import Iterator
from typing import Any
from uuid import uuid4

import numpy as np
from sqlalchemy import ColumnElement, Connection, Table, exists, func, insert, or_, select, text

from vbench.domain.errors import VbenchError, quoted
from vbench.domain.study import JudgeVersion
from vbench.store import tables as t
from vbench.store.engine.calls import PAYERS, WITHOUT_TEXT, among, rows_among
from vbench.store.ownership import owned_by, owner_columns, parent, refers_to, tables_under
from vbench.store.rating.rounds import renumbered

_AT_ONCE = 2000
Rows = list[dict[str, Any]]


def copied_tables() -> list[Table]:
    return [table for table in tables_under(t.STUDY) if table.info.get("is_copied", True)]


def _reserve(connection: Connection, table: Table, count: int) -> int:
    """Reserve that many ids in a row, and return the first. The caller is the only writer."""
    if connection.dialect.name == "postgresql":
        sequence = func.pg_get_serial_sequence(table.name, "id")
        last = func.setval(sequence, func.nextval(sequence) + count)
        return int(connection.execute(select(last)).scalar_one()) - count + 1
    erased = text("SELECT seq FROM sqlite_sequence WHERE name = :name")
    highest = connection.scalar(select(func.max(table.c.id)))
    return max(highest or 0, connection.scalar(erased, {"name": table.name}) or 0) + 1


class _IdMap:
    """A table's ids in the target, by its ids in the source."""

    def __init__(self, old: Iterator[int], target: Connection, table: Table) -> None:
        self._old = np.sort(np.fromiter(old, np.int64))
        self._first = _reserve(target, table, len(self._old))

    def of(self, ids: list[int | None]) -> list[int | None]:
        """Return the new ids, with None for a row that is not copied."""
        wanted = np.array([-1 if one is None else one for one in ids], np.int64)
        before, upto = (self._old.searchsorted(wanted, side) for side in ("left", "right"))
        found = zip((before + self._first).tolist(), (upto > before).tolist(), strict=True)
        return [new if is_copied else None for new, is_copied in found]

    def last_up_to(self, old: int) -> int:
        return self._first - 1 + int(self._old.searchsorted(old, "right"))


class Copier:
    def __init__(self, source: Connection, study_id: int, target: Connection, name: str) -> None:
        self._source, self._study_id, self._target, self._name = source, study_id, target, name
        self._ids: dict[Table, _IdMap] = {}
        self.counts: Counter[str] = Counter()
        self.unlinked: list[str] = []  # raters whose link already opens a study in the target

    def copy(self) -> None:
        self._copy_judge_prompts()
        rows = {table: self._is_own(table) for table in copied_tables()}
        paid_for = (refers_to(link, t.STUDY, [self._study_id]) for link in PAYERS)
        calls = rows[t.CALL] = or_(*paid_for, self._is_answer())
        for table, where in rows.items():
            query = select(table.c.id).where(where).execution_options(yield_per=50 * _AT_ONCE)
            self._ids[table] = _IdMap(iter(self._source.scalars(query)), self._target, table)
        # A generation comes from one call and is judged by others, so it goes between them.
        rows[t.CALL] = calls & t.CALL.c.generation_id.is_not(None)
        for table, where in rows.items():
            if table is t.GENERATION:
                self._copy(t.CALL, calls & t.CALL.c.generation_id.is_(None))
            self._copy(table, where)

    def _is_own(self, table: Table) -> ColumnElement[bool]:
        return owned_by(table, t.STUDY, [self._study_id])

    def _is_answer(self) -> ColumnElement[bool]:
        """Select the calls made for this study's text, in it or in another that it drew on."""
        joins = [(table, table.c.call_id == t.CALL.c.id) for table in t.call_results()]
        joins += [(parent(link), parent(link).c.id == link) for link in owner_columns(t.CALL)]
        return or_(*(exists().where(join, self._is_own(table)) for table, join in joins))

    def _copy(self, table: Table, where: ColumnElement[bool]) -> None:
        extra = [self._is_answer().label("is_answer")] if table is t.CALL else []
        query = select(table, *extra).where(where).order_by(table.c.id)
        links = {column.name: parent(column) for column in table.c if column.foreign_keys}
        with self._source.execute(query.execution_options(yield_per=_AT_ONCE)) as result:
            names = list(result.keys())
            for batch in result.partitions():
                rows = [dict(zip(names, row, strict=True)) for row in batch]
                for name, linked in (links | {"id": table}).items():
                    new_ids = self._ids[linked].of([row[name] for row in rows])
                    for row, new in zip(rows, new_ids, strict=True):
                        row[name] = new
                self._adjust(table, rows)
                self._target.execute(insert(table), rows)
                self.counts[table.name] += len(rows)

    def _adjust(self, table: Table, rows: Rows) -> None:
        """Replace ids that no foreign key declares, and values that a store holds only once."""
        if table is t.STUDY:
            rows[0] |= {"name": self._name, "revision": uuid4().hex}
        elif table is t.JUDGE_VERSION:
            for row in rows:
                row["members"] = row["members"] and self._ids[table].of(row["members"])
        elif table is t.ROUND:
            for row in rows:
                row["last_generation"] = self._ids[t.GENERATION].last_up_to(row["last_generation"])
                if row["among"]:
                    row["among"] = list(filter(None, self._ids[t.GENERATION].of(row["among"])))
                row["target"] = renumbered(row["target"], self._ids[t.GENERATION].of)
        elif table is t.CALL:
            for row in rows:
                if not row.pop("is_answer"):  # its text was withdrawn here, and only its cost stays
                    row |= WITHOUT_TEXT
        elif table is t.RATER:
            for row in self._clashing(t.RATER.c.token_hash, rows):
                row["token_hash"] = None
                self.unlinked.append(row["name"])
        elif table is t.TURN:
            for row in self._clashing(t.TURN.c.code, rows):
                row["code"] = f"r{secrets.token_hex(6)}"

    def _clashing(self, column: Any, rows: Rows) -> Rows:
        values = {row[column.name] for row in rows} - {None}
        query = select(column).where(among(column))
        taken = {row[0] for row in rows_among(self._target, query, values)}
        return [row for row in rows if row[column.name] in taken]

    def _copy_judge_prompts(self) -> None:
        """Copy the judge prompts that the study uses. In a store, a name means one text."""
        versions = select(t.JUDGE_VERSION).where(self._is_own(t.JUDGE_VERSION))
        used = {(row.prompt_name, row.prompt_hash) for row in self._source.execute(versions)}
        shown = select(t.EXAMPLE.c.prompt_hash).where(self._is_own(t.EXAMPLE))
        with_examples = set(self._source.scalars(shown))  # these may have no verdict yet
        there = {row.name: row.hash for row in self._target.execute(select(t.JUDGE_PROMPT))}
        for row in self._source.execute(select(t.JUDGE_PROMPT).order_by(t.JUDGE_PROMPT.c.id)).all():
            names = row.name, JudgeVersion("", row.name).again.prompt
            hashes = {digest for name, digest in used if name in names}
            hashes |= with_examples & {row.hash}
            if hashes and row.name not in there:
                columns = {name: value for name, value in row._asdict().items() if name != "id"}
                self._target.execute(insert(t.JUDGE_PROMPT), columns)
            elif row.hash in hashes and there[row.name] != row.hash:
                raise VbenchError(
                    f"The target has another text for the judge prompt {quoted(row.name)}",
                    "Copy the study to a store without it: a version's name means one text.",
                )
