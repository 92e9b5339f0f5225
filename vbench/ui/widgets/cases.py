"""Generations on a page: the paged list, and one prompt with every model's output."""

from collections.abc import Callable, Mapping
from itertools import groupby
from typing import NoReturn

import numpy as np
import streamlit as st

from vbench.analysis.cases import browsing
from vbench.analysis.cases.browsing import Case
from vbench.analysis.view import View
from vbench.charts.style import Palette
from vbench.domain.display import MODEL, Display
from vbench.domain.errors import quoted
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import CHECK_RESULTS, UNKNOWN
from vbench.pipeline.checking import overrule
from vbench.stats.clusters import Ints
from vbench.text.anchors import AFTER_OUTPUT, BEFORE_PROMPT, title
from vbench.text.labels import field_value_label, value_label
from vbench.ui import url
from vbench.ui.widgets import safe_text
from vbench.ui.widgets.annotating import annotation_bar
from vbench.ui.widgets.case_scores import (
    Scores,
    by_rater,
    by_version,
    has_criteria,
    mode_tags,
    reason,
    reasons,
    score_block,
    score_row,
    score_tag,
)
from vbench.ui.widgets.case_texts import output_html, prompt_html
from vbench.ui.widgets.context import context_html
from vbench.ui.widgets.glossing import gloss_button, gloss_status
from vbench.ui.widgets.safe_text import escaped, labelled, tag, tag_row, verbatim
from vbench.ui.widgets.scripts import run_script

PAGE_SIZE = 10
_VERDICTS_UNFOLDED = 4
_CONTEXT = BEFORE_PROMPT | AFTER_OUTPUT
_LISTS = ("failures", "compare", "judge", "suites")  # the pages from which a prompt is opened


def model_name(view: View, case: Case) -> str:
    name = case.labels["model"]
    colour = Palette(view.data.models, view.display).colour(name)
    dot = f'<span class="vb-dot" style="background:{colour}"></span>'
    return f'<span class="vb-model">{dot}<bdi>{escaped(view.display.model(name))}</bdi></span>'


def prompt_tags(view: View, case: Case) -> list[str]:
    fields = ("language", "band", "bucket", "state")
    known = [
        value_label(f, case.labels[f], view.display) for f in fields if case.labels[f] != UNKNOWN
    ]
    return [tag(label) for label in dict.fromkeys(known)]


def field_tags(display: Display, fields: Mapping[str, str]) -> list[str]:
    shown = {name: field_value_label(name, value, display) for name, value in fields.items()}
    return [tag(f"{title(name)}: {label}") for name, label in shown.items()]


def _check_tag(result: str, _reason: str | None, by_person: bool) -> str:
    passed, whose = result == "correct", ", by a person" if by_person else ""
    text = f"{'✓' if passed else '✗'} {value_label('check', result)}{whose}"
    return tag(text, "vb-pass" if passed else "vb-fail")


def _checks(case: Case) -> str:
    """The result that counts, and under it the one that it overruled."""
    blocks = [
        tag_row(_check_tag(*check), tag("Overruled") if at else "") + reason(check[1])
        for at, check in enumerate(reversed(case.checks))
    ]
    return "".join(f'<div class="vb-score">{block}</div>' for block in blocks)


def _key(case: Case, *, with_source: bool = False) -> str:
    key = case.key
    if not key["answer"] and not key["pattern"]:
        return ""
    names = "; ".join(part.split("|")[0].strip() for part in (key["answer"] or "").split(";"))
    source = f" (source: {key['answer_source']})" if with_source and key["answer_source"] else ""
    label = "The pattern" if key["pattern"] else "The right answer"
    return labelled(label, reason((key["pattern"] or names) + source))


def _score_tags(view: View, case: Case, judge: Scores) -> list[str]:
    """Give the model, and its scores on the chosen criterion."""
    tags, name = [model_name(view, case)], view.criterion.name
    if name in judge:
        tags += [score_tag(view, judge[name], "Judge "), *mode_tags(judge[name])]
    tags += [_check_tag(*check) for check in case.checks[-1:]]
    return tags + [score_tag(view, one, "Rater ") for one in case.ratings if one.criterion == name]


def _raters(view: View, case: Case) -> str:
    """Fold what the raters said beyond their scores in the heading. A gloss of a note opens it."""
    notes, raters = {one.note for one in case.ratings if one.note}, by_rater(case)
    holds = ["criteria"] if any(has_criteria(own) for _, own in raters) else []
    if not (holds := holds + (["notes"] if notes else [])):
        return ""
    blocks = "".join(score_block(view, case, who, own, folds=False) for who, own in raters)
    opening = "<details>" if notes.isdisjoint(case.glosses) else "<details open>"
    return f"{opening}<summary>Raters' {' and '.join(holds)}</summary>{blocks}</details>"


def _why(view: View, case: Case, judge: Scores) -> str:
    why = reasons(view, case, judge)
    why = why and labelled("The judge's reasoning", why)
    if case.checks:
        why += _key(case) + labelled("The check", reason(case.checks[-1][1]))
    return why


def prompt_block(case: Case) -> str:
    prompt = prompt_html(case, "vb-short") + context_html(case.context, BEFORE_PROMPT)
    return labelled(f"Prompt {case.labels['prompt_id']}", prompt)


def _output(case: Case, classes: str) -> str:
    output = output_html(case, classes) + context_html(case.context, AFTER_OUTPUT)
    return labelled(f"Output, sample {case.labels['sample']}", output)


def _summary(view: View, case: Case, versions: list[JudgeVersion], measure: str) -> tuple[str, str]:
    """A list item's heading and body. The heading has the scores on the chosen criterion."""
    every = by_version(case)
    verdicts = {version: every[version] for version in versions if version in every}
    judge = next(iter(verdicts.values()), {}) if len(versions) == 1 else {}
    tags = _score_tags(view, case, judge) + ([tag(measure, "vb-sorted")] if measure else [])
    why = f'<div class="vb-why">{_why(view, case, judge)}</div>'
    body = f'<div class="vb-case">{prompt_block(case)}{_output(case, "vb-short")}{why}</div>'
    if len(versions) > 1:
        blocks = (
            score_block(view, case, view.display.version(version), own)
            for version, own in verdicts.items()
        )
        body += f'<div class="vb-columns">{"".join(blocks)}</div>'
    more = (score_row(view, "Judge", judge) if has_criteria(judge) else "") + _raters(view, case)
    body += f'<div class="vb-more">{more}</div>' if more else ""
    return tag_row(*tags, *prompt_tags(view, case), *field_tags(view.display, case.fields)), body


def _buttons(view: View, case: Case, scopes: Mapping[str, Ints]) -> None:
    with st.container(horizontal=True, gap="xsmall", width="content", wrap=False):
        if case.prompt or case.output:
            gloss_button(view, str(case.id), scopes)
        if st.button("Compare all models", key=f"open_{case.id}", size="small"):
            open_prompt(case.labels["prompt_id"], _name(case))


def case_list(
    view: View,
    rows: Ints,
    versions: list[JudgeVersion],
    measure: Callable[[int], str] = lambda _: "",
) -> None:
    """A page of generations, each with the verdicts of `versions` and a way to open its prompt.

    `measure` words what a row was sorted by.
    """
    gloss_status(view)
    cards = st.container()
    shown = url.page_of(rows, PAGE_SIZE)
    wider = {"This page": shown, f"All {len(rows):,} listed": rows}
    with cards:
        for case in browsing.cases(view, shown):
            with st.container(border=True, gap=None):
                heading, body = _summary(view, case, versions, measure(case.row))
                with st.container(horizontal=True, vertical_alignment="center"):
                    st.html(heading)
                    _buttons(view, case, {"This case": np.array([case.row]), **wider})
                st.html(body + annotation_bar(view, case.id))


def pair_card(view: View, cases: list[Case], verdict: str, notes: list[str], page: Ints) -> None:
    """Show two models' answers to a prompt, each with its note. `page` has all that are shown."""
    sides = []
    for case, note in zip(cases, notes, strict=True):
        judge = by_version(case).get(view.judge, {}) if view.judge else {}
        why = f'<div class="vb-why">{_why(view, case, judge)}</div>'
        tags = _score_tags(view, case, judge) + ([tag(note, "vb-sorted")] if note else [])
        body = tag_row(*tags) + _output(case, "vb-long") + why + _raters(view, case)
        sides.append(f'<div class="vb-card">{body}{annotation_bar(view, case.id)}</div>')
    first, rows = cases[0], np.array([case.row for case in cases])
    with st.container(border=True, gap=None):
        with st.container(horizontal=True, vertical_alignment="center"):
            heading = f'<span class="vb-model"><bdi>{escaped(verdict)}</bdi></span>'
            st.html(tag_row(heading, *prompt_tags(view, first)))
            _buttons(view, first, {"These two": rows, "This page": page})
        st.html(f'{prompt_block(first)}<div class="vb-cards vb-pair">{"".join(sides)}</div>')


def _name(case: Case) -> str:
    return f"{case.labels['sample']}:{case.labels['model']}"


def open_prompt(prompt_id: str, generation: str) -> NoReturn:
    """Go to a prompt's outputs. The URL keeps this page's name and choices, for the way back."""
    st.session_state["opened"] = st.session_state.get("opened", 0) + 1
    page = st.session_state["page"].lower()
    origin = {} if page == "failures" else {"from": page}
    opened = {"opened": generation} if generation else {}
    url.go_to("failures", {**url.own_params(), **origin, "prompt": prompt_id, **opened})


def _model_reasoning(case: Case) -> str:
    if not case.model_reasoning:
        return ""
    text = verbatim(case.model_reasoning, "vb-reason vb-long")
    return f"<details><summary>The model's reasoning</summary>{text}</details>"


def _shared(cases: list[Case]) -> set[str]:
    """Name the parts of the context that are the same for all these generations."""
    return {name for name in _CONTEXT if len({getattr(c.context, name) for c in cases}) == 1}


def _card(view: View, case: Case, shared: set[str], fields: set[str], opened: str | None) -> str:
    """One model's output, without the context and the fields that all the outputs share."""
    versions = sorted(by_version(case).items(), key=lambda pair: pair[0] != view.judge)
    verdicts = [score_block(view, case, view.display.version(v), own) for v, own in versions]
    ratings = [score_block(view, case, who, own) for who, own in by_rater(case)]
    rest = "".join(verdicts[1:])
    if len(verdicts) > _VERDICTS_UNFOLDED:
        rest = f"<details><summary>{len(verdicts) - 1} more verdicts</summary>{rest}</details>"
    own_fields = field_tags(
        view.display, {n: value for n, value in case.fields.items() if n not in fields}
    )
    body = (
        model_name(view, case)
        + context_html(case.context, {n: label for n, label in _CONTEXT.items() if n not in shared})
        + output_html(case, "vb-long")
        + (tag_row(*own_fields) if own_fields else "")
        + _model_reasoning(case)
        + _checks(case)
        + "".join(verdicts[:1] + ratings)
        + rest
        + annotation_bar(view, case.id)
    )
    return f'<div class="vb-card{" vb-opened" if _name(case) == opened else ""}">{body}</div>'


def _back_button() -> None:
    origin = url.read("from", "Back to the list", _LISTS.__contains__) or "failures"
    if st.button("Back to the list", icon=":material/arrow_back:"):
        params = url.own_params()
        url.go_to(origin, {n: params[n] for n in params if n not in ("prompt", "opened", "from")})


def _overrule_form(view: View, cases: list[Case]) -> None:
    """Take a person's word on a fixed-answer check."""
    named = {
        f"{view.display.model(case.labels['model'])}, sample {case.labels['sample']}": case
        for case in cases
        if case.checks
    }
    if not named or view.data.store.read_only:
        return
    opened = cases[0].labels["prompt_id"], st.query_params.get("opened")
    with (
        st.expander("Overrule a check"),
        st.form("overrule", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        reply = st.selectbox("Reply", list(named), key=f"reply_{opened}", width=420)
        result = st.selectbox(
            "It is", CHECK_RESULTS, format_func=lambda one: value_label("check", one), width=150
        )
        why = st.text_input("Why")
        saving = st.form_submit_button("Overrule")
    if saving:
        overrule(view.data.store, view.data.study, named[reply].id, result, why)
        safe_text.flash("Overruled the check.")


def prompt_view(view: View, prompt_id: str) -> None:
    run_script("to_top", f"{prompt_id} {st.session_state.get('opened')}")
    buttons = st.container(horizontal=True, vertical_alignment="center")
    with buttons:
        _back_button()
    gloss_status(view)
    found = browsing.cases(view, browsing.of_prompt(view, prompt_id))
    if not found:
        safe_text.notice(
            "warning", f"This study has no generation for a prompt {quoted(prompt_id)}."
        )
        return
    first, shared = found[0], _shared(found)
    fields = {n: v for n, v in first.fields.items() if all(c.fields.get(n) == v for c in found)}
    st.html(
        labelled(f"Prompt {prompt_id}", prompt_html(first, "vb-prompt vb-long"))
        + tag_row(*prompt_tags(view, first), *field_tags(view.display, fields))
        + _key(first, with_source=True)
        + context_html(first.context, {n: label for n, label in _CONTEXT.items() if n in shared})
    )
    opened = url.read("opened", "Generation", {_name(case) for case in found}.__contains__)
    # The generation that was opened comes first, and its model first in every sample.
    sample, _, model = (opened or "").partition(":")
    found.sort(
        key=lambda case: (
            str(case.labels["sample"]) != sample,
            case.labels["sample"],
            case.labels["model"] != model,
            view.display.place(MODEL, case.labels["model"]),
        )
    )
    rows = np.array([case.row for case in found])
    scopes = {"The first output": rows[:1], f"All {len(rows):,} outputs": rows}
    if first.prompt or any(case.output for case in found):
        with buttons:
            gloss_button(view, "prompt", scopes if len(rows) > 1 else {"This case": rows})
    _overrule_form(view, found)
    samples = [list(same) for _, same in groupby(found, lambda case: case.labels["sample"])]
    width = "13.5rem" if max(len(case.output or "") for case in found) < 400 else "19rem"
    for cases in samples:
        heading = f"<h3>Sample {cases[0].labels['sample']}</h3>" if len(samples) > 1 else ""
        cards = "".join(_card(view, case, shared, set(fields), opened) for case in cases)
        st.html(f'{heading}<div class="vb-cards" style="--card:{width}">{cards}</div>')
