"""A case's texts as HTML: an output with its faults marked, and any gloss under its original."""

from itertools import pairwise

from vbench.analysis.cases.browsing import Case
from vbench.checks.highlights import Highlights, Span
from vbench.text.labels import counted
from vbench.ui.widgets.safe_text import escaped, stored_text, verbatim

_QUOTED = 120  # characters; more than one line shows


def gloss_html(case: Case, text: str | None, classes: str = "vb-short") -> str:
    """Show the stored gloss of one of the case's texts, if it has one."""
    if not (gloss := case.glosses.get(text or "")):
        return ""
    label = f"English gloss, machine-made by <bdi>{escaped(gloss.model)}</bdi>"
    body = verbatim(gloss.text, classes)
    return f'<div class="vb-gloss"><div class="vb-label">{label}</div>{body}</div>'


def prompt_html(case: Case, classes: str) -> str:
    return stored_text(case.prompt, classes) + gloss_html(case, case.prompt)


def output_html(case: Case, classes: str) -> str:
    """Show the output. Its marks are quoted under it too, since a long one is clipped."""
    text, found = case.output or "", case.highlights
    if not (found.wrong_script or found.loop):
        return stored_text(case.output, classes) + gloss_html(case, text, classes)
    marked = f'<div class="vb-text {classes}" dir="auto">{_marked(text, found)}</div>'
    return marked + _faults(text, found) + gloss_html(case, text, classes)


def _marked(text: str, found: Highlights) -> str:
    """Escape the text, with each piece inside the marks that cover it."""
    loop = found.loop or (0, 0)
    opens, closes = ({span[side] for span in found.wrong_script} for side in (0, 1))
    cuts, pieces, is_wrong = sorted({0, len(text), *loop, *opens, *closes}), [], False
    for start, end in pairwise(cuts):
        is_wrong = start in opens or (is_wrong and start not in closes)
        piece = escaped(text[start:end])
        if is_wrong:
            piece = f'<mark class="vb-script" title="In a wrong script">{piece}</mark>'
        opening = '<mark class="vb-loop" title="A loop starts here">' if start == loop[0] else ""
        pieces.append(
            f"{opening}{piece}{'</mark>' if end == loop[1] else ''}" if found.loop else piece
        )
    return "".join(pieces)


def _faults(text: str, found: Highlights) -> str:
    lines = []
    if found.wrong_script:
        more = "and other scripts" if len(found.scripts) > 1 else "script"
        label = f"{counted(found.words, 'word')} in {found.scripts[0]} {more}"
        lines.append(_fault("vb-script", label, text, found.wrong_script))
    if found.loop:
        label = f"Loops from word {len(text[: found.loop[0]].split()) + 1:,}"
        lines.append(_fault("vb-loop", label, text, (found.loop,)))
    return "".join(lines)


def _fault(kind: str, label: str, text: str, spans: tuple[Span, ...]) -> str:
    quotes, room = [], _QUOTED
    for words in dict.fromkeys(" ".join(text[start:end].split()) for start, end in spans):
        if room > 0:
            quotes.append(f"<bdi>{escaped(words[:_QUOTED])}</bdi>")
        room -= len(words)
    return (
        f'<div class="vb-fault"><mark class="{kind}">{escaped(label)}</mark>'
        f'<span class="vb-one-line">{" · ".join(quotes)}</span></div>'
    )
