"""Widgets whose value lives in the URL, so that a view can be shared.

Streamlit's own binding would put labels there, not values, and leaves out the default study.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NoReturn, TypeVar
from urllib.parse import urlencode
from zlib import crc32

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from vbench.domain.defaults import TRUST_THRESHOLD
from vbench.domain.errors import quoted
from vbench.domain.vocabulary import FILTER_FIELDS
from vbench.stats.clusters import Ints
from vbench.ui.widgets.safe_text import escaped, notice

SHARED = ("study", "criterion", *FILTER_FIELDS, "where", "judge", "version", "score", "threshold")
THRESHOLDS = {f"{step / 20:g}": f"{step / 20:.2f}" for step in range(4, 20)}
Params = Mapping[str, str | Sequence[str]]
_Number = TypeVar("_Number", int, float)


def begin_run(page: str) -> None:
    """Decide who leads this run: a widget that the user changed, or else the URL."""
    state = st.session_state
    state["widgets_lead"] = state.pop("widget_changed", False)
    # On another page, a widget with the same key is a new one to the browser.
    same_page, state["page"] = state.get("page") == page, page
    state["drawn_before"], state["drawn"] = state["drawn"] if same_page else set(), set()
    state["link_warnings"] = st.container()
    if "study" not in st.query_params and "shared_params" in state:
        # Streamlit's navigation drops the query; the filter bar outlives it.
        st.query_params.from_dict(state["shared_params"] | _current())


def _current() -> dict[str, list[str]]:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def shared_params() -> dict[str, list[str]]:
    return {name: values for name, values in _current().items() if name in SHARED}


def own_params() -> dict[str, list[str]]:
    return {name: values for name, values in _current().items() if name not in SHARED}


def warn(cause: str) -> None:
    """Say at the top of the page that it is not quite what the link asked for."""
    with st.session_state["link_warnings"]:
        notice("warning", f"{cause}, so that part of the link was ignored.")


def tell(change: str) -> None:
    """Say at the top of the page why a choice that the user made no longer holds."""
    with st.session_state["link_warnings"]:
        notice("info", change)


def was_chosen(name: str, value: str) -> bool:
    """Whether a widget put this value in the URL, so that it held on the last run."""
    return value in st.session_state.get(f"written_{name}", ())


def read(name: str, label: str, is_valid: Callable[[str], bool]) -> str | None:
    """A parameter's value. One that is not valid is dropped, with a warning if a link gave it."""
    value = st.query_params.get(name)
    if value is None or is_valid(value):
        return value
    # A value that a widget wrote can be ruled out by the user's next choice, which is no surprise.
    if value and st.session_state.get(f"written_{name}") != [value]:
        warn(f"{quoted(value)} is not a choice for {quoted(label)} here")
    write(name, [])
    return None


def threshold() -> float:
    return float(read("threshold", "Trust above κ", THRESHOLDS.__contains__) or TRUST_THRESHOLD)


def remember_shared() -> None:
    st.session_state["shared_params"] = shared_params()


def write(name: str, values: Sequence[str]) -> None:
    st.session_state[f"written_{name}"] = list(values)
    if st.query_params.get_all(name) != list(values):
        if values:
            st.query_params[name] = list(values)
        else:
            del st.query_params[name]
        if name in SHARED:
            remember_shared()


def go_to(page: str, params: Params) -> NoReturn:
    st.switch_page(f"pages/{page}.py", query_params={**shared_params(), **params})


def narrowed_to(values: Mapping[str, str]) -> Params:
    """Give the parameters that keep only these fields' values, and keep the other filters."""
    kept = [one for one in st.query_params.get_all("where") if one.partition("=")[0] not in values]
    where = kept + [f"{name}={one}" for name, one in values.items() if name not in FILTER_FIELDS]
    usual = {name: value for name, value in values.items() if name in FILTER_FIELDS}
    return {**usual, **({"where": where} if where else {})}


def link_to(page: str, label: str, **own: str) -> None:
    """Link to the page of the next step. The Judge page opens where judging starts."""
    params = {**shared_params(), **({"tab": "run"} if page == "judge" else {}), **own}
    icon = ":material/arrow_forward:"
    st.page_link(f"pages/{page}.py", label=label, icon=icon, query_params=params)


def anchor(page: str, params: Params) -> str:
    """Give the attributes of an HTML link to a page. Its label can then be a user's own text."""
    return f'class="vb-link" href="{page}?{escaped(urlencode(params, doseq=True))}"'


def rerun_at(params: Params) -> NoReturn:
    """Run the page again with this query, whatever its widgets held."""
    st.query_params.from_dict(params)
    st.rerun()


def _changed() -> None:
    st.session_state["widget_changed"] = True


def bound(
    name: str, from_url: Any, valid: Callable[[Any], bool] = lambda _: True
) -> dict[str, Any]:
    """Bind a widget to the URL: it shows `from_url` unless the user has just changed it."""
    state, key = st.session_state, f"url_{name}"
    keep = key in state and valid(state[key]) and (state["widgets_lead"] or state[key] == from_url)
    if not keep:
        state[key] = from_url
    elif key not in state["drawn_before"]:
        state[key] = state[key]  # the browser forgot it while it was off the page
    state["drawn"].add(key)
    return {"key": key, "on_change": _changed}


def choice(
    label: str,
    name: str,
    options: Mapping[str, str],
    default: str | None = None,
    *,
    dropdown: bool = False,
    elsewhere: Collection[str] = (),
    **look: Any,
) -> str:
    """One of `options` (value → label). Users' own names need a dropdown: buttons read Markdown.

    `elsewhere` holds the values that only other pages offer. They stay in the URL for those pages.
    """
    default = next(iter(options)) if default is None else default
    wanted = read(name, label, lambda value: value in options or value in elsewhere)
    state = st.session_state
    if wanted is None and state.get(f"url_{name}") == state.get(f"default_{name}"):
        state.pop(f"url_{name}", None)  # nobody chose it, so it follows a default that has moved
    state[f"default_{name}"] = default
    linked = wanted if wanted in options else default
    binding = bound(name, linked, options.__contains__)
    shared = {"format_func": options.__getitem__, **binding, **look}
    if dropdown:
        value = st.selectbox(label, list(options), **shared)
    else:
        value = st.segmented_control(label, list(options), required=True, **shared)
    chosen = default if value is None else str(value)
    if name not in SHARED:
        write(name, [] if chosen == default else [chosen])
    elif chosen != linked:  # even the default, since the next page may have another
        write(name, [chosen])
    return chosen


def number(label: str, name: str, low: _Number, high: _Number, **look: Any) -> _Number | None:
    """A number that lives in the URL. Empty is None: the default, which its placeholder shows."""
    parse = type(low)  # whole numbers, if its bounds are

    def fits(value: Any) -> bool:
        return value is None or bool(low <= value <= high)

    def is_valid(text: str) -> bool:
        try:
            return fits(parse(text))
        except ValueError:
            return False

    linked = read(name, label, is_valid)
    binding = bound(name, None if linked is None else parse(linked), fits)
    value: _Number | None = st.number_input(label, low, high, value=None, **binding, **look)
    write(name, [] if value is None else [f"{value:.15g}"])
    return value


def tabs(options: Mapping[str, str]) -> tuple[str, dict[str, DeltaGenerator]]:
    """The open tab, and every tab's pane. What is drawn in a closed pane keeps its state."""
    values = {label: value for value, label in options.items()}
    first = next(iter(options))
    binding = bound("tab", options[read("tab", "Tab", options.__contains__) or first])
    panes = dict(zip(options, st.tabs(list(values), **binding), strict=True))
    value = values[st.session_state[binding["key"]]]
    write("tab", [] if value == first else [value])
    return value, dict(panes)


def search_box(placeholder: str) -> str:
    binding = bound("q", st.query_params.get("q", ""))
    text = str(
        st.text_input("Search", placeholder=placeholder, icon=":material/search:", **binding)
    )
    write("q", [text] if text else [])
    return text


def page_of(ids: Ints, size: int) -> Ints:
    """Draw a pager, and return the ids on its page.

    A list that the user changes starts again at its first page. One that grows in a run does not.
    """
    state, pages = st.session_state, max(1, math.ceil(len(ids) / size))
    listed, query = crc32(ids.tobytes()), _current()
    query.pop("page", None)
    old_list, old_query = state.get("listed", (listed, query))
    state["listed"] = listed, query
    if state["widgets_lead"] and listed != old_list and query != old_query:
        write("page", [])
        state["url_page"] = 1
    start = int(read("page", "Page", lambda value: value in map(str, range(1, pages + 1))) or 1)
    page = 1
    if pages > 1:
        page = st.pagination(pages, **bound("page", start, lambda number: number <= pages))
    write("page", [str(page)] if page > 1 else [])
    return ids[(page - 1) * size : page * size]
