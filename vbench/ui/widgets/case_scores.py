"""The verdicts and ratings on a case card, as HTML, with the score on every criterion."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from vbench.analysis.cases.browsing import Case
from vbench.analysis.view import View
from vbench.domain.records import Rating, Verdict
from vbench.domain.schema import NO_FAULT, OVERALL, Scale
from vbench.domain.study import JudgeVersion
from vbench.text.anchors import title
from vbench.text.labels import value_label
from vbench.ui.widgets.case_texts import gloss_html
from vbench.ui.widgets.safe_text import escaped, labelled, tag, tag_row, verbatim

Scores = Mapping[str, Verdict | Rating]  # one judge version's or one rater's, by criterion


def by_version(case: Case) -> dict[JudgeVersion, Scores]:
    found: dict[JudgeVersion, dict[str, Verdict]] = defaultdict(dict)
    for verdict in case.verdicts:
        found[JudgeVersion(verdict.judge, verdict.judge_prompt)][verdict.criterion] = verdict
    return dict(found)


def by_rater(case: Case) -> list[tuple[str, Scores]]:
    """Label and group the ratings. Unnamed raters are told apart by the order of their scores."""
    found: dict[tuple[str | None, int], dict[str, Rating]] = defaultdict(dict)
    seen: Counter[tuple[str | None, str]] = Counter()
    for rating in case.ratings:
        seen[rating.rater, rating.criterion] += 1
        found[rating.rater, seen[rating.rater, rating.criterion]][rating.criterion] = rating
    return [(f"Rater {name or 'unnamed'}", scores) for (name, _), scores in found.items()]


def given_score(score: float, scale: Scale) -> str:
    """Write one score with its scale, as short as a tag needs. A whole one has no decimals."""
    return f"{score:z.{0 if float(score).is_integer() else 2}f} / {scale.high}"


def score_tag(view: View, given: Verdict | Rating, prefix: str = "") -> str:
    criterion = view.settings.all_criteria[given.criterion]
    passed = given.score >= criterion.pass_mark
    text = f"{'✓' if passed else '✗'} {prefix}{given_score(given.score, criterion.scale)}"
    return tag(text, "vb-pass" if passed else "vb-fail")


def mode_tags(*given: Verdict | Rating) -> list[str]:
    modes = dict.fromkeys(one.failure_mode for one in given)
    return [tag(value_label("failure_mode", mode)) for mode in modes if mode and mode != NO_FAULT]


def has_criteria(scores: Scores) -> bool:
    return bool(scores.keys() - {OVERALL})


def score_row(view: View, who: str, scores: Scores) -> str:
    tags = [
        score_tag(view, scores[name], f"{title(name)} " if has_criteria(scores) else "")
        for name in view.settings.all_criteria
        if name in scores
    ]
    name = f'<span class="vb-caption"><bdi>{escaped(who)}</bdi></span>'
    return tag_row(name, *tags, *mode_tags(*scores.values()))


def reason(text: str | None) -> str:
    return verbatim(text, "vb-reason vb-short") if text else ""


def reasons(view: View, case: Case, scores: Scores) -> str:
    """Show each different reasoning or note once. Those on other criteria are folded."""
    first = dict.fromkeys((view.criterion.name, *view.settings.all_criteria))
    texts: dict[str, str] = {}  # each with the first criterion that has it
    for given in (scores[name] for name in first if name in scores):
        if text := given.reasoning if isinstance(given, Verdict) else given.note:
            texts.setdefault(text, given.criterion)
    blocks = {reason(text) + gloss_html(case, text): name for text, name in texts.items()}
    if len(blocks) < 2:
        return "".join(blocks)
    shown, *rest = (
        block if name == view.criterion.name else labelled(title(name), block)
        for block, name in blocks.items()
    )
    return f"{shown}<details><summary>On other criteria</summary>{''.join(rest)}</details>"


def score_block(view: View, case: Case, who: str, scores: Scores, *, folds: bool = True) -> str:
    """Show one judge version's verdict, or one rater's rating, in full."""
    why = reasons(view, case, scores)
    notes = {given.note for given in scores.values() if isinstance(given, Rating)}
    if why and folds and notes and notes.isdisjoint(case.glosses):
        why = f"<details><summary>The rater's note</summary>{why}</details>"
    return f'<div class="vb-score">{score_row(view, who, scores)}{why}</div>'
