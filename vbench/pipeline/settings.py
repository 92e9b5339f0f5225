"""Making, changing, renaming and deleting a study. The commands, pages and API all call these."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from vbench.analysis.data import StudyData, load_study, on_criterion
from vbench.analysis.name_lookup import resolve_judge
from vbench.domain.arguments import as_list
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.schema import OVERALL, Scale
from vbench.domain.study import JudgeVersion, StudyRecord, StudySettings
from vbench.formats.own_files.declarations import (
    Anchors,
    Declarations,
    read_criteria,
    read_failure_modes,
)
from vbench.pipeline.declaring import Changes, declare, would_invalidate
from vbench.pipeline.styling import Pairs, restyle
from vbench.store import studies
from vbench.store.database import Connection, Store
from vbench.store.engine import liveness
from vbench.store.privacy import erasing, export_folders, people
from vbench.store.results import frames, judge_prompts
from vbench.text.labels import counted
from vbench.text.locales import load_locale

Names = str | Iterable[str]
OUT_OF_REACH = "vbench cannot reach your source files, or what a provider has been sent."


def create_study(
    store: Store,
    name: str,
    *,
    locale: str | None = None,
    scale: str | Scale | None = None,
    pass_mark: float | None = None,
    task: str | None = None,
    criteria: Declarations | None = None,
    failure_modes: Declarations | None = None,
) -> list[str]:
    """Make an empty study, and return what to tell the user.

    `scale` and `pass_mark` are the overall score's. `failure_modes` replace the usual ones.
    """
    changes = Changes(
        task=task,
        criteria=[
            *read_criteria({OVERALL: {"scale": scale, "pass_mark": pass_mark}}),
            *read_criteria(criteria or ()),
        ],
        failure_modes=read_failure_modes(failure_modes or ()),
        replaces_usual_modes=failure_modes is not None,
    )
    settings = StudySettings(locale=load_locale(locale).code) if locale else StudySettings()
    with store.writing() as connection:
        _require_free(connection, name)
        return declare(connection, studies.create_study(connection, name, settings).id, changes)


def set_study(
    store: Store,
    name: str,
    *,
    judge: str | None = None,
    prompt: str | None = None,
    task: str | None = None,
    criterion: Declarations | None = None,
    scale: str | Scale | None = None,
    pass_mark: float | None = None,
    anchor: Anchors | None = None,
    failure_mode: Declarations | None = None,
    remove_criterion: Names | None = None,
    remove_failure_mode: Names | None = None,
    remove_slice: Names | None = None,
    label: Pairs | None = None,
    colour: Pairs | None = None,
    order: Names | None = None,
) -> list[str]:
    """Do what `vbench set` does, whose flags are the keywords, and return what to tell the user.

    `scale`, `pass_mark` and `anchor` apply to each `criterion`, or else to the overall score.
    """
    [shared] = read_criteria({OVERALL: {"scale": scale, "pass_mark": pass_mark, "anchors": anchor}})
    criteria = [
        one.model_copy(
            update={
                "scale": one.scale or shared.scale,
                "pass_mark": shared.pass_mark if one.pass_mark is None else one.pass_mark,
                "anchors": shared.anchors | one.anchors,
            }
        )
        for one in read_criteria(criterion or ())
    ]
    changes = Changes(
        task=task,
        criteria=criteria or [shared],
        failure_modes=read_failure_modes(failure_mode or ()),
        removed_criteria=as_list(remove_criterion),
        removed_modes=as_list(remove_failure_mode),
        removed_fields=as_list(remove_slice),
    )
    primary = resolve_judge(load_study(store, name), judge, prompt) if judge or prompt else None
    styles = {"label": label, "colour": colour, "order": order}
    return change_study(store, name, changes, primary, styles if any(styles.values()) else None)


def change_study(
    store: Store,
    name: str,
    changes: Changes,
    primary: JudgeVersion | None = None,
    styles: Mapping[str, Any] | None = None,
) -> list[str]:
    """Store the changes, the primary judge and the `styles` that `restyle` takes, all or none.

    It returns what to tell the user.
    """
    if primary is not None and primary not in judges_with_verdicts(load_study(store, name)):
        raise VbenchError(f"{primary} has no verdict yet", "Judge with it first.")
    data = load_study(store, name) if styles else None
    with store.writing() as connection:
        study = studies.get_study(connection, name)
        notes = apply_changes(store, connection, study.id, changes)
        if primary is not None and primary != study.primary:
            studies.set_primary(connection, study.id, primary)
        if data and styles:
            restyle(connection, data, **styles)
    return notes


def apply_changes(
    store: Store, connection: Connection, study_id: int, changes: Changes
) -> list[str]:
    """Store the changes in this transaction, unless a run's next verdicts might not fit them."""
    before = studies.study_with_id(connection, study_id)
    notes = declare(connection, study_id, changes)
    if would_invalidate(before.settings, studies.study_with_id(connection, study_id).settings):
        _require_no_run(store, before)
    return notes


def judges_with_verdicts(data: StudyData) -> list[JudgeVersion]:
    """List the judge versions that have scored any of the study's criteria."""
    study = data.study
    each = (load_study(data.store, study.name, name) for name in study.settings.all_criteria)
    return list(dict.fromkeys(version for one in each for version in one.versions))


def add_panel(data: StudyData, members: Sequence[JudgeVersion]) -> JudgeVersion:
    """Add a judge whose score is the mean of theirs."""
    members = sorted(set(members))
    each = (on_criterion(data, name) for name in data.study.settings.all_criteria)
    if len(members) < 2 or not any(
        set(members) <= {*one.versions} - {*data.panels} for one in each
    ):
        judges = (str(one) for one in judges_with_verdicts(data) if one not in data.panels)
        raise VbenchError(
            "A mean needs two or more of the study's judge versions, with a criterion in common",
            f"Choose among: {listing(judges)}.",
        )
    panel = JudgeVersion("mean", "+".join(f"{one.judge}:{one.prompt}" for one in members))
    with data.store.writing() as connection:
        ids = [data.version_ids[member] for member in members]
        studies.add_panel(connection, data.study.id, panel, ids)
    return panel


def _require_free(connection: Connection, name: str) -> None:
    if studies.find_study(connection, studies.checked_name(name)):
        cause = f"There is a study named {quoted(name)} already"
        raise VbenchError(cause, "Choose another name, or delete that study first.")


def _require_no_run(store: Store, study: StudyRecord) -> None:
    if liveness.has_run(store, study.id):
        cause = f"The study {quoted(study.name)} has a run going"
        raise VbenchError(cause, "Wait for it to end, or cancel it, and then try again.")


def rename_study(store: Store, name: str, new_name: str) -> str:
    """Give a study another name, and return that name as it is stored."""
    new_name = studies.checked_name(new_name)
    with store.writing() as connection:
        study = studies.get_study(connection, name)
        if new_name == study.name:
            return new_name
        _require_free(connection, new_name)
        _require_no_run(store, study)
        studies.rename_study(connection, study.id, new_name)
    export_folders.hand_over(store, study.name, new_name)
    return new_name


def contents(connection: Connection, study: StudyRecord) -> str:
    """Say what a study holds."""
    sizes = frames.sizes(connection, study.id)
    counts = [counted(size, noun.removesuffix("s")) for noun, size in sizes.items()]
    if notes := people.voice_notes(connection, study.id):
        counts.append(counted(len(notes), "voice note"))
    return listing(counts)


def deletion_warning(store: Store, name: str) -> str | None:
    """Say what deleting a study would erase, if there is such a study."""
    with store.reading() as connection:
        if (study := studies.find_study(connection, name)) is None:
            return None
        return (
            f"This erases the study {quoted(study.name)} for good, with its "
            f"{contents(connection, study)}. Its cached model calls go too."
        )


def delete_study(store: Store, name: str) -> str:
    """Erase a study for good, and say what went and what could not be reached."""
    with store.reading() as connection:
        is_gone = studies.find_study(connection, name) is None
    if is_gone and store.is_unpurged and not store.read_only:  # a reader held up the last attempt
        store.purge()
        gone = f"There is no study named {quoted(name)}, and erased text has now left the store."
        return " ".join([gone, *_exports_left(store, name.strip())])
    with store.erasing() as connection:
        study = studies.get_study(connection, name)
        _require_no_run(store, study)
        done = [f"Deleted the study {quoted(study.name)}: erased {contents(connection, study)}."]
        used = {row.prompt_hash for row in studies.judge_versions(connection, study.id)}
        prompts = judge_prompts.stored_prompts(connection)
        if shared := [one.name for one in prompts.values() if one.hash in used]:
            done.append(f"Its judge prompts stay, since all studies share them: {listing(shared)}.")
        if kept := erasing.erase_study(connection, study.id):
            done.append(f"Other studies keep the {counted(kept, 'call')} that answered them too.")
    return " ".join([*done, *_exports_left(store, study.name), OUT_OF_REACH])


def _exports_left(store: Store, name: str) -> list[str]:
    sentences = export_folders.files_left(store, name, "delete them")
    export_folders.hand_over(store, name, None)
    return sentences
