"""Reading and writing preferences. A writer must also call `studies.note_additions`."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields

import pandas as pd
from sqlalchemy import Connection, select

from vbench.domain.schema import OVERALL
from vbench.store.engine.calls import among
from vbench.store.results.frames import frame_of
from vbench.store.rows import add_rows
from vbench.store.tables import PREFERENCE

PAIR = ["generation_a_id", "generation_b_id"]


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredPreference:
    """`PreferenceRow` explains the fields. One with no judge version is a person's."""

    generation_a_id: int
    generation_b_id: int
    winner: str | None
    criterion: str = OVERALL
    judge_version_id: int | None = None
    rater: str | None = None
    inclusion_probability: float | None = None
    call_id: int | None = None
    cost_usd: float | None = None
    reasoning: str | None = None


_FIELDS = [one.name for one in fields(StoredPreference)]


def add(connection: Connection, study_id: int, new: Iterable[StoredPreference]) -> None:
    rows = ({name: getattr(one, name) for name in _FIELDS} for one in new)
    add_rows(connection, PREFERENCE, rows, study_id=study_id)


def _standing(frame: pd.DataFrame) -> pd.DataFrame:
    """Keep each scorer's newest, unless that undoes a vote. Unnamed raters are all different."""
    is_named = frame["judge_version_id"].notna() | frame["rater"].notna()
    is_old = frame.duplicated([*PAIR, "criterion", "judge_version_id", "rater"], keep="last")
    return frame[~(is_named & is_old) & frame["winner"].notna()].reset_index(drop=True)


def standing(connection: Connection, study_id: int) -> pd.DataFrame:
    """Read a study's preferences that count, on every criterion and without their text."""
    columns = (column for column in PREFERENCE.c if column.name not in ("reasoning", "study_id"))
    query = select(*columns).filter_by(study_id=study_id).order_by(PREFERENCE.c.id)
    return _standing(frame_of(connection, query))


def details(connection: Connection, first_ids: Collection[int]) -> pd.DataFrame:
    """Read those that count, with their text, in which one of these generations came first."""
    query = select(PREFERENCE).where(among(PREFERENCE.c.generation_a_id)).order_by(PREFERENCE.c.id)
    return _standing(frame_of(connection, query, first_ids))


def has_any(connection: Connection, study_id: int, criterion: str | None = None) -> bool:
    own = {"study_id": study_id} | ({"criterion": criterion} if criterion else {})
    return connection.scalar(select(PREFERENCE.c.id).filter_by(**own).limit(1)) is not None
