"""An export, from choosing its items to moving it into place."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mode

from vbench.analysis.data import StudyData, load_study
from vbench.analysis.view import View
from vbench.domain.errors import VbenchError, listing
from vbench.domain.presets import PresetName, Width, preset_named
from vbench.domain.slices import slice_values
from vbench.domain.study import Filters
from vbench.domain.vocabulary import PARTICULARS
from vbench.domain.writeup import Item
from vbench.formats.own_files import writeup_file
from vbench.pipeline.export.defaults import default_items
from vbench.pipeline.export.destination import files_in, staging
from vbench.pipeline.export.writing import WriteupWriter, put
from vbench.pipeline.kaggle import kaggle_task
from vbench.pipeline.publishing.bundling import write_bundle
from vbench.reports.coverage import COVERAGE, FEW_PARTICIPANTS
from vbench.reports.rendering import RenderedItem, render
from vbench.store import pins
from vbench.store.database import Store
from vbench.store.privacy import export_folders
from vbench.text.labels import counted


@dataclass(frozen=True, slots=True, kw_only=True)
class ExportOptions:
    items: Sequence[Item] | None = None  # by default the pinned ones or, with none, a usual set
    criterion: str | None = None  # of the usual set and the methods; a pin keeps its own
    # These three overrule the items' own.
    width: Width | None = None
    preset: PresetName | None = None
    stamp: bool = True
    bundle: bool = True
    on_step: Callable[[str], object] = lambda _: None


@dataclass(frozen=True, slots=True)
class ExportSummary:
    figures: int
    tables: int
    notes: list[str]

    def __str__(self) -> str:
        return f"{counted(self.figures, 'figure')} and {counted(self.tables, 'table')}"


def _chosen(data: StudyData, given: Sequence[Item] | None, notes: list[str]) -> list[RenderedItem]:
    recipes = pins.pinned(data.store, data.study.id) if given is None else given
    if not recipes:
        return list(default_items(data))
    items, failures = [], []
    for number, item in enumerate(recipes, 1):
        try:
            items.append(render(data, item))
        except VbenchError as error:
            failures.append(f"Item {number} ({item.chart or item.report}) cannot be made. {error}")
    if not items:
        raise VbenchError(failures[0].rstrip("."), "Nothing was exported.")
    notes += failures
    since = "were pinned" if given is None else "were exported"
    if changed := [rendered.title for rendered in items if rendered.has_changed]:
        notes.append(f"The data behind these has changed since they {since}: {listing(changed)}.")
    elif given is not None and all(rendered.item.signature for rendered in items):
        notes.append(f"The signatures match: these are the numbers that {since}.")
    return items


def _overruled(rendered: RenderedItem, options: ExportOptions) -> RenderedItem:
    item = rendered.item
    edits = {
        "width": options.width or item.width,
        "preset": options.preset or item.preset,
        "stamp": options.stamp and item.stamp,
    }
    return replace(rendered, item=item.model_copy(update=edits))


def _shows_few_people(data: StudyData, rendered: RenderedItem) -> bool:
    """Whether it is split by, or filtered to, a value that only a few participants have."""
    report = rendered.report
    shown = {name: set(values) for name, values in rendered.filters.active().items()}
    for one in report.table["slice"].unique() if report.by else ():
        for name, value in slice_values(report.by, one).items():
            shown.setdefault(name, set()).add(value)
    everyone = View(data, Filters(), None)
    for name in shown.keys() & {*PARTICULARS, *data.own_fields}:
        people = COVERAGE.run(everyone, name).table.set_index("slice")["participants"]
        if people.reindex(list(shown[name])).between(1, FEW_PARTICIPANTS - 1).any():
            return True
    return False


def export_study(store: Store, name: str, out: Path, options: ExportOptions) -> ExportSummary:
    notes: list[str] = []
    preset_named(options.preset)  # which refuses an unknown one before any work is done
    data = load_study(store, name, options.criterion)
    export_folders.note(store, data.study.name, out.expanduser())
    with staging(out.expanduser()) as folder:
        options.on_step("Computing the reports")
        items = [_overruled(one, options) for one in _chosen(data, options.items, notes)]
        writer = WriteupWriter(data, items, folder)
        writer.items()
        examples = writer.examples()
        figures = sum(rendered.item.chart is not None for rendered in items)
        options.on_step("Drawing the figures")
        writer.images()
        writer.documents(preset_named(mode([one.item.preset for one in items] or [options.preset])))
        notes += writer.notes
        if revealing := [rendered.title for rendered in items if _shows_few_people(data, rendered)]:
            notes.append(
                f"These show a group of under {FEW_PARTICIPANTS} participants, which the bundle "
                f"blanks. Think before you publish them: {listing(revealing)}."
            )
        if options.bundle:
            options.on_step("Writing the data set")
            notes += write_bundle(store, name, folder / "bundle")
            if task := kaggle_task(store, data.study, notes):
                put(folder, "kaggle/task.py", task)
            now = load_study(store, name)
            if (now.study, now.annotations.revision) != (data.study, data.annotations.revision):
                notes.append(
                    "The study changed during the export, so the bundle is newer than the "
                    "figures. Export again when no run or rating is going on."
                )
        signed = [
            rendered.item.model_copy(update={"signature": str(rendered.report.signature)})
            for rendered in items
        ]
        writeup = writeup_file.Writeup(study=data.study.name, items=signed, files=files_in(folder))
        put(folder, writeup_file.NAME, writeup.as_json())
    return ExportSummary(figures, len(items) - figures + examples, list(dict.fromkeys(notes)))
