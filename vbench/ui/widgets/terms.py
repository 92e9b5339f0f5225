"""Explaining the glossary's terms where they stand, by a click, a tap or the keyboard."""

import html
from collections.abc import Iterable
from zlib import crc32

import streamlit as st

from vbench.text.glossary import TERMS, Term, terms_in
from vbench.text.labels import in_words


def term_button(term: Term, words: str, context: str) -> str:
    """Give the HTML of `words`, which open the term's meaning. `context` makes its id unique."""
    key, meaning = f"term-{crc32((term.name + context).encode())}", html.escape(term.meaning)
    # The meaning is drawn from an attribute, so that a copied sentence does not include it.
    return (
        f'<button class="vb-term" popovertarget="{key}" title="{meaning}">{words}</button>'
        f'<span class="vb-meaning" id="{key}" popover data-term="{term.name}" '
        f'data-meaning="{meaning}"></span>'
    )


def our_terms() -> list[Term]:
    """List the terms, less those that the open study uses for a criterion or field of its own."""
    if (view := st.session_state.get("view")) is None:
        return list(TERMS)
    own = (*view.settings.all_criteria, *view.settings.mode_names, *view.data.own_fields)
    taken = terms_in(map(in_words, own))
    return [term for term in TERMS if term not in taken]


def with_terms(safe: str) -> str:
    """Make the first use of each term in some escaped text a button that explains it."""
    uses = [(found, term) for term in our_terms() if (found := term.find(safe))]
    marked = safe
    for found, term in sorted(uses, key=lambda use: -use[0].start()):
        marked = marked[: found.start()] + term_button(term, found[0], safe) + marked[found.end() :]
    return marked


def tip(labels: Iterable[str]) -> str | None:
    """Give a widget's `help`, which explains the terms in its label and options."""
    ours = our_terms()
    terms = [term for term in terms_in(labels) if term in ours]
    return "\n\n".join(f"**{term.name}:** {term.meaning}" for term in terms) or None
