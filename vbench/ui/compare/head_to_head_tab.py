"""The Head to head tab: choosing two models, how they compare, and their answers side by side."""

from dataclasses import replace

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from vbench.analysis.cases import browsing
from vbench.analysis.cases.prompt_scores import PromptScores
from vbench.analysis.view import View
from vbench.domain.report import Report
from vbench.reports.compare.head_to_head import HEAD_TO_HEAD, Pair, opening_pair
from vbench.reports.compare.wording import OUTCOMES, leads, search_in_words
from vbench.stats.clusters import Floats, Ints
from vbench.text.labels import counted, estimate
from vbench.ui import shell, url
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.cases import pair_card
from vbench.ui.widgets.glossing import gloss_status
from vbench.ui.widgets.names import model_options, without
from vbench.ui.widgets.safe_text import caption, finding, notice

_PAGE_SIZE, _BOX = 5, 340
_ORDERS = {
    "either": "Either way",
    "a": "First model wins",
    "b": "Second model wins",
    "ties": "Ties",
}


def head_to_head_tab(view: View, source: str, headline: DeltaGenerator) -> None:
    if not (usual := opening_pair(view, source)):
        if len(view.data.models) > 1:
            shell.stop_for_lack("The filters leave one model. Widen them to compare two.")
        shell.stop_for_lack("This study has one model. Generate with another to compare.", "runs")
    pair = _pair_picker(view, usual)
    view = replace(view, filters=replace(view.filters, model=tuple(sorted(pair))))
    report = HEAD_TO_HEAD.run(view, source)
    if report.table.empty:
        first, second = map(view.display.model, pair)
        shell.stop_for_lack(
            f"No prompt here has a score for both {first} and {second}. Choose other models or "
            "scores, or widen the filters."
        )
    with headline:
        finding(HEAD_TO_HEAD.finding(report))
    report_blocks.warnings(report)
    if report.table["win_share"].notna().any():
        report_blocks.chart(report, "leads_chart")
        caption(f"{_shares(report)} {search_in_words(report)}")
    elif report.trust_warning:
        notice("unsure", report.trust_warning)
    report_blocks.folded_table("The numbers for every slice", lambda: report, "head_to_head")
    if report.records[0]["n"]:
        _answers(view, source, pair, report)
    else:
        notice(
            "info",
            "People rated no prompt for both models. Choose the judge's scores to read their "
            "answers.",
        )


def _pair_picker(view: View, usual: Pair) -> Pair:
    names = model_options(view)
    with report_blocks.controls():
        first = url.choice("First model", "a", names, usual[0], dropdown=True, width=_BOX)
        others = without(names, first)
        rival = usual[1] if usual[1] in others else usual[0]
        return first, url.choice("Second model", "b", others, rival, dropdown=True, width=_BOX)


def _shares(report: Report) -> str:
    whole = report.records[0]
    wins, ties, losses = (estimate(whole, share, ".1%") for share in OUTCOMES.values())
    first, second = (report.display.model(whole[side]) for side in ("model_a", "model_b"))
    return f"{first} wins {wins} of the prompts, {second} wins {losses}, and {ties} are ties."


def _slice_picker(view: View, pair: Pair, report: Report) -> View:
    """Narrow the answers to one of the slices in which a model leads."""
    found = {row["where"]: row["description"] for model in pair for row in leads(report, model)}
    options = {"": "All prompts"} | found
    if len(options) == 1:
        url.write("slice", [])
    elif chosen := url.choice("Slice with a lead", "slice", options, dropdown=True, width=260):
        name, _, value = chosen.partition("=")
        return replace(view, filters=view.filters.of(view.filters.active() | {name: (value,)}))
    return view


def _largest_first(gaps: Floats, order: str) -> Ints:
    size = {"a": gaps, "b": -gaps}.get(order, np.abs(gaps))
    places = np.flatnonzero(gaps == 0 if order == "ties" else size > 0)
    return places[np.argsort(-size[places], kind="stable")]


def _answers(view: View, source: str, pair: Pair, report: Report) -> None:
    st.subheader("Their answers, largest gap first", anchor=False)
    with report_blocks.controls():
        order = url.choice("Show", "show", _ORDERS)
        view = _slice_picker(view, pair, report)
    scores = PromptScores(view, source)
    first, second, gaps = scores.gaps(*scores.shared(*map(scores.cells_of, pair)))
    places = _largest_first(gaps, order)
    several = (
        " Where a model answered several times, the answer nearest to its mean score is shown."
    )
    has_several = view.data.cells.runs.count[first].max(initial=0) > 1
    caption(f"{counted(len(places), 'prompt')}.{several if has_several else ''}")
    gloss_status(view)
    cards = st.container()
    shown = url.page_of(places, _PAGE_SIZE)
    samples = [scores.samples(cells[at]) for at in shown for cells in (first, second)]
    rows = np.array([own[0] for own, _ in samples], np.int64)
    cases = browsing.cases(view, rows)
    with cards:
        for at, gap in enumerate(gaps[shown]):
            sides = slice(2 * at, 2 * at + 2)
            notes = [_samples_in_words(own, source) for _, own in samples[sides]]
            size = (
                f"{100 * abs(gap):.0f} percentage points"
                if source == "check"
                else f"{abs(gap):.2f} points"
            )
            verdict = f"{view.display.model(pair[int(gap < 0)])} wins by {size}" if gap else "Tie"
            pair_card(view, cases[sides], verdict, notes, rows)


def _samples_in_words(scores: Floats, source: str) -> str:
    known = np.sort(scores[~np.isnan(scores)])
    if len(known) < 2:
        return ""
    if source == "check":
        return f"{known.sum():.0f} of {len(known)} samples pass"
    each = f" ({', '.join(f'{one:.3g}' for one in known)})" if len(known) <= 5 else ""
    return f"{len(known)} samples{each}, mean {known.mean():.2f}"
