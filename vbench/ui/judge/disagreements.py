"""The cases beside a draft: where the judge and people disagree, and what a trial did to them."""

import numpy as np
import streamlit as st

from vbench.analysis.cases import browsing, working
from vbench.analysis.cases.browsing import Case
from vbench.analysis.cases.working import Disagreements
from vbench.analysis.view import View
from vbench.domain.records import Verdict
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import UNKNOWN
from vbench.pipeline.judging.replies import JudgeAnswer
from vbench.stats.clusters import Ints
from vbench.text.anchors import AFTER_OUTPUT, BEFORE_PROMPT
from vbench.text.labels import counted, field_label, field_value_label, slice_phrase, value_label
from vbench.ui import url
from vbench.ui.judge.prompt_editor import Editor
from vbench.ui.widgets.case_scores import by_version, given_score, mode_tags, reason
from vbench.ui.widgets.case_texts import gloss_html, output_html, prompt_html
from vbench.ui.widgets.context import context_html
from vbench.ui.widgets.safe_text import caption, labelled, notice, tag, tag_row

Answers = dict[int, JudgeAnswer]  # a trial's, by generation id
_PAGE_SIZE = 5
_LOOKS = {working.BROKEN: "vb-fail", working.FIXED: "vb-pass"}
_ORDER = (working.BROKEN, working.FIXED, working.STILL_WRONG, working.STILL_RIGHT, None)


def in_words(view: View, version: JudgeVersion | None, found: Disagreements) -> str:
    if not found.cases:
        return (
            "Edit the judge's instructions, try them on a few cases, and save them as a new "
            "version."
        )
    cases, judge = counted(found.cases, "working case"), view.display.version(version)
    if not len(found.wrong):
        return f"{judge} agrees with people on all {cases}."
    sentence = (
        f"Of {cases}, {judge} is too lenient on {len(found.lenient):,} and too harsh on "
        f"{len(found.harsh):,}."
    )
    for field, value, rows, size in found.slices(view, found.wrong)[:1]:
        where = slice_phrase(field, value, {}, view.display)
        sentence += f" It is furthest off on {where}: wrong on {len(rows):,} of {size:,}."
    return sentence


def _lack(view: View, version: JudgeVersion | None) -> str:
    if view.ratings.empty:
        return (
            "Once people have rated some outputs, the cases where the judge disagrees with them "
            "show here. Until then, a trial shows which scores a draft moves."
        )
    if not len(working.working_rows(view)):
        return "No rated working case here has text. Widen the filters, or import the text."
    judge = view.display.version(version) if version else "The judge"
    return f"{judge} has not scored the rated cases yet. Judge them with it first."


def case_column(
    editor: Editor, version: JudgeVersion | None, found: Disagreements, answers: Answers
) -> None:
    view = editor.view
    groups = {"lenient": found.lenient, "harsh": found.harsh, "agreed": found.agreed}
    names = {"lenient": "Too lenient", "harsh": "Too harsh", "agreed": "Agreed"}
    options = {key: f"{names[key]} ({len(rows):,})" for key, rows in groups.items() if found.cases}
    changes = _changes(view, version, answers)
    if changes:
        options = {"trial": f"Trial ({len(changes)})"} | options
    if not options:
        notice("info", _lack(view, version))
        return
    usual = "trial" if changes else max(("lenient", "harsh"), key=lambda key: len(groups[key]))
    with st.container(horizontal=True, gap="small"):
        kind = url.choice("Cases", "cases", options, usual, elsewhere=["trial"])
        if kind == "trial":
            rows = np.array(sorted(changes, key=lambda row: _ORDER.index(changes[row])))
        else:
            rows = groups[kind] if kind == "agreed" else _sliced(view, found, groups[kind])
    if not len(rows):
        caption("There is no such case.")
        return
    cards, usable = st.container(), set(working.working_rows(view).tolist())
    shown = url.page_of(rows, _PAGE_SIZE)
    with cards:
        for case in browsing.cases(view, shown):
            draft = answers.get(case.id) if kind == "trial" else None
            with st.container(border=True, gap=None):
                with st.container(horizontal=True, vertical_alignment="center"):
                    st.html(_heading(view, case, version, draft, changes.get(case.row)))
                    if case.row in usable:
                        _example_button(editor, case)
                st.html(_body(view, case, version, draft))
    caption(
        f"{browsing.explain(view, 'judge-disagrees', 'judge')} Only the working prompts show "
        "here. The other 30% are held out, to test your instructions."
    )


def _changes(view: View, version: JudgeVersion | None, answers: Answers) -> dict[int, str | None]:
    """Say what the trial did to each of its cases that is still stored, by row."""
    name, rows = view.criterion.name, view.data.cells.rows_of(list(answers))
    after = np.array([one.scores.get(name, np.nan) for one in answers.values()])[rows >= 0]
    rows = rows[rows >= 0]
    found = working.changes(view, rows, view.data.judged(version)[0][rows], after)
    return dict(zip(rows.tolist(), found, strict=True))


def _sliced(view: View, found: Disagreements, rows: Ints) -> Ints:
    slices = {f"{one.field}={one.value}": one for one in found.slices(view, rows)}
    options = {"": "All slices"} | {
        key: f"{field_value_label(one.field, one.value, view.display)}: {len(one.rows)} of "
        f"{one.cases} "
        f"({field_label(one.field).lower()})"
        for key, one in slices.items()
    }
    tip = "The slices that have more than their share of these cases. The clearest come first."
    chosen = url.choice("Where they gather", "among", options, dropdown=True, width=230, help=tip)
    return slices[chosen].rows if chosen else rows


def _example_button(editor: Editor, case: Case) -> None:
    is_example = case.id in editor.example_ids
    st.button(
        "An example" if is_example else "Add as example",
        key=f"example_{case.id}",
        icon=":material/check:" if is_example else ":material/add:",
        size="small",
        on_click=editor.toggle_example,
        args=(case.id,),
    )


def _verdict(view: View, case: Case, version: JudgeVersion | None) -> Verdict | None:
    found = by_version(case).get(version, {}).get(view.criterion.name) if version else None
    return found if isinstance(found, Verdict) else None


def _heading(
    view: View,
    case: Case,
    version: JudgeVersion | None,
    draft: JudgeAnswer | None,
    change: str | None,
) -> str:
    # With no ✓ or ✗, which would seem to say who is right.
    name, verdict = view.criterion.name, _verdict(view, case, version)
    ratings = [one.score for one in case.ratings if one.criterion == name]
    scores = {
        "People": sum(ratings) / len(ratings) if ratings else None,
        "Judge": verdict.score if verdict else None,
        "Draft": draft.scores.get(name) if draft else None,
    }
    scale = view.criterion.scale
    tags = [
        tag(f"{who} {given_score(one, scale)}") for who, one in scores.items() if one is not None
    ]
    if draft and change:
        tags.insert(0, tag(change.capitalize(), f"vb-change {_LOOKS.get(change, '')}"))
    return tag_row(*tags)


def _body(view: View, case: Case, version: JudgeVersion | None, draft: JudgeAnswer | None) -> str:
    ratings = [one for one in case.ratings if one.criterion == view.criterion.name]
    labels = (value_label(one, case.labels[one], view.display) for one in ("language", "bucket"))
    about = ", ".join(one for one in labels if one != UNKNOWN)
    parts = [
        labelled(
            " · ".join(filter(None, [f"Prompt {case.labels['prompt_id']}", about])),
            prompt_html(case, "vb-short") + context_html(case.context, BEFORE_PROMPT),
        ),
        labelled(
            f"Output of {view.display.model(case.labels['model'])}",
            output_html(case, "vb-short") + context_html(case.context, AFTER_OUTPUT),
        ),
    ]
    notes = dict.fromkeys(one.note for one in ratings if one.note)
    said = "".join(reason(note) + gloss_html(case, note) for note in notes)
    if modes := mode_tags(*ratings):
        said = tag_row(*modes) + said
    if said:
        parts.append(labelled("The raters say", said))
    if (verdict := _verdict(view, case, version)) and verdict.reasoning:
        parts.append(labelled("The judge's reasoning", reason(verdict.reasoning)))
    if draft and draft.reasoning:
        parts.append(labelled("The draft's reasoning", reason(draft.reasoning)))
    return f'<div class="vb-why">{"".join(parts)}</div>'
