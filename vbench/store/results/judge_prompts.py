"""Stored judge prompts, and their examples in each study."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, select, update

from vbench.domain.schema import Scale
from vbench.domain.study import PROMPT_OPTIONS, Example, JudgePrompt, JudgeVersion
from vbench.store.rows import add_row, add_rows
from vbench.store.studies import declared, declared_columns, judge_versions
from vbench.store.tables import EXAMPLE, JUDGE_PROMPT, now

_OPTIONS = (*PROMPT_OPTIONS, "is_archived")


def stored_prompts(connection: Connection) -> dict[str, JudgePrompt]:
    rows = connection.execute(select(JUDGE_PROMPT).order_by(JUDGE_PROMPT.c.id))
    return {
        row.name: JudgePrompt(
            row.name,
            row.text,
            Scale(row.scale_low, row.scale_high),
            **declared(row),
            **{name: value for name in _OPTIONS if (value := getattr(row, name))},
        )
        for row in rows
    }


def of_versions(connection: Connection, study_id: int) -> dict[JudgeVersion, JudgePrompt]:
    """Find each judge version's prompt by its hash: an imported one may share only a name."""
    stored, found = stored_prompts(connection).values(), {}
    for row in judge_versions(connection, study_id):
        if same := [one for one in stored if one.hash == row.prompt_hash]:
            known = next((one for one in same if one.name == row.prompt_name), same[-1])
            found[JudgeVersion(row.judge, row.prompt_name)] = replace(known, name=row.prompt_name)
    return found


def keep_prompt(connection: Connection, prompt: JudgePrompt) -> None:
    if connection.scalar(select(JUDGE_PROMPT.c.id).filter_by(name=prompt.name)) is None:
        wording = {"name": prompt.name, "hash": prompt.hash, "text": prompt.text}
        scale = {"scale_low": prompt.scale.low, "scale_high": prompt.scale.high}
        add_row(
            connection,
            JUDGE_PROMPT,
            created_at=now(),
            **wording,
            **scale,
            **declared_columns(prompt),
            **{name: getattr(prompt, name) or None for name in PROMPT_OPTIONS},
        )


def set_archived(connection: Connection, prompt: JudgePrompt, is_archived: bool) -> None:
    keep_prompt(connection, prompt)  # a shipped one has no row before its first use
    named = update(JUDGE_PROMPT).filter_by(name=prompt.name)
    connection.execute(named.values(is_archived=is_archived))


def examples(connection: Connection, study_id: int, prompt: JudgePrompt) -> tuple[Example, ...]:
    """Give those of a judge prompt's examples that are in this study, in their order."""
    if not prompt.example_count:
        return ()
    query = select(EXAMPLE).filter_by(study_id=study_id, prompt_hash=prompt.hash)
    return tuple(
        Example(row.generation_id, tuple(map(tuple, row.scores)))
        for row in connection.execute(query.order_by(EXAMPLE.c.id))
    )


def keep_examples(
    connection: Connection, study_id: int, prompt: JudgePrompt, chosen: Sequence[Example]
) -> None:
    if not examples(connection, study_id, prompt):
        rows = (one._asdict() for one in chosen)
        add_rows(connection, EXAMPLE, rows, study_id=study_id, prompt_hash=prompt.hash)
