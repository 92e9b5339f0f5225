"""Reading a study's prompts, with their words coloured by language; and redacting more."""

import json
from typing import Any

import pandas as pd
import streamlit as st

from vbench.analysis.view import View
from vbench.domain.display import Display
from vbench.pipeline.intake import erasure
from vbench.reports.prompts import PROMPTS, own_values, search, selected
from vbench.text.labels import counted, in_words, value_label
from vbench.text.language_id import tag_words
from vbench.text.locales import using_locale
from vbench.text.personal import PLACEHOLDER
from vbench.ui import access, url
from vbench.ui.widgets import report_blocks, safe_text
from vbench.ui.widgets.cases import field_tags
from vbench.ui.widgets.safe_text import caption, escaped, labelled, notice, tag, tag_row, verbatim

_KEY = (
    '<p class="vb-caption"><span class="vb-english">English word</span> '
    '<span class="vb-native">South Asian word</span> <span class="vb-removed">removed</span></p>'
)


def coloured(text: str, locale: str) -> str:
    with using_locale(locale, required=False):
        tagged = tag_words(text)
    pieces = []
    for piece, kind in tagged:
        if kind != "other":
            pieces.append(f'<span class="vb-{kind}">{escaped(piece)}</span>')
            continue
        between = map(escaped, PLACEHOLDER.split(piece))
        marks = [
            f'<bdi class="vb-removed">{escaped(mark)}</bdi>' for mark in PLACEHOLDER.findall(piece)
        ]
        pieces += [part + mark for part, mark in zip(between, [*marks, ""], strict=True)]
    return f'<div class="vb-text vb-long" dir="auto">{"".join(pieces)}</div>'


def _context(row: dict[Any, Any]) -> str:
    """Fold away what goes with a prompt: its system prompt, history, reference and rubric."""
    given = {name: text for name, text in row.items() if isinstance(text, str)}
    turns = json.loads(given["messages"])[:-1] if "messages" in given else []
    history = [labelled(in_words(t["role"]), verbatim(t["content"], "vb-short")) for t in turns]
    parts = {f"History, {counted(len(turns), 'turn')}": "".join(history)} | {
        in_words(name): verbatim(given[name], "vb-long")
        for name in ("system_prompt", "reference", "rubric")
        if name in given
    }
    return "".join(
        f'<details><summary class="vb-caption">{name}</summary>{body}</details>'
        for name, body in parts.items()
        if body
    )


def _tags(display: Display, row: dict[Any, Any], own: dict[str, str]) -> str:
    def known(field: str) -> bool:
        return not pd.isna(row[field])

    tags = []
    if known("language"):
        guessed = row["language"] == row["detected_language"] and known("language_confidence")
        sure = f", {min(row['language_confidence'], 0.99):.0%} sure" if guessed else ""
        tags.append(tag(value_label("language", row["language"], display) + sure))
    if row["language_disagrees"]:
        detected = value_label("language", row["detected_language"], display)
        tags.append(tag(f"Reads as {detected}", "vb-fail"))
    if known("english_share") and row["language"] != "en":
        tags.append(tag(f"{row['english_share']:.0%} English words"))
    fields = filter(known, ("band", "bucket", "state"))
    labels = [value_label(field, row[field], display) for field in fields]
    tags += [tag(label) for label in labels if label != "English"]
    tags += field_tags(display, own)
    if "follows" in row and known("follows"):
        tags.append(tag(f"Follows {row['follows']}"))
    if row["needs_review"]:
        tags.append(tag("To review", "vb-simulated"))
    ids = " · ".join(row[field] for field in ("prompt_id", "participant") if known(field))
    return tag_row(*tags, f'<span class="vb-caption">{escaped(ids)}</span>')


@st.dialog("Redact")
def _redact(view: View, prompt_id: str, text: str) -> None:
    access.require_owner()
    store, study = view.data.store, view.data.study.name
    st.html(coloured(text, view.settings.locale))
    phrase = st.text_input("Words to remove", placeholder="Copy them from above, and press Enter")
    everywhere = st.checkbox("From every prompt in the study")
    scope = None if everywhere else prompt_id
    with safe_text.errors_shown():
        reach = erasure.redaction_reach(store, study, phrase, scope) if phrase.strip() else ""
        if reach:
            notice("warning", f"They are in {reach}. Erasing them cannot be undone.")
        elif phrase.strip():
            notice("info", "Those words were not found. Give whole words, spelt as in the text.")
        if st.button("Erase them", type="primary", disabled=not reach):
            safe_text.announce("info", erasure.redact(store, study, phrase, scope))


def prompt_list(view: View) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        selection = url.choice("Show", "show", {"all": "All", "scrubbed": "Had personal data"})
        words = url.search_box("Prompt, ID or participant")
    with safe_text.progress_bar("Searching") as progress:
        places = search(view, selected(view, selection), words, progress)
    caption(
        f"{counted(len(places), 'prompt')}. Some personal data may have been missed, so read them "
        "before you send them out."
    )
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.html(_KEY)
        report_blocks.csv_button(
            report_blocks.file_name("prompts"), lambda: PROMPTS.run(view, places), "prompts"
        )
    cards = st.container(gap="xsmall")
    shown = url.page_of(places, size=20)
    for place, row in zip(shown, PROMPTS.run(view, shown).records, strict=True):
        with cards.container(border=True, horizontal=True, wrap=False):
            text = row["prompt"]
            absent = '<div class="vb-absent">No text was imported.</div>'
            body = coloured(text, view.settings.locale) if text else absent
            st.html(body + _tags(view.display, row, own_values(view, place)) + _context(row))
            if text and st.button("Redact", key=f"redact_{row['prompt_id']}", size="small"):
                _redact(view, row["prompt_id"], text)
