"""The owner's side of the Rate page: rounds, raters and offline sheets."""

import os
from dataclasses import replace
from functools import partial

import streamlit as st

from vbench.analysis.battles import pairwise_versions
from vbench.analysis.data import on_criterion
from vbench.analysis.view import View
from vbench.domain import defaults
from vbench.domain.errors import VbenchError
from vbench.domain.schema import OVERALL
from vbench.domain.study import Filters
from vbench.pipeline.rating import battle_rounds, offline, roster, rounds
from vbench.reports.ratings import SAMPLE
from vbench.store.rating.raters import Rater
from vbench.text.anchors import title
from vbench.text.labels import counted, value_label
from vbench.ui import access, url
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.names import ordered_versions
from vbench.ui.widgets.safe_text import caption, errors_shown, finding, flash, notice
from vbench.ui.widgets.tables import dataframe


def _criteria(view: View) -> list[str]:
    """Ask which criteria to draw for. At first they are those in use that have no round yet."""
    every = list(view.settings.all_criteria)
    if len(every) == 1:
        return every
    usual = rounds.usual_criteria(view.data)
    default = rounds.never_drawn(view.data, usual) or usual
    key = f"round_criteria_{view.data.study.id}_{default}"
    chosen = st.multiselect("Raters score", every, default, format_func=title, key=key)
    if not chosen:
        raise VbenchError("A round needs a criterion", "Choose at least one.")
    return chosen


def _filters(view: View) -> Filters:
    """A round ignores the filter bar unless asked, since the bar is often set for another page."""
    if not view.filters.active():
        return Filters()
    return view.filters if st.toggle("Draw only from what the filters keep") else Filters()


def terms_inputs(twice: float, noun: str = "rating") -> rounds.RoundRequest:
    """Ask for a round's price, its share for two raters and its seed."""
    price = st.number_input(
        f"Dollars a {noun}", 0.01, value=defaults.RATING_PRICE, step=0.05, width=170
    )
    percent = st.number_input("% for two raters", 0, 100, round(100 * twice), 5, width=170)
    seed = st.number_input("Seed", 0, width=170)
    return rounds.RoundRequest(price=price, twice=percent / 100, seed=seed)


def _budget(noun: str, default: str | None) -> rounds.RoundRequest:
    """Ask for a round's size, in ratings or votes as `noun` says, and for its terms."""
    units = {
        "prompts": "15% of the prompts",
        "ratings": f"A number of {noun}s",
        "dollars": "Dollars",
    }
    unit = url.choice("Budget", "budget", units, default)
    ratings = budget = None
    with st.container(horizontal=True):
        if unit == "ratings":
            ratings = st.number_input(f"{noun.capitalize()}s", 1, value=100, step=10, width=170)
        elif unit == "dollars":
            budget = st.number_input("Dollars", 0.0, value=40.0, step=5.0, width=170)
        terms = terms_inputs(defaults.RATED_TWICE, noun)
    return replace(terms, ratings=ratings, budget=budget)


def _request(view: View) -> rounds.RoundRequest:
    criteria = _criteria(view)
    is_first = not view.data.design.rounds or rounds.never_drawn(view.data, criteria)
    terms = _budget("rating", None if is_first else "dollars")
    shares = {}
    with st.expander("Set a bucket's share yourself"), st.container(horizontal=True):
        for bucket in view.display.ordered("bucket", view.data.values["bucket"]):
            label = f"% to `{value_label('bucket', bucket, view.display).replace('`', '')}`"
            share = st.number_input(label, 0, 100, None, 5, placeholder="Auto", width=170)
            if share is not None:
                shares[bucket] = share / 100
    return replace(terms, shares=shares, criteria=criteria, filters=_filters(view))


def round_form(view: View) -> None:
    questions = {"scores": "How good is it?", "battles": "Which is better?"}
    if url.choice("Ask raters", "ask", questions) == "battles":
        _battle_round_form(view)
    else:
        _score_round_form(view)


def _battle_round_form(view: View) -> None:
    study_id, every, criterion = view.data.study.id, list(view.settings.all_criteria), OVERALL
    judge = prompt = None
    with st.container(horizontal=True):
        if len(every) > 1:
            at, key = every.index(view.criterion.name), f"battle_criterion_{study_id}"
            criterion = st.selectbox("Raters compare", every, at, title, key=key, width=260)
        versions = pairwise_versions(on_criterion(view.data, criterion), None, None)
        if len(versions) > 1:
            key = f"battle_judge_{study_id}_{criterion}"
            chosen = st.selectbox(
                "Among the battles of",
                ordered_versions(view, versions),
                format_func=view.display.version,
                key=key,
                width=340,
            )
            judge, prompt = chosen.judge, chosen.prompt
    request = replace(_budget("vote", "ratings"), criteria=[criterion], filters=_filters(view))
    proposal = battle_rounds.propose(view.data, request, judge, prompt)
    finding(proposal.summary())
    dataframe(proposal.table(), "round", height="content")
    caption(proposal.source())
    if st.button(f"Draw round {proposal.number} of battles", type="primary"):
        battle_rounds.draw(proposal)
        st.query_params["tab"] = "raters"
        flash(f"Drew round {proposal.number} of battles.")


def _score_round_form(view: View) -> None:
    proposal = rounds.propose(view.data, _request(view))
    finding(proposal.summary())
    table = proposal.table()
    dataframe(table, "round", height="content")
    margins = (
        " More ratings go where the judge's error varies most. A margin says how precisely the "
        "judge's mean error is known, in points: it is half the 95% interval."
    )
    if len(proposal.frame.criteria) > 1:
        margins += f" These are for {title(proposal.frame.least_rated)}."
    source = "the whole study, whatever the filters"
    if (among := proposal.frame.among) is not None:
        source = f"the {counted(len(among), 'generation')} that the filters keep"
    caption(
        f"Drawn from {source}, and balanced over band, state and model."
        + (margins if "Margin after" in table else "")
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        number = len(view.data.design.rounds) + 1
        if st.button(f"Draw round {number}", type="primary"):
            rounds.draw(proposal)
            st.query_params["tab"] = "raters"
            flash(f"Drew round {number}.")
        if number > 1:
            name = report_blocks.file_name("rating-sample")
            report_blocks.csv_button(
                name, lambda: SAMPLE.run(view), "sample", "What is drawn so far (CSV)"
            )


def pick_rater(view: View, label: str = "Rater") -> Rater | None:
    raters = roster.all_raters(view.data.store, view.data.study)
    active = {rater.name: rater for rater in raters if rater.token_hash}
    if not active:
        notice("info", "This study has no rater yet. Add one, or yourself, on the Raters tab.")
        return None
    names = {name: name for name in active}
    return active[url.choice(label, "as", names, dropdown=True, width=260)]


def _invite(view: View, name: str, languages: list[str]) -> None:
    with errors_shown():
        token = roster.invite(view.data.store, view.data.study, name, languages)
        address = os.environ.get("VBENCH_URL") or (st.context.url or "").rpartition("/")[0]
        st.session_state["new_link"] = name, roster.link(address, token)
        st.rerun()


def rater_forms(view: View) -> None:
    store, study = view.data.store, view.data.study
    with st.form("rater", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "Name or code", help="It is stored and exported with their ratings.", width=340
        )
        languages = st.multiselect(
            "Languages that they read",
            view.display.ordered("language", view.data.values["language"]),
            format_func=partial(value_label, "language", display=view.display),
            key=f"languages_{study.id}",
        )
        adding = st.form_submit_button("Add rater", type="primary")
    if adding and (known := roster.find_rater(store, study, name)):
        notice(
            "error",
            f"{known.name} is already a rater of this study, so nothing was changed. For another "
            "person, use another name. To give them a new link or other languages, see below.",
        )
    elif adding:
        _invite(view, name, languages)
    if shown := st.session_state.pop("new_link", None):
        notice("success", f"Send this link to {shown[0]}. It is shown only now.")
        st.code(shown[1], language=None, wrap_lines=True)
    if not access.is_guarded():
        caption(
            "This dashboard is open to this machine alone, with no login. For raters elsewhere, "
            "set VBENCH_PASSWORD and start it with --host."
        )
    table, warnings = roster.overview(store, study)
    if table.empty:
        return
    dataframe(table, "roster")
    for warning in warnings:
        notice("warning", warning)
    _change_rater(view, list(table["Rater"]))


def _change_rater(view: View, names: list[str]) -> None:
    store, study = view.data.store, view.data.study
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Rater", names, key=f"rater_{study.id}", width=200)
        rater = roster.get_rater(store, study, name)
        languages = st.multiselect(
            "Reads",
            list(dict.fromkeys([*view.data.values["language"], *rater.languages])),
            rater.languages,
            format_func=partial(value_label, "language", display=view.display),
            key=f"reads_{rater.id}_{rater.languages}",
            width=340,
        )
        saving = st.button("Save languages", disabled=languages == rater.languages)
        renewing = st.button("Make a new link")
        revoking = st.button("Revoke the link")
    if saving:
        roster.set_languages(store, rater, languages)
        flash("Saved the languages.")
    if renewing:
        _invite(view, name, [])
    if revoking:
        roster.revoke(store, rater)
        flash("Revoked the link.")


def sheet_forms(view: View) -> None:
    store, study = view.data.store, view.data.study
    caption(
        "A sheet lets someone rate offline, and hides models' names and judges' scores. Its items "
        "are kept for that rater until you import it."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        rater = pick_rater(view)
        if rater is None:
            return
        count = st.number_input("Items", 1, value=50, step=10, width=170)
        if st.button("Make a sheet"):
            content, rows = offline.hand_out(store, study, rater, count)
            name = report_blocks.file_name("rating-sheet", f"{rater.name}.xlsx")
            st.download_button(
                f"Download {rows:,} items", content, name, type="primary", on_click="ignore"
            )
    uploads = st.file_uploader("Filled-in sheets", ["xlsx", "csv"], accept_multiple_files=True)
    if st.button("Import the ratings", disabled=not uploads):
        files = {f"{one.name}": one.getvalue() for one in uploads}
        st.session_state["sheet_result"] = offline.take_back(store, study, files)
        st.rerun()
    if told := st.session_state.pop("sheet_result", None):
        notice("success", told)
