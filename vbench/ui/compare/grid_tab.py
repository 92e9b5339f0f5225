"""The Grid tab: a page of prompts, with each model's score in a cell that opens its case."""

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from vbench.analysis.cases.prompt_scores import PromptScores
from vbench.analysis.view import View
from vbench.charts.style import safe_label
from vbench.domain.report import Report
from vbench.reports.compare.grid import GRID, PAGE_SIZE, SORTS, cell_text, models_in, one_page
from vbench.reports.rendering import as_item
from vbench.store.results import frames, glosses
from vbench.store.results.glosses import Subject
from vbench.ui import url
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.cases import open_prompt
from vbench.ui.widgets.names import model_options
from vbench.ui.widgets.safe_text import caption, escaped, finding
from vbench.ui.widgets.scripts import run_script

_MOST_UPRIGHT = 6  # models whose names fit across their columns
_SHOWN, _IN_A_TIP = 120, 400  # characters of a prompt


def grid_tab(view: View, source: str, headline: DeltaGenerator) -> None:
    models = model_options(view).items()
    sorts = SORTS | {name: f"Worst for {label}" for name, label in models if name not in SORTS}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        sort = url.choice("Sort", "sort", sorts, dropdown=True, width=300)
        scores = PromptScores(view, source)
        caption(
            "Click a cell to read its answer, or a model's name to sort by that model. "
            f"{_key(scores)}"
        )
    report = GRID.run(view, source, None if sort == "hardest" else sort)
    with headline:
        finding(GRID.finding(report))
    table = st.container()
    places = url.page_of(np.arange(len(report.table)), PAGE_SIZE)
    page = int(places[0]) // PAGE_SIZE + 1
    shown = one_page(report, {"page": page})
    with table:
        st.html(_html(scores, shown, sort))
    report_blocks.warnings(report)
    report_blocks.trust(report)
    report_blocks.footer(report, "grid", as_item(report, "grid", page=page))
    _follow_click(scores, sorts)


def _key(scores: PromptScores) -> str:
    under = f"under {scores.pass_mark:g} are bold and red, and an empty one has no score."
    if scores.source != "check":
        return f"Cells {under}"
    if np.isin(scores.of_cells[~np.isnan(scores.of_cells)], (0, 1)).all():
        return "1 is a passed check, a red 0 is a failed one, and an empty cell has no check."
    return f"Cells give the share of samples that pass their check. Those {under}"


def _follow_click(scores: PromptScores, sorts: dict[str, str]) -> None:
    clicked = run_script("grid_clicks", on_cell_change=lambda: None).cell or {}
    view, prompt_id, model = scores.view, clicked.get("prompt"), clicked.get("model")
    if prompt_id is None and model in sorts:
        own = {name: value for name, value in url.own_params().items() if name != "page"}
        url.rerun_at(url.shared_params() | own | {"sort": [model]})
    if prompt_id is None:
        return
    cells = scores.cells_of(model) if model in view.data.cells.models else np.empty(0, np.int64)
    keys = view.data.prompts["prompt_id"].array.take(view.data.cells.cluster[cells])
    opened = ""
    for cell in cells[np.asarray(keys == prompt_id)]:
        opened = f"{view.data.generations['sample'].iloc[scores.samples(cell)[0][0]]}:{model}"
    open_prompt(prompt_id, opened)


def _prompt_cells(view: View, keys: "pd.Series[str]") -> list[str]:
    prompts = view.data.prompts["prompt_id"]
    ids = {key: int(at) for at, key in prompts[prompts.isin(keys)].items()}  # type: ignore[call-overload]
    with view.data.store.reading() as connection:
        texts = frames.prompt_texts(connection, ids.values())["prompt"]
        glossed = glosses.stored(connection, [Subject("prompt", at) for at in ids.values()])
    cells = []
    for key in keys:
        text, tip = " ".join((texts.get(ids[key]) or key).split()), f"Prompt {key}"
        tip += f"\n{text[:_IN_A_TIP]}" if text != key else ""
        if gloss := glossed.get(Subject("prompt", ids[key])):
            tip += f"\nEnglish gloss, machine-made by {gloss.model}: {gloss.text[:_IN_A_TIP]}"
        cells.append(
            f'<th scope="row"><button class="vb-one-line" dir="auto" data-prompt="{escaped(key)}" '
            f'title="{escaped(tip)}">{escaped(text[:_SHOWN])}</button></th>'
        )
    return cells


def _score_cell(scores: PromptScores, key: str, model: str, score: float) -> str:
    if np.isnan(score):
        return "<td></td>"
    (low, high), mark = scores.scale, scores.pass_mark
    if score < mark:
        kind, depth = "vb-under", 0.2 + 0.4 * (mark - score) / (mark - low)
    else:
        kind, depth = "", 0.08 + 0.14 * (score - mark) / (high - mark or 1)
    tip = f"{scores.view.display.model(model)}: {score:.2f}"
    return (
        f'<td><button class="{kind}" style="--depth:{depth:.2f}" data-prompt="{escaped(key)}" '
        f'data-model="{escaped(model)}" title="{escaped(tip)}">'
        f"{cell_text(score, low, high)}</button></td>"
    )


def _html(scores: PromptScores, page: Report, sort: str) -> str:
    view, columns = scores.view, models_in(page)
    labels = model_options(view, columns)
    models = {name: columns[name] for name in labels}
    headings = "".join(
        f'<th scope="col" aria-sort="{"ascending" if name == sort else "none"}">'
        f'<button data-model="{escaped(name)}" title="{escaped(view.display.model(name))}">'
        f"{safe_label(label)}</button></th>"
        for name, label in labels.items()
    )
    prompts = _prompt_cells(view, page.table["prompt_id"])
    rows = "".join(
        f"<tr>{prompt}"
        + "".join(_score_cell(scores, row["prompt_id"], m, row[c]) for m, c in models.items())
        + "</tr>"
        for prompt, row in zip(prompts, page.records, strict=True)
    )
    many = " vb-many" if len(models) > _MOST_UPRIGHT else ""
    return (
        f'<div class="vb-grid{many}" style="--models:{len(models)}"><table><thead><tr>'
        f'<th scope="col">Prompt</th>{headings}</tr></thead><tbody>{rows}</tbody></table></div>'
    )
