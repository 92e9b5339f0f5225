"""The Win matrix tab: the matrix, and the battles behind one of its cells."""

import time

import numpy as np
import streamlit as st

from vbench.analysis.battles import battles
from vbench.analysis.view import View
from vbench.domain.report import Report, Row
from vbench.domain.study import JudgeVersion
from vbench.reports.preferences.wins import WINS, record_in_words
from vbench.text.labels import counted
from vbench.ui import url
from vbench.ui.arena import pickers
from vbench.ui.arena.battle_cards import battle_cards
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.glossing import gloss_status
from vbench.ui.widgets.names import model_options
from vbench.ui.widgets.safe_text import caption, finding
from vbench.ui.widgets.scripts import run_script

_PAGE_SIZE = 5
_MOST_DRAWN = 60  # models
_SHOWN = {"all": "All", "won": "Won", "tied": "Tied", "lost": "Lost"}
_OUTCOMES = {"won": 1.0, "tied": 0.5, "lost": 0.0}


def matrix(view: View) -> None:
    headline = st.container()
    with report_blocks.controls():
        version = pickers.version_picker(view)
        source = pickers.source_picker(view, version, corrected=False)
    report = WINS.run(view, score=source, version=version)
    if report.table.empty:
        judge = view.display.version(version)
        who = "Nobody has voted on" if source == "human" else f"{judge} has not decided"
        page = "rate" if source == "human" else "judge"
        pickers.stop_for_lack(f"{who} the battles within these filters.", page)
    with headline:
        report_blocks.headline(report)
    if (models := report.table["model"].nunique()) > _MOST_DRAWN:
        caption(f"{models:,} models are too many for one matrix. Choose some in the sidebar.")
    else:
        report_blocks.chart(report, "wins_chart")
        caption(f"{WINS.charts['wins'].key} Click a cell to read its battles.")
    if cell := report_blocks.clicked_cell("wins_chart"):
        for name, values in (("a", cell[:1]), ("b", cell[1:]), ("show", []), ("page", [])):
            url.write(name, values)
    report_blocks.folded_table("The numbers behind the matrix", lambda: report, "wins")
    with st.container(key="cell_battles"):
        st.subheader("Read the battles", anchor=False)
        with report_blocks.controls():
            row = _cell_picker(view, report)
            shown = url.choice("Show", "show", _SHOWN)
        finding(record_in_words(row, view.display))
    _battles(view, version, source, row, shown)
    if cell:
        run_script("to_section", str(time.time()), data="cell_battles")


def _cell_picker(view: View, report: Report) -> Row:
    met = [row for row in report.records if row["n_battles"]]
    models = model_options(view, (row["model"] for row in met))
    model = url.choice("Model", "a", models, dropdown=True, width=300)
    rows = {row["opponent"]: row for row in met if row["model"] == model}
    return rows[url.choice("Against", "b", model_options(view, rows), dropdown=True, width=300)]


def _battles(view: View, version: JudgeVersion | None, source: str, cell: Row, shown: str) -> None:
    names = list(view.data.cells.models)
    model, opponent = (names.index(cell[side]) for side in ("model", "opponent"))
    frame = battles(view, version).dropna(subset=source)
    frame = frame[frame["model_a"].isin([model, opponent])]
    frame = frame[frame["model_a"] + frame["model_b"] == model + opponent]
    if shown in _OUTCOMES:
        won = np.where(frame["model_a"] == model, frame[source], 1 - frame[source])
        frame = frame[won == _OUTCOMES[shown]]
        caption(f"{view.display.model(cell['model'])} {shown} {counted(len(frame), 'battle')}.")
    # A pair's two orders come together, so that a change of mind shows.
    rows = np.sort(frame[["row", "row_b"]].to_numpy(), axis=1)
    frame = frame.iloc[np.lexsort((rows[:, 1], rows[:, 0], frame["cluster"]))]
    gloss_status(view)
    cards = st.container()
    page = url.page_of(frame.index.to_numpy(np.int64), _PAGE_SIZE)
    with cards:
        battle_cards(view, frame.loc[page], source, version)
