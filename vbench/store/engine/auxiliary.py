"""Calls that are neither a generation nor a verdict: who paid for each, and whom it quotes."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, delete, exists, select, update

from vbench.domain.keys import content_key
from vbench.store.engine.calls import WITHOUT_TEXT, among, rows_among
from vbench.store.rows import add_row, add_rows
from vbench.store.tables import AUXILIARY, CALL, PROMPT, QUOTATION

_REPLIES = select(CALL.c.id, CALL.c.reply).where(among(CALL.c.id))
_SETS = select(*QUOTATION.c["call_id", "prompt_set"]).where(among(QUOTATION.c.call_id))
_PROMPTS = select(PROMPT.c.id).where(among(PROMPT.c.id))


def auxiliary_id(connection: Connection, study_id: int, role: str, model: str) -> int:
    """Find or store a model in a role."""
    identity = {"study_id": study_id, "role": role, "model": model}
    found = connection.scalar(select(AUXILIARY.c.id).filter_by(**identity))
    return found or add_row(connection, AUXILIARY, **identity)


def stored_prompts(connection: Connection, prompt_ids: Collection[int]) -> set[int]:
    return {row.id for row in rows_among(connection, _PROMPTS, prompt_ids)}


def replies(connection: Connection, call_ids: Collection[int]) -> dict[int, str]:
    return {row.id: row.reply or "" for row in rows_among(connection, _REPLIES, call_ids)}


def add_quotations(connection: Connection, uses: Iterable[tuple[int, frozenset[int]]]) -> None:
    """Store that calls quote these sets of prompts, unless that is known."""
    new = {(call_id, content_key(sorted(prompts))[:16]): prompts for call_id, prompts in uses}
    for row in rows_among(connection, _SETS, {call_id for call_id, _ in new}):
        new.pop((row.call_id, row.prompt_set), None)
    rows = (
        {"call_id": call_id, "prompt_set": prompt_set, "prompt_id": prompt_id}
        for (call_id, prompt_set), prompts in new.items()
        for prompt_id in sorted(prompts)
    )
    add_rows(connection, QUOTATION, rows)


def erase_quotations(connection: Connection, prompt_ids: Collection[int]) -> None:
    """Blank each call that quotes any of these prompts, however many others it quotes.

    A call stays only if a set of prompts that has none of these makes the very same request.
    """
    query = select(*QUOTATION.c["call_id", "prompt_set"]).where(among(QUOTATION.c.prompt_id))
    for call_id, prompt_set in set(map(tuple, rows_among(connection, query, prompt_ids))):
        connection.execute(delete(QUOTATION).filter_by(call_id=call_id, prompt_set=prompt_set))
        unquoted = CALL.c.id == call_id, ~exists().where(QUOTATION.c.call_id == call_id)
        connection.execute(update(CALL).where(*unquoted).values(WITHOUT_TEXT))
