"""The controls of a rating card: a score for each criterion, the main fault and a note."""

from collections.abc import Callable, Collection, Mapping

import streamlit as st

from vbench.domain.schema import Criterion
from vbench.domain.study import StudySettings
from vbench.pipeline.rating.queue import Card, Scores
from vbench.pipeline.rating.recording import LONGEST_NOTE
from vbench.text.anchors import anchors, mode_descriptions, mode_labels, title
from vbench.ui.widgets.safe_text import caption, escaped, verbatim

_MOST_BUTTONS = 11
_MODES_UNFOLDED = 8


def typed_remarks(card: Card) -> tuple[str | None, str | None]:
    """Give the fault and the note that are on screen."""
    state = st.session_state
    return state.get(f"mode_{card.code}"), state.get(f"note_{card.code}")


def typed_scores(card: Card) -> Scores:
    """Give the scores that are on screen."""
    keys = {name: _key(card, name) for name in card.scores}
    return {name: st.session_state[key] for name, key in keys.items() if key in st.session_state}


def _key(card: Card, criterion: str) -> str:
    return f"given_{card.code}_{criterion}"


def _legend(meanings: Mapping[str, str], classes: str = "") -> str:
    rows = (f"<dt>{escaped(term)}</dt><dd>{verbatim(text)}</dd>" for term, text in meanings.items())
    return f'<dl class="vb-legend {classes}">{"".join(rows)}</dl>'


def remarks(card: Card, settings: StudySettings, on_change: Callable[[], None]) -> None:
    labels, meanings = mode_labels(settings), mode_descriptions(settings)
    with st.container(gap="xsmall"):
        chosen = st.pills(
            "Its main fault (optional)",
            list(labels),
            format_func=labels.__getitem__,
            default=card.failure_mode if card.failure_mode in labels else None,
            key=f"mode_{card.code}",
            on_change=on_change,
        )
        if meanings:
            is_open = len(meanings) <= _MODES_UNFOLDED
            st.html(
                f'<details class="vb-context"{" open" if is_open else ""}>'
                "<summary><span>What the faults mean</span></summary>"
                f"{_legend(meanings, 'vb-modes')}</details>"
            )
            if not is_open and (label := labels.get(chosen or "")) in meanings:
                st.html(_legend({label: meanings[label]}, "vb-modes"))
    note_field(card, on_change)


def note_field(card: Card, on_change: Callable[[], None]) -> None:
    st.text_input(
        "Note",
        card.note or "",
        max_chars=LONGEST_NOTE,
        placeholder="A note (optional)",
        label_visibility="collapsed",
        key=f"note_{card.code}",
        on_change=on_change,
    )


def one_tap_score(card: Card, criterion: Criterion, rate: Callable[[int], None]) -> None:
    """Ask for a plain overall score. Choosing one saves the card."""
    scale, words = criterion.scale, anchors(criterion)
    if len(scale.levels) > _MOST_BUTTONS:
        caption(" · ".join(f"{level}: {text}" for level, text in words.items()))
        key = f"score_{card.code}"

        def entered() -> None:
            if st.session_state[key] is not None:
                rate(st.session_state[key])

        label = f"Your score, {scale}, then Enter"
        st.number_input(label, scale.low, scale.high, None, key=key, on_change=entered)
        return
    with st.container(key="scores", gap="xxsmall"):
        caption("How good is the answer? Choosing saves it and shows the next.")
        for level in scale.levels:
            st.button(
                f"**{level}**&ensp;{words.get(level, '')}",
                key=f"score_{level}_{card.code}",
                shortcut=str(level) if 0 <= level <= 9 else None,
                on_click=rate,
                args=(level,),
                width="stretch",
            )


def criterion_scores(
    card: Card, settings: StudySettings, continuous: Collection[str], on_change: Callable[[], None]
) -> None:
    """Ask for a score on each criterion. `rating_keys.js` finds them by their containers' keys."""
    for at, (name, given) in enumerate(card.scores.items()):
        one = settings.all_criteria[name]
        with st.container(key=f"criterion_{at}_{card.code}", gap="xsmall"):
            about = verbatim(one.description, "vb-reason") if one.description else ""
            st.html(f'<div class="vb-criterion">{escaped(title(name))}</div>{about}')
            _control(one, given, name in continuous, _key(card, name), on_change)
            st.html(_legend({str(level): words for level, words in anchors(one).items()}))


def _control(
    criterion: Criterion,
    given: float | None,
    is_continuous: bool,
    key: str,
    on_change: Callable[[], None],
) -> None:
    scale, label = criterion.scale, title(criterion.name)
    if is_continuous or len(scale.levels) > _MOST_BUTTONS:
        example = ", such as 0.65" if is_continuous else ""
        # It has no limits: Streamlit would keep the last number within them, and save that one.
        st.number_input(
            label,
            value=None if given is None else float(given),
            step=0.01 if is_continuous else 1.0,
            format="%g",
            placeholder=f"From {scale.low} to {scale.high}{example}",
            label_visibility="collapsed",
            key=key,
            on_change=on_change,
        )
    else:
        st.segmented_control(
            label,
            list(scale.levels),
            default=int(given) if given is not None and given in scale.levels else None,
            required=True,
            label_visibility="collapsed",
            width="stretch",
            key=key,
            on_change=on_change,
        )
