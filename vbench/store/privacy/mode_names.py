"""Failure modes whose names or descriptions may hold words from a study's text."""

from dataclasses import replace

from sqlalchemy import Connection, exists, select

from vbench.domain.schema import DEFAULT_FAILURE_MODES, FailureMode
from vbench.domain.themes import unused_name
from vbench.store import studies, usage
from vbench.store.ownership import owned_by
from vbench.store.rows import update_row
from vbench.store.tables import JUDGE_PROMPT, RATING, STUDY, VERDICT


def own_modes(connection: Connection, study_id: int) -> list[FailureMode]:
    modes = studies.study_with_id(connection, study_id).settings.failure_modes
    return [one for one in modes if one.name not in {x.name for x in DEFAULT_FAILURE_MODES}]


def machine_worded(connection: Connection, study_id: int) -> list[str]:
    """Name the modes that were declared with a theme's machine-written words."""
    noted = connection.scalar(select(STUDY.c.machine_worded_modes).filter_by(id=study_id))
    return [one.name for one in own_modes(connection, study_id) if one.name in (noted or ())]


def note_machine_worded(connection: Connection, study_id: int, *names: str) -> None:
    """Add to those modes, and forget the names of any that the study no longer has."""
    kept = [*machine_worded(connection, study_id), *names]
    update_row(connection, STUDY, study_id, machine_worded_modes=kept or None)


def is_fixed(connection: Connection, study_id: int, name: str) -> bool:
    """Whether a verdict, a rating or a judge prompt has the mode's name. Those never change."""
    for table in (VERDICT, RATING):
        used = exists().where(owned_by(table, STUDY, [study_id]), table.c.failure_mode == name)
        if connection.scalar(select(used)):
            return True
    offered = connection.scalars(select(JUDGE_PROMPT.c.failure_modes)).all()
    return any(one["name"] == name for modes in offered for one in modes or ())


def rename(connection: Connection, study_id: int, old: str, wanted: str) -> None:
    settings = studies.study_with_id(connection, study_id).settings
    new = unused_name(wanted, settings.mode_names, "_")
    noted = [new] if old in machine_worded(connection, study_id) else []
    modes = (replace(one, name=new) if one.name == old else one for one in settings.failure_modes)
    usage.clear_drafted_mode(connection, study_id, old)
    studies.save_settings(connection, study_id, replace(settings, failure_modes=tuple(modes)))
    note_machine_worded(connection, study_id, *noted)
