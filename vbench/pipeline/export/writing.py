"""Writing a write-up's figures, tables and report."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from vbench.analysis.data import StudyData
from vbench.analysis.data.judge_prompts import known_prompts
from vbench.analysis.data.preferences import preferences_of
from vbench.analysis.view import View
from vbench.charts import images
from vbench.charts.paper import PrintFigure, for_paper
from vbench.domain.errors import listing
from vbench.domain.study import Filters, JudgePrompt
from vbench.domain.writeup import Width
from vbench.formats.writers import latex
from vbench.formats.writers.examples import ENDINGS
from vbench.formats.writers.html_report import html_report, methods_markdown
from vbench.formats.writers.report_text import as_csv, as_latex, as_markdown
from vbench.pipeline.export.defaults import usual_reports
from vbench.pipeline.publishing.examples import every_table
from vbench.reports.methods import methods
from vbench.reports.registry import REPORTS, command
from vbench.reports.rendering import RenderedItem
from vbench.text.labels import in_words, name_parts, readable


def put(folder: Path, name: str, content: str | bytes) -> None:
    """Write a file. A CSV gets a byte-order mark, or Excel would garble Indic text."""
    if isinstance(content, str):
        content = content.encode("utf-8-sig" if name.endswith(".csv") else "utf-8")
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)


def _paths(items: Sequence[RenderedItem]) -> list[str]:
    """Name the items for what they show, so that a paper's links outlive a change of order."""
    paths, seen = [], Counter[str]()
    for rendered in items:
        report, chart = rendered.report, rendered.item.chart
        filters = [str(v) for values in rendered.filters.active().values() for v in values]
        words = [chart or report.name, *name_parts(report), *filters]
        stem = re.sub(r"[^a-z0-9]+", "-", "-".join(words).lower())[:60].strip("-")
        path = f"{'figures' if chart else 'tables'}/{stem}"
        seen[path] += 1
        paths.append(path if seen[path] == 1 else f"{path}--{seen[path]}")
    return paths


def _known_prompts(data: StudyData) -> dict[str, JudgePrompt]:
    used = {*data.versions, *preferences_of(data).versions}
    return {str(v): one for v, one in known_prompts(data).items() if v in used}


def _summary(items: Sequence[RenderedItem]) -> list[str]:
    """Findings of the whole study, from the items that show them."""
    sentences = {
        (rendered.report.name, rendered.report.named_criterion): spec.finding(rendered.report)
        for rendered in items
        if (spec := REPORTS[rendered.report.name]).in_summary
        and rendered.item.chart
        and not (rendered.report.by or rendered.filters.active())
    }
    return [f"{in_words(name)}: {text}" if name else text for (_, name), text in sentences.items()]


class WriteupWriter:
    def __init__(self, data: StudyData, items: Sequence[RenderedItem], folder: Path) -> None:
        self._data, self._folder = data, folder
        self._items = dict(zip(_paths(items), items, strict=True))
        self._printed: dict[str, PrintFigure] = {}
        self._svgs: dict[str, bytes] = {}
        self._examples: list[str] = []  # the paths of those that go in the proof
        self.notes: list[str] = []

    def items(self, width: Width | None) -> None:
        for path, rendered in self._items.items():
            report, stem = rendered.report, path.partition("/")[2]
            signature = str(report.signature)
            put(self._folder, f"{path}.csv", as_csv(report))
            if rendered.item.chart is None:
                put(self._folder, f"{path}.md", as_markdown(report, rendered.caption))
                put(self._folder, f"{path}.tex", as_latex(report, rendered.caption, f"tab:{stem}"))
                continue
            wanted, figure = width or rendered.item.width, rendered.drawn(on_paper=True)
            printed = for_paper(figure, report, wanted, rendered.chart.cell_note)
            self._printed[path], caption = printed, f"{rendered.caption} {printed.note}".strip()
            if wanted not in (None, printed.width):
                self.notes.append(f"{path} would not be legible in one column, so it has two.")
            if printed.is_too_tall:
                self.notes.append(f"{path} is taller than a page. Pin fewer models or slices.")
            wide = printed.width == "two"
            tex = latex.figure(f"{path}.pdf", caption, signature, f"fig:{stem}", wide=wide)
            put(self._folder, f"{path}.tex", tex)
            again = command(self._data.study.name, report)
            put(self._folder, f"{path}.caption.txt", f"{caption}\n\n{signature}\n{again}\n")

    def examples(self) -> int:
        """Write the starred cases, and each tag's, and return the number of those tables."""
        tables = {f"examples/{one.label}": one for one in every_table(self._data, self.notes)}
        for path, table in tables.items():
            for format, ending in ENDINGS.items():
                put(self._folder, f"{path}.{ending}", table.written(format))
        self._examples = [path for path in tables if path == "examples/starred"]
        return len(tables)

    def images(self) -> None:
        if not self._printed:
            return
        signed = [(one, str(self._items[at].report.signature)) for at, one in self._printed.items()]
        try:
            drawn = images.render(signed)
        except images.NoBrowser as error:
            self.notes.append(f"{error.cause}, so there is no SVG, PDF or PNG. {error.fix}")
            return
        for path, files in zip(self._printed, drawn, strict=True):
            self._svgs[path] = files["svg"]
            for ending, content in files.items():
                put(self._folder, f"{path}.{ending}", content)
        if lacking := images.scripts_without_a_font(b"".join(self._svgs.values()).decode()):
            self.notes.append(
                f"No font here has {listing(lacking)} letters, so they are drawn as boxes. "
                "Install the Noto fonts (`apt install fonts-noto-core`), and export again."
            )

    def documents(self) -> None:
        data, items = self._data, list(self._items.values())
        warnings = [line for rendered in items for line in rendered.report.all_warnings]
        view = View(data, Filters(), data.default_judge)
        usual = usual_reports(view)  # the standing sections are written for these
        others = [rendered.report for rendered in items if rendered.report.name not in usual]
        sections = methods(view, _known_prompts(data), warnings, others)
        numbers = Counter[str]()
        shown = [self._shown(path, numbers) for path in self._items]
        simulated = data.study.settings.simulated
        page = html_report(data.study.name, _summary(items), shown, sections, simulated=simulated)
        put(self._folder, "report.html", page)
        put(self._folder, "methods.md", methods_markdown(sections))
        inputs = [path for path in self._items if path in self._svgs or path not in self._printed]
        put(self._folder, "proof.tex", latex.document(data.study.name, inputs + self._examples))

    def _shown(self, path: str, numbers: Counter[str]) -> dict[str, object]:
        rendered, printed, svg = self._items[path], self._printed.get(path), self._svgs.get(path)
        kind = "Figure" if printed else "Table"
        numbers[kind] += 1
        again = command(self._data.study.name, rendered.report)
        shown = {"number": f"{kind} {numbers[kind]}", "rendered": rendered, "command": again}
        if not printed:
            return shown | {"notes": rendered.notes, "cells": readable(rendered.report)}
        shown["notes"] = f"{rendered.notes} {printed.note}"
        if svg:
            return shown | {"svg": svg, "width": printed.width}
        plot = printed.figure.to_html(
            full_html=False,
            include_plotlyjs=False,
            div_id=path.replace("/", "-"),
            config={"displaylogo": False, "responsive": False},
        )
        return shown | {"plot": plot}
