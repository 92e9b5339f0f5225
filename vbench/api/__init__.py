"""The public Python API, which `vbench/__init__.py` exports."""

import os

from vbench.api.outcomes import ImportResult, RunResult, SampleResult, tell, warn
from vbench.api.study import Study
from vbench.formats.own_files.declarations import Declarations
from vbench.pipeline import settings
from vbench.store import studies
from vbench.store.database import Store
from vbench.text.locales import locale_warning

__all__ = [
    "ImportResult",
    "RunResult",
    "SampleResult",
    "Study",
    "create_study",
    "list_studies",
    "open_study",
]

Location = str | os.PathLike[str] | None


def create_study(
    name: str,
    db: Location = None,
    *,
    locale: str | None = None,
    scale: str | None = None,
    pass_mark: float | None = None,
    task: str | None = None,
    criteria: Declarations | None = None,
    failure_modes: Declarations | None = None,
    exist_ok: bool = False,
) -> Study:
    """Make an empty study, and return it.

    Args:
        name: What the study is called.
        db: A SQLite path or a database URL. The default is `VBENCH_DB`, as for the command.
        locale: `in` (the default), `pk`, or one of your own.
        scale: The scale of the overall score, such as "0-10". The default is "1-5".
        pass_mark: The lowest score that counts as correct. The default is three quarters of the
            way up the scale.
        task: What every prompt asks for, as judges and raters are told.
        criteria: Names, or a mapping from each name to its scale, its description, or a mapping
            with `scale`, `pass_mark`, `description` and `anchors`.
        failure_modes: Names, or a mapping from names to descriptions. They replace the usual five.
        exist_ok: If the study exists, open it as it is, so that a notebook can be run again.
    """
    if not (exist_ok and name.strip() in list_studies(db)):
        notes = settings.create_study(
            Store(db),
            name,
            locale=locale,
            scale=scale,
            pass_mark=pass_mark,
            task=task,
            criteria=criteria,
            failure_modes=failure_modes,
        )
        tell(*notes)
    return open_study(name, db)


def open_study(name: str, db: Location = None) -> Study:
    """Open a stored study.

    Args:
        name: What the study is called.
        db: A SQLite path or a database URL. The default is `VBENCH_DB`, as for the command.
    """
    store = Store(db)
    with store.reading() as connection:
        study = studies.get_study(connection, name)
    if warning := locale_warning(study.settings.locale):
        warn(warning)
    return Study(store, study.name)


def list_studies(db: Location = None) -> list[str]:
    """List the names of the stored studies, oldest first.

    Args:
        db: A SQLite path or a database URL. The default is `VBENCH_DB`, as for the command.
    """
    with Store(db).reading() as connection:
        return [study.name for study in studies.all_studies(connection)]
