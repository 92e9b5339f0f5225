"""Identifiers with letters in them: e-mail, UPI, PAN, voter ID, IFSC, IBAN and plates."""

from collections.abc import Iterator

import regex

from vbench.text.personal.lexicon import code_formats
from vbench.text.personal.passage import Passage, Span

_POSSIBLE = regex.compile(
    r"@|\d{3}|\d \d \d|[A-Z]0[A-Z]|(?i:[(\[]at[)\]]| dot |mail\.|yahoo\.|outlook\.)"
)


def find_codes(passage: Passage) -> Iterator[Span]:
    if not _POSSIBLE.search(passage.text):
        return
    for form in code_formats():
        for match in form.pattern.finditer(passage.text) if form.pattern else ():
            yield Span(*match.span(), form.kind)
        for match in form.cued.finditer(passage.text) if form.cued else ():
            if passage.distance_to(form.cues, *match.span()) is not None:
                yield Span(*match.span(), form.kind)
