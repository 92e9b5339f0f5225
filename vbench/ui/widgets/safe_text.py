"""Showing stored text. Streamlit's Markdown would fetch images and read `$…$` as maths."""

import html
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, NoReturn

import streamlit as st

from vbench.domain.errors import VbenchError
from vbench.ui.widgets.scripts import run_script
from vbench.ui.widgets.terms import with_terms

Kind = Literal["info", "success", "warning", "error", "wrong", "unsure"]


def escaped(text: object) -> str:
    # As entities, line breaks also survive the dedenting that st.html applies.
    return html.escape(str(text)).replace("\r\n", "\n").replace("\n", "&#10;")


def explained(sentences: str) -> str:
    """HTML of our own sentences, in which the glossary's terms open their meanings."""
    return with_terms(escaped(sentences))


def verbatim(text: str, classes: str = "") -> str:
    """HTML that shows the text exactly as written, each line in its own direction."""
    return f'<div class="vb-text {classes}" dir="auto">{escaped(text)}</div>'


def tag(text: object, kind: str = "") -> str:
    return f'<span class="vb-tag {kind}"><bdi>{escaped(text)}</bdi></span>'


def tag_row(*tags: str) -> str:
    return f'<div class="vb-tags">{"".join(tags)}</div>'


def finding(sentence: str) -> None:
    st.html(f'<p class="vb-finding">{explained(sentence)}</p>')


def caption(text: str) -> None:
    st.html(f'<p class="vb-caption">{explained(text)}</p>')


def notice(kind: Kind, text: str) -> None:
    # An error may quote a user's file, whose words are not our terms.
    role, body = ("alert", escaped(text)) if kind == "error" else ("status", explained(text))
    st.html(f'<div class="vb-notice vb-{kind}" role="{role}">{body}</div>')


def show_error(error: VbenchError) -> None:
    notice("error", str(error))


@contextmanager
def errors_shown() -> Iterator[None]:
    """Show an expected error in place, and go on with the rest of the page."""
    try:
        yield
    except VbenchError as error:
        show_error(error)


def flash(message: str) -> NoReturn:
    """Run the page again on the changed store, and say what was done, in our own words."""
    st.session_state["flash"] = message
    st.rerun()


def announce(kind: Kind, text: str) -> NoReturn:
    """Run the page again with a result that must be read. It stays until the next action."""
    st.session_state["announcement"] = kind, text
    st.rerun()


def show_result() -> None:
    """Show the last action's result, in one container: a move would drop half-typed text."""
    with st.container():
        if message := st.session_state.pop("flash", None):
            st.toast(message, icon=":material/check:", duration="long")
        if announcement := st.session_state.pop("announcement", None):
            notice(*announcement)
            run_script("to_top", str(time.time()), key="announcement")


def stored_text(text: str | None, classes: str) -> str:
    if text is None or not text.strip():
        absent = "No text was imported." if text is None else "The output is empty."
        return f'<div class="vb-absent">{absent}</div>'
    return verbatim(text, classes)


def labelled(label: str, body: str) -> str:
    return f'<div><div class="vb-label">{escaped(label)}</div>{body}</div>'


@contextmanager
def progress_bar(doing: str) -> Iterator[Callable[[int, int], object]]:
    """Yield a function that shows how many are done of how many. The bar goes at the end."""
    place = st.empty()
    yield lambda done, total: place.progress(done / total, f"{doing}: {done:,} of {total:,}")
    place.empty()
