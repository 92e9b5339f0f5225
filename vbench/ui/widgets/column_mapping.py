"""The import form's questions about tables: their rows, their columns' roles and added values."""

import hashlib
from dataclasses import replace

import streamlit as st

from vbench.domain.errors import VbenchError, quoted
from vbench.domain.schema import schema_name
from vbench.formats.preview import TablePreview
from vbench.formats.spec import ReadOptions
from vbench.formats.table.columns import Layout
from vbench.formats.table.roles import (
    FOLLOWS,
    IGNORED,
    OF_A_CRITERION,
    ROLES,
    SLICE,
    TURN,
    UNDECIDED,
    role_name,
    stem,
)
from vbench.pipeline.intake.flags import ImportFlags
from vbench.text.labels import column_label
from vbench.ui.widgets.safe_text import caption, escaped

PATHS_AND_VALUES = "Paths and values"
_ROLE_LABELS = {
    IGNORED: "Do not read",
    SLICE: "Slice (to split and filter by)",
    UNDECIDED: "Choose: is this consent?",
    "opt_out": "Refusal, if ticked",
    "name": "Name (replaced by a pseudonym)",
    "email": "E-mail (replaced by a pseudonym)",
    "phone": "Phone (replaced by a pseudonym)",
    "participant": "Participant ID (replaced by a pseudonym)",
    "language": "Prompt's language",
    "answer": "Fixed answer (checked)",
    "reference": "Reference (shown to judges)",
    "messages": "Messages (a conversation)",
    "human_score": "Rating",
    **{
        f"{role}_{side}": f"{role.capitalize()} {side.upper()} (of a battle)"
        for role in ("model", "output", "conversation", "sample")
        for side in "ab"
    },
    "winner": "Winner (a, b or tie)",
    "winner_model_a": "1 if A won",
    "winner_model_b": "1 if B won",
    "winner_tie": "1 for a tie",
}


def _one_line(text: str, look: str) -> str:
    shown = escaped(text[:300])
    return f'<div class="vb-one-line {look}" dir="auto" title="{shown}">{shown}</div>'


def _role_choice(table: TablePreview, number: int, heading: str) -> str:
    guess, place = table.layout.roles[heading], list(table.layout.roles).index(heading) + 1
    st.html(_one_line(heading, "vb-model") + _one_line(table.examples[heading], "vb-caption"))
    roles = [*([guess] if guess in (UNDECIDED, FOLLOWS, TURN) else []), IGNORED, SLICE, *ROLES]
    key = hashlib.sha256(repr((number, table.name, heading, guess)).encode()).hexdigest()
    role = st.selectbox(
        f"Role of column {place}",
        roles,
        roles.index(stem(guess)),
        format_func=lambda name: _ROLE_LABELS.get(name) or column_label(name),
        key=f"role_{key}",
        label_visibility="collapsed",
    )
    if role not in (*OF_A_CRITERION, SLICE):
        return role
    is_slice = role == SLICE
    caption("Named" if is_slice else "On the criterion")
    name = st.text_input(
        f"{'Slice name' if is_slice else 'Criterion'} of column {place}",
        "" if is_slice else role_name(guess),
        placeholder=schema_name(heading) if is_slice else "None: the row's own, or overall",
        key=f"{'slice' if is_slice else 'criterion'}_{key}",
        label_visibility="collapsed",
    )
    return f"{role}:{schema_name(name)}" if schema_name(name) else role


def layout_choice(table: TablePreview, number: int) -> Layout:
    """Ask for every column's role, so that changing one cannot change the guess for another."""
    guess = table.layout
    needs_a_look = guess.is_form or bool({IGNORED, UNDECIDED} & set(guess.roles.values()))
    title = f"Columns of table {number}" if number > 1 else "Columns"
    with st.expander(title, expanded=needs_a_look):
        heading_line = st.container()
        cells = st.grid(4, min_column_width=220, gap="small")
        roles = {}
        for heading in guess.roles:
            with cells.container(gap="xxsmall"):
                roles[heading] = _role_choice(table, number, heading)
        layout = guess.with_roles(roles)
        kind = "a form: one row a participant" if layout.is_form else "a long table"
        kind += " with battles" if layout.has_battles else ""
        offer = " Any column can be a slice." if IGNORED in roles.values() else ""
        with heading_line:
            caption(f"{table.name}, read as {kind}.{offer}")
    return layout


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def paths_and_values(round_: int) -> ReadOptions:
    """Ask where nested rows are, and for the columns that a table lacks or hides."""
    with st.expander(PATHS_AND_VALUES):
        cells = st.grid(3, min_column_width=220)
        values = cells.text_area(
            "Values for every row",
            placeholder="model=gpt-4o\nslice:app=sms",
            help="One COLUMN=VALUE a line. It adds the column, or replaces the table's own.",
            key=f"constants_{round_}",
        )
        paths = cells.text_area(
            "More columns, as paths",
            placeholder="choices.0.turns.-1",
            help="For a nested value that is not listed under Columns. Give one path a line. -1 "
            "means a list's last item.",
            key=f"paths_{round_}",
        )
        records = cells.text_input(
            "Path of the rows",
            placeholder="data.results",
            help="Where the rows are in nested JSON. Rows that are keyed by id need none.",
            key=f"records_{round_}",
        )
    flags = ImportFlags(set=_lines(values), records=records)
    return replace(flags.read_options(), columns=dict.fromkeys(_lines(paths), IGNORED))


def check_paths(asked: ReadOptions, tables: list[TablePreview]) -> None:
    for path in asked.columns:
        if not any(path in table.layout.roles for table in tables):
            fix = f"Correct it under {PATHS_AND_VALUES}. A list's first item is 0."
            raise VbenchError(f"No row has a value at {quoted(path)}", fix)
