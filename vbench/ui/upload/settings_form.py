"""The form for what a study declares: its task, criteria, failure modes and primary judge."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from vbench.analysis.data import StudyData
from vbench.domain.errors import VbenchError, quoted
from vbench.domain.keys import content_key
from vbench.domain.schema import Criterion, schema_name
from vbench.formats.own_files.declarations import read_anchors, read_criteria, read_failure_modes
from vbench.pipeline.declaring import Changes
from vbench.pipeline.settings import change_study, judges_with_verdicts
from vbench.text.labels import in_words
from vbench.ui.widgets.safe_text import announce, caption, errors_shown, escaped, flash

_SAVE, _SAVES = "save_settings", "settings_saves"


class _Inputs:
    """Draws inputs that keep what was typed until it is saved, and report only what was edited.

    An input is drawn afresh if its stored value changes, though never in the run that saves it.
    """

    def __init__(self, study_id: int) -> None:
        self._prefix = f"settings_{study_id}_{st.session_state.get(_SAVES, 0)}"
        self.shown: dict[str, Any] = st.session_state.setdefault(f"{self._prefix}_shown", {})

    def key(self, name: str, stored: Any = None) -> str:
        if not st.session_state.get(_SAVE) or name not in self.shown:
            self.shown[name] = stored
        return f"{self._prefix}_{content_key(name, str(self.shown[name]))[:16]}"

    def edited(
        self, widget: Callable[..., Any], label: str, name: str, stored: Any, **look: Any
    ) -> Any:
        """Draw an input, and return its value, or None if nobody has changed it."""
        key = self.key(name, stored)
        value = widget(label, value=self.shown[name], key=key, **look)
        return None if value == self.shown[name] else value


def settings_form(data: StudyData) -> None:
    study, settings, inputs = data.study, data.study.settings, _Inputs(data.study.id)
    with st.form(f"settings_{study.id}", border=False, enter_to_submit=False):
        judges, key = judges_with_verdicts(data), inputs.key("primary", study.primary)
        primary = st.selectbox(
            "Primary judge",
            judges,
            format_func=data.display.version,
            index=judges.index(study.primary) if study.primary in judges else None,
            placeholder="Choose one" if judges else "No verdicts yet",
            help="Pages and reports use it unless you choose another.",
            key=key,
            width=480,
        )
        task = inputs.edited(
            st.text_area,
            "Task",
            "task",
            settings.task or "",
            placeholder="What every prompt asks for. Judges and raters are told this.",
            height=68,
        )
        st.subheader("Criteria", anchor=False)
        caption("A higher score is the better one. A scale is fixed once it has scores.")
        entries = [_criterion(inputs, one) for one in settings.all_criteria.values()]
        new = _new_criterion(inputs)
        st.subheader("Failure modes", anchor=False)
        modes = inputs.edited(
            st.text_area,
            "One a line, as name=description. Delete a line to remove that mode.",
            "modes",
            _lines((mode.name, mode.description) for mode in settings.failure_modes),
            height="content",
        )
        removed_fields = []
        if fields := [field.name for field in settings.slice_fields]:
            removed_fields = st.multiselect(
                "Slice fields to remove",
                fields,
                placeholder="None",
                help="A field can be removed only if no prompt or generation has a value for it.",
                key=inputs.key("fields"),
                width=480,
            )
        if not st.form_submit_button("Save settings", key=_SAVE, type="primary"):
            return
    with errors_shown():
        if schema_name(new.get("name", "")) in settings.all_criteria:
            cause = f"The study has the criterion {quoted(new['name'])} already"
            raise VbenchError(cause, "Change it above, or give the new one another name.")
        changes = _criterion_changes([*entries, new] if new else entries, inputs)
        if modes is not None:
            before = read_failure_modes(_split(inputs.shown["modes"]))
            after = read_failure_modes(_split(modes))
            gone = {mode.name for mode in before} - {mode.name for mode in after}
            changed = [mode for mode in after if mode not in before]
            changes = replace(changes, failure_modes=changed, removed_modes=sorted(gone))
        changes = replace(changes, task=task, removed_fields=removed_fields)
        chosen = None if primary == inputs.shown["primary"] else primary
        notes = change_study(data.store, study.name, changes, chosen)
        st.session_state[_SAVES] = st.session_state.get(_SAVES, 0) + 1
        if notes:
            announce("info", "\n".join(["Saved the settings.", *notes]))
        flash("Saved the settings.")


def _lines(pairs: Any) -> str:
    return "\n".join(f"{name}={' '.join(text.split())}" for name, text in pairs)


def _split(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]


def _criterion(inputs: _Inputs, one: Criterion) -> dict[str, Any]:
    with st.container(border=True):
        st.html(f"<strong><bdi>{escaped(in_words(one.name))}</bdi></strong>")
        anchors = _lines(one.anchors)
        entry = _details(inputs, one.name, str(one.scale), one.pass_mark, one.description, anchors)
        if not one.is_overall:
            entry["is_removed"] = st.checkbox("Remove it", key=inputs.key(f"{one.name} removed"))
    return entry | {"name": one.name}


def _new_criterion(inputs: _Inputs) -> dict[str, Any]:
    """Return what was typed of a new criterion, which is nothing if all is blank."""
    with st.container(border=True):
        name = st.text_input(
            "Name of a new criterion", placeholder="Such as Tone", key=inputs.key("new"), width=320
        )
        entry = _details(inputs, "", "", None, "", "")
    return entry | {"name": name} if name.strip() or entry else {}


def _details(
    inputs: _Inputs, name: str, scale: str, mark: float | None, description: str, anchors: str
) -> dict[str, Any]:
    """Draw a criterion's settings, and return those that were edited."""
    first, second, third, fourth = st.columns([2, 3, 6, 6])
    edited = {
        "scale": inputs.edited(
            first.text_input, "Scale", f"{name} scale", scale, placeholder="1-5"
        ),
        "pass_mark": inputs.edited(
            second.number_input,
            "Pass mark",
            f"{name} pass mark",
            None if mark is None else float(mark),
            step=0.5,
            format="%g",
            help="The lowest score that passes. With a new scale it moves to three quarters of the "
            "way up, unless you change it too.",
        ),
        "description": inputs.edited(
            third.text_area, "Description", f"{name} description", description, height="content"
        ),
        "anchors": inputs.edited(
            fourth.text_area,
            "Anchors, one a line",
            f"{name} anchors",
            anchors,
            placeholder="1=What the lowest level means",
            height="content",
        ),
    }
    return {setting: value for setting, value in edited.items() if value is not None}


def _criterion_changes(entries: list[dict[str, Any]], inputs: _Inputs) -> Changes:
    kept, removed = [], []
    for entry in entries:
        if entry.pop("is_removed", False):
            removed.append(entry["name"])
            continue
        if "anchors" in entry:  # a level whose line is gone gets an empty text, which removes it
            before = read_anchors(_split(inputs.shown.get(f"{entry['name']} anchors", "")))
            entry["anchors"] = dict.fromkeys(before, "") | read_anchors(_split(entry["anchors"]))
        kept.append(entry)
    return Changes(criteria=read_criteria(kept), removed_criteria=removed)
