"""From the flags of `vbench themes`, as a command or a function got them, to plans and edits."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vbench.analysis.data import load_study
from vbench.analysis.data.themes import Themes
from vbench.analysis.name_lookup import resolve_filters, resolve_judge
from vbench.analysis.themes.sorted_failures import SortedFailures, theme_source
from vbench.analysis.view import View
from vbench.domain.arguments import as_list
from vbench.domain.errors import VbenchError, quoted
from vbench.domain.study import Filters
from vbench.domain.themes import ThemeSet
from vbench.formats.own_files.theme_file import read_theme_file
from vbench.pipeline.engine.control import Limits
from vbench.pipeline.engine.plan import Plan
from vbench.pipeline.run_flags import config_and_limits
from vbench.pipeline.themes.editing import Edits, edit_themes, no_themes
from vbench.pipeline.themes.finding import plan_finding
from vbench.pipeline.themes.proposing import plan_proposing
from vbench.pipeline.themes.sorting import plan_sorting
from vbench.store.database import Store
from vbench.text.decoding import read_bytes

_PAIRS = {
    "add": "NAME=DESCRIPTION",
    "rename": "THEME=NAME",
    "describe": "THEME=DESCRIPTION",
    "merge": "THEME=OTHER",
}


def _failures(
    store: Store, study: str, flags: Mapping[str, Any], usual: ThemeSet | None = None
) -> tuple[View, str]:
    """Choose whose failures to use. What the flags leave out is as in `usual`, if that is given."""
    data = load_study(store, study, flags.get("criterion"))
    if usual and not flags.get("criterion") and usual.criterion in data.study.settings.all_criteria:
        data = load_study(store, study, usual.criterion)
    judge = resolve_judge(data, flags.get("judge"), flags.get("prompt"))
    is_named = flags.get("judge") or flags.get("prompt")
    if usual and usual.judge in data.versions and not is_named:
        judge = usual.judge
    if not isinstance(seed := flags.get("seed", 0), int) or seed < 0:
        raise VbenchError(f"The seed cannot be {quoted(seed)}", "Give 0 or more.")
    view = View(data, resolve_filters(data, Filters.from_arguments(flags)), judge, seed)
    score = flags.get("score") or ("judge" if is_named else None)
    return view, theme_source(view, score if usual else view.source(score))


def _stored(store: Store, study: str) -> Themes:
    data = load_study(store, study)
    if data.themes is None:
        raise no_themes(data.study)
    return data.themes


def stored_failures(store: Store, study: str) -> SortedFailures:
    """Give the study's themes, with the failures of the judge and criterion that they came from."""
    stored = _stored(store, study)
    view, source = _failures(store, study, {}, stored.made)
    return SortedFailures(view, source, view.data.themes or stored)


def plan_find(store: Store, study: str, flags: Mapping[str, Any]) -> tuple[Plan, Limits]:
    view, source = _failures(store, study, flags)
    return plan_finding(view, source, may_replace=bool(flags.get("replace"))), Limits()


def plan_propose(store: Store, study: str, flags: Mapping[str, Any]) -> tuple[Plan, Limits]:
    config, limits = config_and_limits(flags.get("reader"), flags)
    view, source = _failures(store, study, flags)
    may_replace = bool(flags.get("replace"))
    return plan_proposing(view, source, config, flags["sample"], may_replace=may_replace), limits


def plan_sort(store: Store, study: str, flags: Mapping[str, Any]) -> tuple[Plan, Limits]:
    stored = _stored(store, study)
    usual = None if flags.get("reader") else stored.made.usual_reader
    if not (reader := usual.model if usual else flags.get("reader")):
        fix = "Name one with --reader, such as openai/gpt-5.4-mini."
        raise VbenchError("No model was named to sort the failures", fix)
    config, limits = config_and_limits(reader, flags)
    if usual:
        config = usual.updated(config)
    return plan_sorting(*_failures(store, study, flags, stored.made), config), limits


def _pairs(flag: str, given: Any) -> dict[str, str]:
    if isinstance(given, Mapping):
        return {str(name): str(value) for name, value in given.items()}
    pairs = [str(one).partition("=") for one in as_list(given)]
    if bare := [name for name, sign, _ in pairs if not sign and flag != "add"]:
        raise VbenchError(f"{quoted(bare[0])} is not {_PAIRS[flag]}", f"Give --{flag} both parts.")
    return {name: value for name, _, value in pairs}


def edit(store: Store, study: str, flags: Mapping[str, Any]) -> list[str]:
    pairs = {flag: _pairs(flag, flags.get(flag)) for flag in _PAIRS}
    edits = Edits(remove=[str(one) for one in as_list(flags.get("remove"))], **pairs)
    if (flags.get("file") is None) == (edits == Edits(remove=[])):
        fix = "Give either a file, or any of --add, --rename, --describe, --merge and --remove."
        raise VbenchError("It is not clear how to edit the themes", fix)
    if flags.get("file") is None:
        return edit_themes(store, study, edits)
    path = Path(flags["file"]).expanduser()
    return edit_themes(store, study, read_theme_file(read_bytes(path), str(path)))
