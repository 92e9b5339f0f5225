"""Reading and writing studies themselves."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any
from uuid import uuid4

from pydantic import TypeAdapter
from sqlalchemy import Connection, Row, delete, func, insert, select

from vbench.domain.config import Config
from vbench.domain.display import Display, ValueStyle
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.schema import DEFAULT_FAILURE_MODES, Criterion, FailureMode, Scale, SliceField
from vbench.domain.study import (
    EPOCH_LENGTH,
    HeavyBand,
    JudgePrompt,
    JudgeVersion,
    StudyRecord,
    StudySettings,
)
from vbench.domain.vocabulary import CODE_JUDGES
from vbench.store.results import verdicts
from vbench.store.rows import add_row, study_rows, update_row
from vbench.store.tables import CONFIG, JUDGE_VERSION, PAST_REVISION, PROMPT, STUDY, now

_REVISIONS_KEPT = 50_000  # what was read before those is read again
_DECLARED: dict[str, TypeAdapter[Any]] = {
    "criteria": TypeAdapter(tuple[Criterion, ...]),
    "failure_modes": TypeAdapter(tuple[FailureMode, ...]),
    "slice_fields": TypeAdapter(tuple[SliceField, ...]),
}


def declared(row: Row[Any]) -> dict[str, Any]:
    """Read the criteria, failure modes and slice fields of a study or a judge prompt."""
    stored = {name: getattr(row, name, None) for name in _DECLARED}
    return {n: _DECLARED[n].validate_python(own) for n, own in stored.items() if own is not None}


def declared_columns(record: StudySettings | JudgePrompt) -> dict[str, Any]:
    names = (name for name in _DECLARED if hasattr(record, name))
    columns = {name: list(map(asdict, getattr(record, name))) for name in names}
    # The usual modes are vbench's own words, which no redaction should find.
    is_usual = record.failure_modes == DEFAULT_FAILURE_MODES
    return {**columns, "failure_modes": None} if is_usual else columns


def _study(row: Row[Any]) -> StudyRecord:
    settings = StudySettings(
        locale=row.locale,
        scale=Scale(row.scale_low, row.scale_high),
        pass_mark=row.pass_mark,
        heavy_band=HeavyBand(row.heavy_low, row.heavy_high),
        simulated=row.simulated,
        credit=row.credit,
        task=row.task,
        display=Display(tuple(ValueStyle(**one) for one in row.display or ())),
        **declared(row),
    )
    primary = row.primary_judge and JudgeVersion(row.primary_judge, row.primary_judge_prompt)
    return StudyRecord(
        id=row.id,
        name=row.name,
        settings=settings,
        primary=primary,
        revision=row.revision,
        prices=row.prices or {},
    )


def all_studies(connection: Connection) -> list[StudyRecord]:
    """List the studies, oldest first."""
    return [_study(row) for row in connection.execute(select(STUDY).order_by(STUDY.c.id))]


def find_study(connection: Connection, name: str) -> StudyRecord | None:
    row = connection.execute(select(STUDY).where(STUDY.c.name == name.strip())).first()
    return _study(row) if row else None


def study_with_id(connection: Connection, study_id: int) -> StudyRecord:
    return _study(connection.execute(select(STUDY).where(STUDY.c.id == study_id)).one())


def get_study(connection: Connection, name: str) -> StudyRecord:
    if study := find_study(connection, name):
        return study
    names = [study.name for study in all_studies(connection)]
    if_empty = "The store is empty: add one with `vbench import` or `vbench simulate`."
    fix = f"Use one of: {listing(names)}." if names else if_empty
    raise VbenchError(f"There is no study named {quoted(name)}", fix)


def checked_name(name: str) -> str:
    if not name.strip() or not name.isprintable():
        raise VbenchError(f"{quoted(name)} cannot name a study", "Give a name on one line.")
    return name.strip()


def _columns(settings: StudySettings) -> dict[str, Any]:
    return declared_columns(settings) | {
        "locale": settings.locale,
        "scale_low": settings.scale.low,
        "scale_high": settings.scale.high,
        "pass_mark": settings.pass_mark,
        "heavy_low": settings.heavy_band.low,
        "heavy_high": settings.heavy_band.high,
        "simulated": settings.simulated,
        "credit": settings.credit,
        "task": settings.task,
        "display": _styles(settings.display),
    }


def _styles(display: Display) -> list[dict[str, Any]] | None:
    return list(map(asdict, display.styles)) or None


def create_study(connection: Connection, name: str, settings: StudySettings) -> StudyRecord:
    identity = {"name": checked_name(name), "revision": uuid4().hex, "created_at": now()}
    add_row(connection, STUDY, **identity, **_columns(settings))
    return get_study(connection, name)


def is_empty(connection: Connection, study_id: int) -> bool:
    """Tell whether a study has no prompt, and has never had a result."""
    rows = (
        select(one.c.id).filter_by(study_id=study_id) for one in (PROMPT, CONFIG, JUDGE_VERSION)
    )
    return all(connection.scalar(query.limit(1)) is None for query in rows)


def save_settings(connection: Connection, study_id: int, settings: StudySettings) -> StudyRecord:
    """Store a study's settings, if they differ. Derive them from this transaction's study."""
    if study_with_id(connection, study_id).settings != settings:
        update_study(connection, study_id, **_columns(settings))
    return study_with_id(connection, study_id)


def rename_study(connection: Connection, study_id: int, name: str) -> None:
    """Change its name. No number depends on that, so what is cached of the study stays."""
    update_row(connection, STUDY, study_id, name=checked_name(name))
    note_additions(connection, study_id)


def save_display(connection: Connection, study_id: int, display: Display) -> None:
    """Change how it is shown. No number depends on that either."""
    if study_with_id(connection, study_id).settings.display != display:
        update_row(connection, STUDY, study_id, display=_styles(display))
        note_additions(connection, study_id)


def update_study(connection: Connection, study_id: int, **columns: object) -> None:
    """Start a new epoch. A transaction that changes a study calls this or `note_additions`."""
    update_row(connection, STUDY, study_id, revision=uuid4().hex, **columns)
    connection.execute(delete(PAST_REVISION).filter_by(study_id=study_id))


def note_additions(connection: Connection, study_id: int) -> None:
    """Start a new revision of the same epoch, when results were added and nothing else changed.

    A reader that has the earlier rows then fetches only those with higher ids. That needs a
    study's writers to take turns, so that ids are committed in order.
    """
    outgoing = select(STUDY.c.id, STUDY.c.revision).where(STUDY.c.id == study_id)
    noted = insert(PAST_REVISION).from_select(["study_id", "revision"], outgoing)
    newest = connection.execute(noted.returning(PAST_REVISION.c.id)).scalar_one()
    if newest > _REVISIONS_KEPT:
        old = PAST_REVISION.c.id <= newest - _REVISIONS_KEPT
        connection.execute(delete(PAST_REVISION).where(old))
    revision = func.substr(STUDY.c.revision, 1, EPOCH_LENGTH).concat(uuid4().hex)
    update_row(connection, STUDY, study_id, revision=revision)


def revision_of(connection: Connection, study_id: int) -> str:
    query = select(STUDY.c.revision).where(STUDY.c.id == study_id)
    return str(connection.execute(query).scalar_one())


def has_only_grown(connection: Connection, study_id: int, since: str) -> bool:
    """Tell whether the study once had that revision, and has only gained results after it.

    Revisions are random, so one from a history that a restored backup has undone is never found.
    """
    past = select(PAST_REVISION.c.id).filter_by(study_id=study_id, revision=since)
    return since == revision_of(connection, study_id) or connection.scalar(past) is not None


def set_primary(connection: Connection, study_id: int, version: JudgeVersion) -> None:
    columns = {"primary_judge": version.judge, "primary_judge_prompt": version.prompt}
    update_study(connection, study_id, **columns)


def offer_primary(connection: Connection, study_id: int, version: JudgeVersion) -> None:
    """Make a judge the primary one if it is the first to store a verdict, `CODE_JUDGES` aside."""
    current = connection.scalar(select(STUDY.c.primary_judge).where(STUDY.c.id == study_id))
    if current is None and version.judge not in CODE_JUDGES and not version.is_again:
        set_primary(connection, study_id, version)


def _identity(study_id: int, version: JudgeVersion) -> dict[str, object]:
    return {"study_id": study_id, "judge": version.judge, "prompt_name": version.prompt}


def find_version(connection: Connection, study_id: int, version: JudgeVersion) -> Row[Any] | None:
    query = select(JUDGE_VERSION).filter_by(**_identity(study_id, version))
    return connection.execute(query).first()


def version_id(
    connection: Connection,
    study_id: int,
    version: JudgeVersion,
    prompt_hash: str | None = None,
    config: Config | None = None,
) -> int:
    """Return the judge version's id, after adding it to the study if it is new."""
    settings = None
    if config and config != Config(version.judge):
        settings = {"model": config.model, **config.settings}
    if row := find_version(connection, study_id, version):
        if config and row.settings != settings:
            _replace_settings(connection, row.id, version, settings)
        return int(row.id)
    columns = _identity(study_id, version) | {"prompt_hash": prompt_hash, "settings": settings}
    return add_row(connection, JUDGE_VERSION, **columns)


def _replace_settings(
    connection: Connection, row_id: int, version: JudgeVersion, settings: dict[str, Any] | None
) -> None:
    """Change a judge's settings. Its first verdict freezes them, and failed attempts do not."""
    if verdicts.has_any(connection, row_id):
        raise VbenchError(
            f"Another run has meanwhile given {version} verdicts with other settings",
            "Run this again, and it will be stored as a judge of its own.",
        )
    update_row(connection, JUDGE_VERSION, row_id, settings=settings)


def judge_versions(connection: Connection, study_id: int) -> Sequence[Row[Any]]:
    """List the study's judge versions, oldest first."""
    return study_rows(connection, JUDGE_VERSION, study_id)


def judge_configs(connection: Connection, study_id: int) -> dict[JudgeVersion, Config]:
    """Give each judge version's model and frozen settings, oldest first."""
    return {
        JudgeVersion(row.judge, row.prompt_name): Config(**row.settings or {"model": row.judge})
        for row in judge_versions(connection, study_id)
    }


def add_panel(
    connection: Connection, study_id: int, version: JudgeVersion, members: list[int]
) -> None:
    row_id = version_id(connection, study_id, version)
    update_row(connection, JUDGE_VERSION, row_id, members=members)
    update_study(connection, study_id)
