"""Writing a write-up's figures, tables and report."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from vbench.analysis.data import StudyData
from vbench.analysis.data.judge_prompts import known_prompts
from vbench.analysis.data.preferences import preferences_of
from vbench.analysis.view import View
from vbench.charts import images
from vbench.domain.errors import listing
from vbench.domain.presets import Preset, preset_named
from vbench.domain.study import Filters, JudgePrompt
from vbench.formats.writers import latex
from vbench.formats.writers.examples import ENDINGS
from vbench.formats.writers.html_report import html_report, methods_markdown
from vbench.formats.writers.html_table import html_table
from vbench.formats.writers.report_text import as_csv, as_markdown
from vbench.formats.writers.table_layout import laid_out
from vbench.pipeline.export.defaults import usual_reports
from vbench.pipeline.export.printing import TOO_WIDE, Printout, printout
from vbench.pipeline.publishing.examples import every_table
from vbench.reports.methods import item_method, methods
from vbench.reports.registry import REPORTS, command
from vbench.reports.rendering import RenderedItem
from vbench.text.labels import in_words, readable


def put(folder: Path, name: str, content: str | bytes) -> None:
    """Write a file. A CSV gets a byte-order mark, or Excel would garble Indic text."""
    if isinstance(content, str):
        content = content.encode("utf-8-sig" if name.endswith(".csv") else "utf-8")
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)


def _paths(items: Sequence[RenderedItem]) -> list[str]:
    paths, seen = [], Counter[str]()
    for rendered in items:
        path = f"{'figures' if rendered.item.chart else 'tables'}/{rendered.export_name}"
        seen[path] += 1
        paths.append(path if seen[path] == 1 else f"{path}--{seen[path]}")
    return paths


def _part_paths(path: str, printed: Printout) -> list[str]:
    return [f"{path}--part-{at + 1}" if at else path for at in range(len(printed.parts))]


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
        self._printed: dict[str, Printout] = {}
        self._svgs: dict[str, bytes] = {}  # by the path of a figure's part
        self._examples: list[str] = []  # the paths of those that go in the proof
        self.notes: list[str] = []

    def items(self) -> None:
        for path, rendered in self._items.items():
            put(self._folder, f"{path}.csv", as_csv(rendered.report))
            if rendered.item.chart:
                self._figure(path, rendered)
            else:
                self._table(path, rendered)

    def _table(self, path: str, rendered: RenderedItem) -> None:
        item, caption, label = rendered.item, rendered.caption, f"tab:{path.partition('/')[2]}"
        put(self._folder, f"{path}.md", as_markdown(rendered.shown, caption))
        cells, signature = readable(rendered.printed), str(rendered.report.signature)
        preset = preset_named(item.preset)
        if item.width == "one" and laid_out(cells, preset, "one").width != "one":
            self.notes.append(f"{path}: {TOO_WIDE}")
        tex = latex.table(cells, caption, signature, label, preset, item.width)
        put(self._folder, f"{path}.tex", tex)

    def _figure(self, path: str, rendered: RenderedItem) -> None:
        self._printed[path] = printed = printout(rendered)
        self.notes += [f"{path}: {warning}" for warning in printed.warnings]
        report, label = rendered.report, f"fig:{path.partition('/')[2]}"
        signature, width = str(report.signature), printed.parts[0].width
        pdfs = [f"{one}.pdf" for one in _part_paths(path, printed)]
        tex = latex.figure(pdfs, printed.caption, signature, label, printed.preset, width)
        put(self._folder, f"{path}.tex", tex)
        again = command(self._data.study.name, report)
        lines = [printed.caption, "", signature, again, *filter(None, [report.credit]), ""]
        put(self._folder, f"{path}.caption.txt", "\n".join(lines))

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
        signed = {
            own_path: (part, str(self._items[path].report.signature))
            for path, printed in self._printed.items()
            for own_path, part in zip(_part_paths(path, printed), printed.parts, strict=True)
        }
        try:
            drawn = images.render(list(signed.values()))
        except images.NoBrowser as error:
            self.notes.append(f"{error.cause}, so there is no SVG, PDF or PNG. {error.fix}")
            return
        for path, files in zip(signed, drawn, strict=True):
            self._svgs[path] = files["svg"]
            for ending, content in files.items():
                put(self._folder, f"{path}.{ending}", content)
        if lacking := images.scripts_without_a_font(b"".join(self._svgs.values()).decode()):
            self.notes.append(
                f"No font here has {listing(lacking)} letters, so they are drawn as boxes. "
                "Install the Noto fonts (`apt install fonts-noto-core`), and export again."
            )

    def documents(self, preset: Preset) -> None:
        data, items = self._data, list(self._items.values())
        warnings = [line for rendered in items for line in rendered.report.all_warnings]
        view = View(data, Filters(), data.default_judge)
        usual = usual_reports(view)  # the standing sections are written for these
        others = [rendered.report for rendered in items if rendered.report.name not in usual]
        reports = {path: rendered.report for path, rendered in self._items.items()}
        sections = methods(view, _known_prompts(data), warnings, others, reports)
        numbers = Counter[str]()
        shown = [self._shown(path, numbers) for path in self._items]
        simulated = data.study.settings.simulated
        page = html_report(data.study.name, _summary(items), shown, sections, simulated=simulated)
        put(self._folder, "report.html", page)
        put(self._folder, "methods.md", methods_markdown(sections))
        inputs = [path for path in self._items if path in self._svgs or path not in self._printed]
        proof = latex.document(data.study.name, inputs + self._examples, preset)
        put(self._folder, "proof.tex", proof)

    def _shown(self, path: str, numbers: Counter[str]) -> dict[str, object]:
        rendered, printed = self._items[path], self._printed.get(path)
        kind, report = "Figure" if printed else "Table", rendered.report
        numbers[kind] += 1
        shown = {
            "number": f"{kind} {numbers[kind]}",
            "rendered": rendered,
            "command": command(self._data.study.name, report),
            "notes": [item_method(report, is_chart=bool(printed)), *report.all_warnings],
        }
        if not printed:
            return shown | {
                "caption": rendered.caption,
                "table": html_table(readable(rendered.printed)),
            }
        parts: list[dict[str, object]] = []
        for own_path, part in zip(_part_paths(path, printed), printed.parts, strict=True):
            if svg := self._svgs.get(own_path):
                parts.append({"svg": svg, "pixels": part.figure.layout.width})
                continue
            plot = part.figure.to_html(
                full_html=False,
                include_plotlyjs=False,
                div_id=own_path.replace("/", "-"),
                config={"displaylogo": False, "responsive": False},
            )
            parts.append({"plot": plot})
        return shown | {"caption": printed.caption, "parts": parts}
