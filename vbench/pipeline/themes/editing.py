"""Editing a study's themes, and declaring one as a failure mode."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from vbench.domain.annotations import one_line
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.schema import LONGEST_NAME, schema_name
from vbench.domain.study import StudyRecord
from vbench.domain.themes import (
    LONGEST_DESCRIPTION,
    MOST_THEMES,
    NAMELESS,
    Theme,
    ThemeDraft,
    unused_name,
)
from vbench.formats.own_files.declarations import read_failure_modes
from vbench.pipeline.annotating import Outcome, TextCleaner
from vbench.pipeline.declaring import Changes, declare
from vbench.store import studies
from vbench.store.database import Connection, Store
from vbench.store.privacy import mode_names
from vbench.store.results import themes
from vbench.text.labels import counted

WHAT_A_MODE_DOES = (
    "Raters can choose it from now on, and so can a judge whose instructions you save from now "
    "on. No verdict, rating or saved instructions change, so the mode starts with no failures: "
    "those in the theme stay there. Its name and description go into the bundle."
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Edits:
    """Changes to the list. Each names a theme as it is now, by its name or its number."""

    add: Mapping[str, str] = field(default_factory=dict)  # names, with their descriptions
    rename: Mapping[str, str] = field(default_factory=dict)
    describe: Mapping[str, str] = field(default_factory=dict)
    merge: Mapping[str, str] = field(default_factory=dict)  # each into another
    remove: Sequence[str] = ()

    def drafts(self, listed: Sequence[Theme]) -> list[ThemeDraft]:
        def by_name(given: Mapping[str, str]) -> dict[str, str]:
            return {theme_named(listed, typed).name: value for typed, value in given.items()}

        names, descriptions = by_name(self.rename), by_name(self.describe)
        heirs = {name: theme_named(listed, to).name for name, to in by_name(self.merge).items()}
        gone = {theme_named(listed, typed).name for typed in self.remove} | heirs.keys()
        if clash := gone & {*heirs.values(), *names, *descriptions}:
            cause = f"The theme {quoted(min(clash))} cannot be removed and changed in the same edit"
            raise VbenchError(cause, "Make one change at a time.")
        kept = [
            ThemeDraft(
                names.get(one.name, one.name),
                descriptions.get(one.name),
                (one.name, *(name for name, heir in heirs.items() if heir == one.name)),
            )
            for one in listed
            if one.name not in gone
        ]
        return [*kept, *(ThemeDraft(*pair) for pair in self.add.items())]


def theme_named(listed: Sequence[Theme], typed: object) -> Theme:
    """Find a theme by its name, in any case, or by its number in the list."""
    known = {str(at): one for at, one in enumerate(listed, 1)}
    known |= {one.name.casefold(): one for one in listed}
    if (wanted := one_line(str(typed)).casefold()) not in known:
        names = listing((f"{at} {quoted(one.name)}" for at, one in enumerate(listed, 1)), 30)
        fix = f"Give a name or a number: {names}." if listed else "The study has none."
        raise VbenchError(f"There is no theme {quoted(typed)}", fix)
    return known[wanted]


def name_problem(name: str, others: Iterable[str]) -> str | None:
    if not schema_name(name):
        return "has no letter or digit"
    if len(name) > LONGEST_NAME:
        return f"is longer than {LONGEST_NAME} characters"
    if unused_name(name, ()) != name:
        return "is what reports call the failures with no theme"
    return "is used twice" if unused_name(name, others) != name else None


def no_themes(study: StudyRecord) -> VbenchError:
    fix = "Find some with `vbench themes find`, or have a model propose some."
    return VbenchError(f"The study {quoted(study.name)} has no themes", fix)


def _stored(connection: Connection, study: StudyRecord) -> list[Theme]:
    if themes.theme_set(connection, study.id) is None:
        raise no_themes(study)
    return themes.themes(connection, study.id)


def _edited(draft: ThemeDraft, old: Theme, others: list[str], clean: Callable[[str], str]) -> Theme:
    new = old
    if (name := one_line(draft.name)) != old.name:
        new = replace(new, name=clean(name), has_derived_name=False)
    if problem := name_problem(new.name, others):
        fix = "Choose another. To make one theme of two, merge them."
        raise VbenchError(f"The theme's name {quoted(new.name)} {problem}", fix)
    if draft.description is not None and (text := one_line(draft.description)) != old.description:
        if len(text) > LONGEST_DESCRIPTION:
            cause = (
                f"The description of {quoted(new.name)} is over {LONGEST_DESCRIPTION} characters"
            )
            raise VbenchError(cause, "Shorten it.")
        new = replace(new, description=clean(text), has_derived_description=False)
    return new


def edit_themes(store: Store, study_name: str, edits: Edits | Sequence[ThemeDraft]) -> list[str]:
    """Store the changes, all or none, and return what to tell the user.

    Drafts are the whole new list: one with no `was` is the theme of its name, if there is one.
    """
    with store.writing() as connection:
        study = studies.get_study(connection, study_name)
        listed, clean = _stored(connection, study), TextCleaner(store, connection, study)
        drafts = edits.drafts(listed) if isinstance(edits, Edits) else _with_origins(edits, listed)
        if len(drafts) > MOST_THEMES:
            raise VbenchError(f"A study can have at most {MOST_THEMES} themes", "Merge some.")
        heirs: dict[Theme, int] = {}
        new: list[Theme] = []
        renamed: dict[str, str] = {}
        for place, draft in enumerate(drafts):
            was = list(dict.fromkeys(theme_named(listed, typed) for typed in draft.was))
            if split := [one.name for one in was if one in heirs]:
                cause = f"The theme {quoted(split[0])} cannot become two themes"
                raise VbenchError(cause, "Keep it as one, add the other, and sort with a model.")
            one = _edited(draft, was[0] if was else Theme(""), [x.name for x in new], clean)
            heirs |= dict.fromkeys(was, themes.save_theme(connection, study.id, one, place))
            new.append(one)
            renamed |= {old.name: one.name for old in was}
        for old in listed:
            if old.id and heirs.get(old) != old.id:
                themes.remove_theme(connection, old.id, heirs.get(old))
        # Another theme may take a removed one's name, so its pins cannot be left.
        gone = {one.name: None for one in listed if one not in heirs}
        notes = _removed(themes.rename_in_filters(connection, study.id, renamed | gone))
        if new != listed:
            made, before = (
                themes.theme_set(connection, study.id),
                {x.id: x.description for x in listed},
            )
            assert made
            can_move = any(before.get(one.id) != one.description for one in new)
            is_nameless = made.is_erased and any(one.name.startswith(NAMELESS) for one in new)
            changed = {"edition": made.edition + can_move, "is_erased": is_nameless}
            themes.note_change(connection, study.id, is_edited=True, **changed)
    return notes + Outcome(0, clean.has_removed).warnings


def _removed(deleted: Mapping[str, int]) -> list[str]:
    what = " and ".join(counted(count, noun) for noun, count in deleted.items())
    return [f"Removed {what} that filtered by a removed theme."] if what else []


def _with_origins(drafts: Sequence[ThemeDraft], listed: Sequence[Theme]) -> list[ThemeDraft]:
    claimed = {theme_named(listed, typed) for one in drafts for typed in one.was}
    free = {one.name.casefold() for one in listed if one not in claimed}
    return [
        replace(one, was=(one.name, *one.was)) if one_line(one.name).casefold() in free else one
        for one in drafts
    ]


def clear_themes(store: Store, study_name: str) -> None:
    with store.writing() as connection:
        study = studies.get_study(connection, study_name)
        _stored(connection, study)
        themes.clear(connection, study.id)


def declare_theme(store: Store, study_name: str, typed: str, name: str | None = None) -> list[str]:
    """Add a failure mode with a theme's description, and with its name unless given another."""
    with store.writing() as connection:
        study = studies.get_study(connection, study_name)
        theme = theme_named(_stored(connection, study), typed)
        [mode] = read_failure_modes({name or theme.name: theme.description})
        if mode.name in study.settings.mode_names:
            cause = f"The study already has the failure mode {quoted(mode.name)}"
            raise VbenchError(cause, "Give the new one another name (--name).")
        notes = declare(connection, study.id, Changes(failure_modes=[mode]))
        has_its_name = theme.has_derived_name and mode.name == schema_name(theme.name)
        if has_its_name or theme.has_derived_description:
            mode_names.note_machine_worded(connection, study.id, mode.name)
    return [f"Added the failure mode {quoted(mode.name)}. {WHAT_A_MODE_DOES}", *notes]
