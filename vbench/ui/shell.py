"""What surrounds every page: styles, the filter bar, the heading and errors."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

import streamlit as st
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from vbench.analysis.estimation.estimates import each_model
from vbench.analysis.estimation.provenance import has_scores
from vbench.analysis.view import View
from vbench.analysis.warnings.unscored import unscored_warnings
from vbench.domain.report import SIMULATED
from vbench.reports.preferences.sources import has_only_battles
from vbench.stats.correction import MIN_RATED_PROMPTS
from vbench.text.labels import counted, filters_in_words, in_words
from vbench.text.locales import locale_warning
from vbench.ui import access, server, url, visitor_pages
from vbench.ui.filters import filter_bar, study_picker
from vbench.ui.saved_views import saved_views_menu
from vbench.ui.widgets import annotating
from vbench.ui.widgets.safe_text import errors_shown, notice, show_result, tag, tag_row
from vbench.ui.widgets.scripts import run_script

_HERE = Path(__file__).parent
_UNFILTERED = ("Home", "Manual")  # they stand before the tasks, and need not wait for the study


async def _to_first_page(request: Request) -> RedirectResponse:
    return RedirectResponse(f"./?{request.url.query or 'study='}")


def _home_for_bare_address(app: ASGIApp) -> ASGIApp:
    """Send a bare / to Home. With parameters it is Overview, as in the links that people have."""

    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        is_bare = scope["type"] == "http" and scope["path"] == "/" and not scope["query_string"]
        await (RedirectResponse("./home") if is_bare else app)(scope, receive, send)

    return routed


# Streamlit serves its default page at / alone, and would call /overview not found.
ROUTES = [Route("/overview", _to_first_page), *access.ROUTES]
MIDDLEWARE = [*access.MIDDLEWARE, Middleware(_home_for_bare_address)]


def run(tasks: Mapping[str, Sequence[str]], owner_only: Sequence[str]) -> None:
    """Show the page that the URL names, if this visitor may see it. Pages go by their titles."""
    role = access.role()
    only_page = {"rater": visitor_pages.rater_page, "stranger": visitor_pages.sign_in}.get(role)
    first = next(iter(tasks.values()))[0]
    tasks = {"": _UNFILTERED, **tasks}
    # No icons: Streamlit would fetch each one from Google for the browser's tab.
    menus = {
        task: [
            st.Page(
                only_page or f"pages/{title.lower()}.py",
                title=title,
                url_path=title.lower(),
                default=title == first,
            )
            for title in titles
            if role != "reader" or title not in owner_only
        ]
        for task, titles in tasks.items()
    }
    page = st.navigation(
        {task: pages for task, pages in menus.items() if pages},
        position="hidden" if only_page else "top",
        expanded=True,  # on a phone, where the menu is in the sidebar
    )
    title = {"rater": "Rate", "stranger": "Sign in"}.get(role, page.title)
    st.set_page_config(
        page_title=f"{title} · vbench",
        page_icon=_HERE / "icon.svg",
        layout="centered" if only_page else "wide",
    )
    st.logo(_HERE / "logo.svg")
    st.html(_HERE / "style.css")
    st.html(_HERE / "widgets" / "blocks.css")
    st.html(_HERE / "widgets" / "annotating.css")
    with errors_shown():
        if not only_page:
            run_script("history")
            run_script("sidebar")
            run_script("menu_links", data=list(url.SHARED))
            url.begin_run(page.title)
            if role == "owner":
                annotating.store_edits(server.store())
            if page.title in _UNFILTERED:
                study = st.session_state["study"] = study_picker(server.store())
                url.remember_shared()
            else:
                view = st.session_state["view"] = filter_bar(server.store())
                study = view.data.study
        if role == "owner":
            if "view" in st.session_state:  # on any page, since it may have edits left to send
                annotating.start_script(st.session_state["view"])
            with st.sidebar:
                pages = [title.lower() for titles in tasks.values() for title in titles]
                saved_views_menu(server.store(), study, pages)
                visitor_pages.sign_out()
        page.run()


def open_page(title: str, *, one_criterion: bool = True) -> View:
    """Draw the page's heading, with what it is about, and return the filtered study.

    A page that no choice of criterion changes gets the overall one, which has the checks.
    """
    view: View = st.session_state["view"]
    if not one_criterion:
        view = st.session_state["view"] = view.overall()
    tags = [tag(SIMULATED, "vb-simulated")] if view.settings.simulated else []
    tags.append(tag(f"Study: {view.data.study.name}"))
    if one_criterion and view.settings.criteria:
        tags.append(tag(f"Criterion: {in_words(view.criterion.name)}, {view.criterion.scale}"))
    tags += map(tag, filters_in_words(view.filters, view.display))
    if view.hand_picked_by:
        tags.append(tag("Hand-picked, not a fair sample", "vb-simulated"))
    size = counted(view.keeps_prompt.sum(), "prompt"), counted(view.n_generations, "generation")
    tags.append(tag(", ".join(size)))
    st.title(title, anchor=False)
    st.html(tag_row(*tags))
    # It names a folder of the server's, which is of no use to a visitor.
    if not access.is_read_only() and (warning := locale_warning(view.settings.locale)):
        notice("warning", warning)
    show_result()
    return view


def stop_for_lack(message: str, page: str | None = None) -> NoReturn:
    """Say what is missing, and link to the page that adds it."""
    notice("info", message)
    if page and not access.is_read_only():
        url.link_to(page, f"Go to {page.capitalize()}")
    st.stop()


def point_to_arena(view: View) -> None:
    """Where a page lacks scores and the study has battles, say where to find those."""
    if has_only_battles(view.data):
        notice(
            "info",
            "This study has battles, which say which of two answers is better, and no scores. "
            "Its results are on the Arena page.",
        )
        url.link_to("arena", "Go to Arena")


def require_generations(view: View) -> None:
    if view.data.generations.empty:
        stop_for_lack(
            f"This study has {counted(len(view.data.prompts), 'prompt')} and no generations. "
            "Generate some on the Runs page, or upload a table with prompt_id, model and output "
            "columns.",
            "runs",
        )
    if not view.by_model:
        stop_for_lack("No generation matches all of these filters. Remove one in the sidebar.")
    if judge := st.session_state.get("chosen_judge"):
        for warning in unscored_warnings(view.data, judge):
            notice("warning", warning)


def require_costs(view: View, for_what: str) -> None:
    require_generations(view)
    if not view.total(view.data.cells.cost[0]):
        stop_for_lack(
            f"These generations have no costs, so there is no {for_what}. If they have token "
            "counts, add prices on the Runs page; or upload a table with prompt_id, model, sample "
            "and cost_usd columns.",
            "runs",
        )


def require_scores(view: View, source: str) -> None:
    require_generations(view)
    point_to_arena(view)
    if source == "corrected":
        models = each_model(view, source)
        if all(one.scores.prompts < MIN_RATED_PROMPTS and not one.is_pooled for one in models):
            lack = f"A corrected score needs people's ratings on {MIN_RATED_PROMPTS} prompts."
            fix = "Rate more of each model's answers, or choose the judge's scores."
            stop_for_lack(f"{lack} {fix}", "rate")
        return
    if has_scores(view, source):
        return
    on_it = "" if view.criterion.is_overall else f" on {in_words(view.criterion.name).lower()}"
    if source == "human":
        stop_for_lack(
            f"Nobody has rated these generations{on_it}. Widen the filters, draw a sample on the "
            "Rate page, or upload a table with prompt_id, model, rater and human_score columns.",
            "rate",
        )
    if unscored := unscored_warnings(view.data, view.judge):
        is_said = st.session_state.get("chosen_judge") is not None
        stop_for_lack("So there is no score to show here." if is_said else unscored[0], "judge")
    who = f"{view.display.version(view.judge)} has not" if view.judge else "No judge has"
    free = "" if on_it else " The rules judge needs no key."
    stop_for_lack(f"{who} scored these generations{on_it} yet.{free}", "judge")
