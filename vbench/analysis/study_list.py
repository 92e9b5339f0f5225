"""What a store holds, and what each of its studies declares."""

from functools import lru_cache

import pandas as pd

from vbench.domain.display import Display
from vbench.domain.errors import listing
from vbench.domain.study import StudyRecord, StudySettings
from vbench.store import studies
from vbench.store.database import Store
from vbench.store.results import frames


@lru_cache(256)
def _row(store: Store, study: StudyRecord) -> dict[str, str]:
    """Describe a study. It is counted once a revision, and without loading it."""
    with store.reading() as connection:
        sizes = frames.sizes(connection, study.id)
    preferences = sizes.pop("preferences", 0)
    settings = study.settings
    named = [one for one in settings.criteria if not one.is_overall]
    return {
        "Study": study.name,
        "Data": "simulated" if settings.simulated else "real",
        **{name.capitalize(): f"{size:,}" for name, size in sizes.items()},
        "Preferences": f"{preferences:,}" if preferences else "",
        "Scale": str(settings.scale),
        "Pass mark": f"{settings.pass_mark:g}",
        "Primary judge": settings.display.version(study.primary or "none"),
        "Other criteria": listing((f"{one.name} {one.scale}" for one in named), 3),
    }


def study_list(store: Store) -> pd.DataFrame:
    """Tabulate the studies, under headings for people."""
    with store.reading() as connection:
        found = studies.all_studies(connection)
    table = pd.DataFrame(_row(store, study) for study in found)
    return table.loc[:, table.ne("").any()]


def settings_in_words(study: StudyRecord) -> list[str]:
    """Describe a study's settings, but for its criteria, a line each."""
    settings = study.settings
    lines = [f"Primary judge: {study.primary or 'none'}. Pass mark: {settings.pass_mark:g}."]
    lines.append(f"Scale: {settings.scale}.")
    lines += [f"Task: {settings.task}"] if settings.task else []
    modes = ", ".join(mode.name for mode in settings.failure_modes)
    lines.append(f"Failure modes: {modes or 'none'}.")
    if fields := ", ".join(field.name for field in settings.slice_fields):
        lines.append(f"Slice fields: {fields}.")
    return lines


def criteria_table(settings: StudySettings) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Criterion": one.name,
            "Scale": str(one.scale),
            "Pass mark": f"{one.pass_mark:g}",
            "Description": one.description,
            "Anchors": "; ".join(f"{level}={text}" for level, text in one.anchors),
        }
        for one in settings.all_criteria.values()
    )


def display_table(display: Display) -> pd.DataFrame:
    styles = sorted(
        display.styles, key=lambda one: (one.field, display.place(one.field, one.value))
    )
    table = pd.DataFrame(
        {
            "Field": one.field,
            "Real name": one.value,
            "Display name": one.name or "",
            "Colour": one.colour or "",
            "Place": "" if one.place is None else str(one.place + 1),
        }
        for one in styles
    )
    return table.loc[:, table.ne("").any()]
