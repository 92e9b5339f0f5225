"""The filter bar that every page shares."""

import os
from contextlib import AbstractContextManager
from functools import partial

import streamlit as st

from vbench.analysis.data import StudyData, criteria_in_use, load_study, on_criterion
from vbench.analysis.data.preferences import preferences_of
from vbench.analysis.name_lookup import resolve_filters, resolve_judge
from vbench.analysis.view import View
from vbench.domain.display import JUDGE
from vbench.domain.errors import VbenchError, quoted
from vbench.domain.schema import OVERALL, schema_name
from vbench.domain.study import Filters, JudgeVersion, StudyRecord
from vbench.domain.vocabulary import FILTER_FIELDS, UNKNOWN
from vbench.pipeline.samples import add_sample_studies
from vbench.reports.preferences.sources import criteria_with_battles
from vbench.store import studies
from vbench.store.database import Store
from vbench.text.labels import field_label, field_value_label, in_words
from vbench.ui import access, url
from vbench.ui.widgets import terms
from vbench.ui.widgets.safe_text import caption

_MOST_IN_SIGHT, _MOST_VALUES = 6, 200  # of the user's fields; the rest are under More filters


def filter_bar(store: Store) -> View:
    """Draw the filters, and warn if the link names something that the store lacks."""
    study = study_picker(store)
    with reading_study():
        usual = load_study(store, study.name)
    with st.sidebar:
        data = _criterion(usual)
        filters = _filters(data)
        judge = _judge(data)
        if filters.active():
            icon = ":material/filter_alt_off:"
            st.button("Clear filters", key="clear_filters", on_click=_clear, icon=icon)
    url.remember_shared()
    # No other judge stands in for one that has not scored this criterion. The page says so.
    st.session_state["chosen_judge"] = judge
    scored_by = judge if judge in data.versions else None
    return View(data, filters, scored_by, threshold=url.threshold(), short_names=True)


def reading_study() -> AbstractContextManager[object]:
    """Say why the page is waiting, if it waits for long enough to be noticed."""
    return st.spinner("Reading the study. A large one is slow only the first time.", show_time=True)


def _clear() -> None:
    for name in (*FILTER_FIELDS, "where", "page"):
        url.write(name, [])


def _switch_study() -> None:
    st.query_params.from_dict({"study": st.session_state["url_study"]})


def served_studies(store: Store) -> list[StudyRecord]:
    """List the studies that a visitor may see, oldest first."""
    only = os.environ.get(access.ONLY_STUDY)
    with store.reading() as connection:
        return [one for one in studies.all_studies(connection) if not only or one.name == only]


def study_picker(store: Store) -> StudyRecord:
    """Ask which study is open. By default it is the newest."""
    found = {study.name: study for study in served_studies(store)}
    if not found:  # the last one was deleted while the dashboard ran
        if store.read_only:
            cause = "The study that this dashboard served was deleted or renamed"
            raise VbenchError(cause, "Ask its owner for a new link.")
        with st.spinner("Adding the sample studies…"):
            add_sample_studies(store)
        return study_picker(store)
    wanted = st.query_params.get("study") or None
    if wanted is not None and wanted not in found:
        url.warn(f"There is no study named {quoted(wanted)}")
    newest = list(found)[-1]
    binding = url.bound("study", wanted if wanted in found else newest, found.__contains__)
    name = st.sidebar.selectbox("Study", list(found), key=binding["key"], on_change=_switch_study)
    url.write("study", [name])
    return found[name]


def _criterion(usual: StudyData) -> StudyData:
    """Offer the criteria, if there are several."""
    criteria = criteria_in_use(usual)
    # Either nothing is scored yet, or the overall criterion has battles and no scores.
    if usual.criterion.name not in criteria or (
        OVERALL not in criteria and OVERALL in criteria_with_battles(usual)
    ):
        criteria = usual.study.settings.all_criteria
    if (spelt := schema_name(st.query_params.get("criterion", ""))) in criteria:
        url.write("criterion", [spelt])
    if len(criteria) == 1:
        url.read("criterion", "Criterion", criteria.__contains__)
        return usual
    options = {name: in_words(name) for name in criteria}
    chosen = url.choice("Criterion", "criterion", options, usual.criterion.name, dropdown=True)
    if description := criteria[chosen].description:
        caption(description)
    return on_criterion(usual, chosen)


def _linked(data: StudyData) -> dict[str, list[str]]:
    """Read the link's filters: `state=Goa` for the usual fields, and `where=app=sms` for any."""
    found: dict[str, list[str]] = {}
    for name in (*FILTER_FIELDS, "where"):
        for value in st.query_params.get_all(name):
            try:
                meant = resolve_filters(data, Filters.from_arguments({name: [value]}))
            except VbenchError as error:
                if url.was_chosen(name, value):  # such as a tag, whose last use was then removed
                    gone = quoted(value.partition("=")[2] if name == "where" else value)
                    url.tell(f"No case has {gone} any more, so that filter was cleared.")
                else:
                    url.warn(error.cause)
                continue
            for field, values in meant.active().items():
                found[field] = list(dict.fromkeys([*found.get(field, ()), *values]))
    return found


def _filters(data: StudyData) -> Filters:
    chosen = _linked(data)

    def ask(field: str) -> None:
        key = field if field in FILTER_FIELDS else f"where_{field}"
        options = data.values[field]
        if data.fields[field].is_post_hoc:  # a link may name one slice of a split, as `a + b`
            options = list(dict.fromkeys([*options, *chosen.get(field, ())]))
        chosen[field] = st.multiselect(
            field_label(field) + (" (machine-made)" if field == data.theme_field else ""),
            data.display.ordered(field, options),
            format_func=partial(field_value_label, field, display=data.display),
            placeholder="All",
            help=terms.tip([field_label(field)]) if field in FILTER_FIELDS else None,
            **url.bound(key, chosen.get(field, []), set(options).issuperset),
        )

    own = [field for field in data.own_fields if len(data.values[field]) <= _MOST_VALUES]
    # The study's own fields take the room of the usual ones that it has no value in.
    usual = [field for field in FILTER_FIELDS if not own or data.values[field] != [UNKNOWN]]
    in_sight = [*own[:_MOST_IN_SIGHT], *usual, *data.post_hoc_fields]
    for field in in_sight:
        ask(field)
    rest = [
        field
        for field, values in data.values.items()
        if field not in in_sight and (len(values) > 1 or field in chosen)
    ]
    if rest:
        more = st.expander("More filters", key="more_filters", on_change="rerun", type="compact")
        with more if more.open else st.container():
            for field in rest:
                if more.open or field in chosen:  # a filter in force is never out of sight
                    ask(field)
    filters = Filters.of(chosen)
    for field in FILTER_FIELDS:
        url.write(field, chosen.get(field, []))
    url.write("where", [f"{field}={value}" for field, values in filters.others for value in values])
    return filters


def _judge(data: StudyData) -> JudgeVersion | None:
    wanted, versions = st.query_params.get("version"), data.versions
    if data.study.settings.criteria:  # the judge stays chosen from one criterion to the next
        versions = sorted(version for version in data.verdicts if not version.is_again)
        if unscored := {*versions} - {*data.versions, data.study.primary}:
            # A judge of battles alone is chosen on the Arena page.
            unscored &= set(preferences_of(data).versions)
            versions = [version for version in versions if version not in unscored]
    try:
        linked = resolve_judge(data, st.query_params.get("judge"), wanted)
    except VbenchError as error:
        url.warn(error.cause)
        linked = data.default_judge
    else:
        if linked not in versions:
            linked = data.default_judge
        if wanted and linked and wanted != linked.prompt:
            named = data.display.judge(linked.judge)
            url.warn(f"The judge {quoted(named)} has no version {quoted(wanted)}")
    if linked is None:
        lack = "No scores; see Arena" if preferences_of(data).versions else "No judge yet"
        st.selectbox("Judge", [], placeholder=lack, disabled=True)
        return None
    judges = data.display.ordered(JUDGE, dict.fromkeys(version.judge for version in versions))
    binding = url.bound("judge", linked.judge, judges.__contains__)
    judge = st.selectbox("Judge", judges, format_func=data.display.judge, **binding)
    prompts = [version.prompt for version in versions if version.judge == judge]
    preferred = linked.prompt if linked.prompt in prompts else prompts[0]
    prompt = st.selectbox(
        "Instructions version",
        prompts,
        help="Which wording of its instructions the judge was given.",
        **url.bound("version", preferred, prompts.__contains__),
    )
    chosen = JudgeVersion(judge, prompt)
    is_default = chosen == data.default_judge
    url.write("judge", [] if is_default else [judge])
    url.write("version", [] if is_default else [prompt])
    return chosen
