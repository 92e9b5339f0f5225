"""What a judge or a rater is shown beside a prompt and its output."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, select

from vbench.domain.records import Context, Fields, History, Turn
from vbench.domain.vocabulary import PLACEABLE_FIELDS
from vbench.store.engine.calls import among, rows_among
from vbench.store.tables import CONFIG, GENERATION, PROMPT, STUDY
from vbench.text.reasoning import answer_of

_CONTEXTS = (
    select(
        GENERATION.c.id,
        GENERATION.c.history.label("own_history"),
        CONFIG.c.settings,
        STUDY.c.task,
        GENERATION.c.fields.label("own_fields"),
        *PROMPT.c["system_prompt", "history", "reference", "rubric", "is_public", "fields"],
        *PROMPT.c[PLACEABLE_FIELDS],
    )
    .join_from(GENERATION, PROMPT)
    .join(CONFIG, CONFIG.c.id == GENERATION.c.config_id)
    .join(STUDY, STUDY.c.id == PROMPT.c.study_id)
    .where(among(GENERATION.c.id))
)


def history_from_json(stored: list[dict[str, str]] | None) -> History | None:
    return tuple(Turn(**turn) for turn in stored) if stored else None


def history_as_json(history: History | None) -> list[dict[str, Any]] | None:
    return [turn._asdict() for turn in history] if history else None


def _without_reasoning(history: History | None) -> History:
    return tuple(
        Turn(role, answer_of(text) if role == "assistant" else text) for role, text in history or ()
    )


def _fields(row: Any) -> Fields:
    built_in = {name: getattr(row, name) for name in PLACEABLE_FIELDS}
    every = built_in | (row.fields or {}) | (row.own_fields or {})
    return tuple(sorted((name, value) for name, value in every.items() if value))


def contexts(connection: Connection, generation_ids: Collection[int]) -> dict[int, Context]:
    """Give each generation's context. Its model's own system prompt and history come first."""
    return {
        row.id: Context(
            task=row.task,
            system_prompt=row.settings.get("system_prompt") or row.system_prompt,
            history=_without_reasoning(history_from_json(row.own_history or row.history)),
            reference=row.reference,
            rubric=row.rubric,
            is_public=bool(row.is_public),
            fields=_fields(row),
        )
        for row in rows_among(connection, _CONTEXTS, generation_ids)
    }
