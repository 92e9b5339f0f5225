"""A report's title and caption, for a paper's reader. All else about it goes in the methods."""

import re

import plotly.graph_objects as go

from vbench.analysis.warnings.hand_picked import HAND_PICKED
from vbench.analysis.warnings.judge_trust import wrong_and_unsure
from vbench.charts.style import shows_intervals, texts_in
from vbench.domain.report import Report
from vbench.domain.slices import fields_of
from vbench.domain.vocabulary import CODE_JUDGES
from vbench.reports.registry import REPORTS
from vbench.reports.spec import worded
from vbench.text.labels import POOLED_MARK, SOURCE_WORDS, field_label, in_words, readable, with_and

_MOST_JUDGES = 4  # versions that a caption names
_POOLED = f"{POOLED_MARK} marks an estimate that also draws on the rest of the study's ratings"


def _field_in_title(report: Report, name: str) -> str:
    label = field_label(name)
    if name == "bucket" and report.guessed:
        is_all = all(report.guessed.get(value) == 1 for value in report.table["slice"])
        label += " (guessed)" if is_all else " (partly guessed)"
    return label if label.startswith("English") else label.lower()


def title_of(report: Report, chart: str | None) -> str:
    """Give the title of one of the report's charts or, with none, of its table."""
    spec = REPORTS[report.name]
    words = (spec.charts[chart].title if chart else None) or spec.title
    field = " × ".join(_field_in_title(report, name) for name in fields_of(report.by or "slice"))
    text = worded(words, report).format(field=field, by=f", by {field}" if report.by else "")
    if report.guessed and not report.by:
        text += ", with guessed buckets"
    if report.named_criterion:
        text = f"{in_words(report.named_criterion)}: {text[0].lower()}{text[1:]}"
    if "score_source" not in report.table or report.table.empty:
        return text
    whose = SOURCE_WORDS[report.table["score_source"].iloc[0]]
    return f"{text}, {whose.replace('scored', 'decided') if 'n_battles' in report.table else whose}"


def _intervals(report: Report) -> str:
    """Say what the intervals are, from the signature's words for them."""
    kind = report.signature.ci
    if not kind.startswith("95"):
        return ""
    unit = next((one for one in ("participant", "conversation", "question") if one in kind), None)
    if "wilson" in kind:
        return "95% Wilson intervals"
    if "paired-by-prompt" in kind:  # the signature does not say what they cluster by
        return "95% intervals paired by prompt"
    if "bootstrap" in kind and "clustered" not in kind:
        return f"95% intervals from resampled {unit or 'prompt'}s"
    return f"95% intervals clustered by {unit or 'prompt'}"


def _judges(report: Report) -> str:
    """Name the judges, and say if the numbers rest on one that has not earned trust."""
    versions: dict[str, list[str]] = {}
    for version in report.judges:
        versions.setdefault(version.judge, []).append(version.prompt)
    if not versions:
        return ""
    if len(report.judges) > _MOST_JUDGES:
        return f"there are {len(report.judges)} judge versions"
    named = with_and(
        [
            report.display.judge(judge)
            + ("" if judge in CODE_JUDGES else f" (instructions {with_and(own)})")
            for judge, own in versions.items()
        ]
    )
    wrong, unsure = wrong_and_unsure(report.trust_warning)
    doubt = "disagrees with people" if wrong else "is not yet shown to agree with people"
    where = " in one or more slices" if report.by else ""
    who = "judges are" if len(versions) > 1 else "judge is"
    if report.asked.get("score") == "corrected" and "judge versions" in report.method:
        who = f"main {who}"  # the others help to predict people's scores
    return f"the {who} {named}" + (f", which {doubt}{where}" if wrong or unsure else "")


def _sentence(*clauses: str) -> str:
    text = "; ".join(clause.rstrip(".") for clause in clauses if clause)
    return text and re.sub("^[a-z](?! = )", lambda first: first[0].upper(), text) + "."


def _marks(report: Report, figure: go.Figure | None) -> tuple[bool, bool]:
    """Tell whether the figure, or else the table, shows intervals, and whether pooled values."""
    if figure is not None:
        return shows_intervals(figure), any(POOLED_MARK in text for text in texts_in(figure))
    cells = readable(report)
    text = "\n".join([*cells.columns, *cells.to_numpy().ravel()])
    return bool(re.search(r"\[[^]]*\d%?, |^95%", text, re.MULTILINE)), POOLED_MARK in text


def caption_notes(report: Report, key: str, figure: go.Figure | None) -> str:
    """Write the two sentences that follow a title: what it rests on, and what its marks mean."""
    if report.table.empty:
        return "Simulated data." if report.simulated else ""
    size, intervals = REPORTS[report.name].size(report).rstrip("."), _intervals(report)
    if not any(str(name).endswith("low") for name in report.table):
        intervals = ""
    has_intervals, is_pooled = _marks(report, figure)
    if intervals and has_intervals:
        size = f"{size}, with {intervals}".removeprefix(", with ")
    basis = _sentence(
        "Simulated data" if report.simulated else "",
        size,
        _judges(report),
        HAND_PICKED[0].lower() + HAND_PICKED[1:] if HAND_PICKED in report.method else "",
    )
    marks = _sentence(
        key,
        _POOLED if is_pooled and POOLED_MARK not in key else "",
        f"the accompanying data has {intervals}" if intervals and not has_intervals else "",
    )
    return f"{basis} {marks}".strip()
