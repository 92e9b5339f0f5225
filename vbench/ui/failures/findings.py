"""Findings on a page: the strongest at the top of Overview and Failures, and the tab of all."""

from contextlib import suppress
from dataclasses import replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from vbench.analysis.data import StudyData
from vbench.analysis.name_lookup import resolve_filters
from vbench.analysis.view import View
from vbench.analysis.warnings.judge_trust import wrong_and_unsure
from vbench.domain.errors import VbenchError
from vbench.domain.study import Filters, JudgeVersion
from vbench.domain.vocabulary import FILTER_FIELDS
from vbench.reports.findings import FINDINGS
from vbench.reports.findings.outcomes import JUDGE_ERROR, KINDS, Finding
from vbench.reports.findings.profiles import of_all_models
from vbench.reports.findings.table import SIZES, FindingsReport, detail_of, one_finding
from vbench.reports.findings.wording import plain_means, sentence
from vbench.reports.rendering import as_item
from vbench.text.labels import counted, in_words
from vbench.ui import url
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.safe_text import caption, escaped, explained, notice

_MOST_UNASKED = 100_000  # generations that are searched again on each change of filter
_WHOSE = {"judge": "the judge", "human": "people's ratings", "check": "the checks"}
_EXPECTED = (
    "A model's expected score comes from how well it does overall, and how the other models did "
    "on the same prompts."
)
_HAND_PICKED = "These cases were picked after their scores were seen, so no finding is tested here."


def _search(
    data: StudyData, filters: Filters, judge: JudgeVersion | None, threshold: float, source: str
) -> FindingsReport:
    return FINDINGS.run(View(data, filters, judge, threshold=threshold, short_names=True), source)


def _report(view: View, source: str) -> FindingsReport:
    return view.data.derived(_search, view.filters, view.judge, view.threshold, source)


def _narrowing(one: Finding) -> dict[str, str]:
    return one.where | ({"model": one.model} if one.model else {})


def _open_cases(view: View, report: FindingsReport, at: int) -> None:
    """Go to a finding's cases. The link keeps its kind, and the filters that it was found under."""
    one = report.found[at]
    before = [f"{name}={value}" for name, own in view.filters.active().items() for value in own]
    shown = {"view": "all", "score": report.asked["score"]}
    if one.kind == JUDGE_ERROR:
        shown = {"view": "judge-disagrees"}
    origin = {"found": one.kind, "found_under": before}
    url.go_to("failures", {**url.narrowed_to(_narrowing(one)), **shown, **origin})


def _row(key: object) -> DeltaGenerator:
    return st.container(
        horizontal=True, vertical_alignment="center", gap="xsmall", key=f"found_{key}"
    )


def _sentence(text: str, detail: str = "") -> None:
    more = f'<br><span class="vb-caption">{escaped(detail)}</span>' if detail else ""
    st.html(f'<p class="vb-found">{explained(text)}{more}</p>')


def _line(view: View, report: FindingsReport, at: int, *, in_full: bool = False) -> None:
    row, detail = report.records[at], detail_of(report.records[at])
    with _row(at):
        _sentence(report.phrases[row["finding"]], plain_means(report.found[at]) if in_full else "")
        with st.container(horizontal=True, gap="xsmall", wrap=False, width="content"):
            if st.button("Read cases", key=f"cases_of_{at}", size="small"):
                _open_cases(view, report, at)
            item = as_item(one_finding(report, detail), "finding", **detail)
            report_blocks.pin_button(item, f"finding_{at}")


def _opened_finding(view: View, source: str) -> bool:
    """Repeat the finding whose cases these are, since a search within them would not show it."""
    kind, before = st.query_params.get("found"), st.query_params.get_all("found_under")
    now = {n: own for n, own in view.filters.active().items() if n not in view.hand_picked_by}
    with suppress(VbenchError):  # the link names a value that the study no longer has
        filters = resolve_filters(view.data, Filters.from_arguments({"where": before}))
        report = _report(replace(view, filters=filters), source) if kind in KINDS else None
        for one in report.found if report else ():
            if (one.kind, Filters.of(filters.active() | _narrowing(one))) == (
                kind,
                Filters.of(now),
            ):
                with _row("open"):
                    _sentence(sentence(one), plain_means(one))
                    if st.button(
                        "Back to the findings", icon=":material/arrow_back:", size="small"
                    ):
                        kept = {
                            n: v for n, v in url.shared_params().items() if n not in FILTER_FIELDS
                        }
                        url.rerun_at({**kept, "where": before, "tab": "findings"})
                return True
    url.write("found", [])
    url.write("found_under", [])
    return False


def strongest(view: View, source: str) -> None:
    """Show the strongest finding of each kind, or what size of one could have been seen."""
    if st.session_state["page"] == "Failures" and _opened_finding(view, source):
        return
    if view.hand_picked_by:
        caption(_HAND_PICKED)
        return
    whole = of_all_models(view)
    if whole.filters.active() and whole.n_generations > _MOST_UNASKED:
        url.link_to("failures", "Search these generations for findings", tab="findings")
        return
    report = _report(view, source)
    with st.container(gap="xxsmall"):
        first = {one.kind: at for at, one in reversed(list(enumerate(report.found)))}
        for at in (first[kind] for kind in KINDS if kind in first):
            _line(view, report, at)
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            whose = [_whose(report)] if first.keys() - {JUDGE_ERROR} else []
            absent = [
                said for kind, said in report.absent.items() if view.judge or kind != JUDGE_ERROR
            ]
            caption(" ".join([*whose, *absent]))
            if report.found and st.session_state["page"] != "Failures":
                label = f"See {counted(len(report.found), 'finding')}"
                url.link_to("failures", label, tab="findings")


def _whose(report: FindingsReport) -> str:
    wrong, unsure = wrong_and_unsure(report.trust_warning)
    doubt = ", which is not yet trusted" if unsure else ""
    doubt = ", which disagrees with people" if wrong else doubt
    return f"These findings use scores from {_WHOSE[report.asked['score']]}{doubt}."


def findings_tab(view: View, source: str) -> None:
    if view.hand_picked_by:
        notice("info", f"{_HAND_PICKED} Remove that filter in the sidebar.")
        return
    report = _report(view, source)
    if not report.found:
        notice("info", "\n".join(report.absent.values()))
        report_blocks.method_button(report, "findings")
        return
    report_blocks.warnings(report)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        caption(_whose(report))
        with st.popover("How to read them", size="small"):
            st.html(f'<p class="vb-method">{explained(f"{_EXPECTED} {SIZES}")}</p>')
    for kind in (one for one in KINDS if view.judge or one != JUDGE_ERROR):
        with st.container(gap="xsmall"):
            st.markdown(f"**{in_words(kind)}s**")
            for at in (at for at, one in enumerate(report.found) if one.kind == kind):
                _line(view, report, at, in_full=True)
            if kind in report.absent:
                caption(report.absent[kind])
    names = {
        ";".join(detail_of(row).values()): (row, report.phrases[row["finding"]].rpartition(" (")[0])
        for row in report.records
    }
    labels = {key: label for key, (_, label) in names.items()}
    detail = detail_of(names[url.choice("Chart", "finding", labels, dropdown=True)][0])
    report_blocks.chart(one_finding(report, detail), "finding_chart", "finding", **detail)
    report_blocks.folded_table("All findings as a table", lambda: report, "findings")
