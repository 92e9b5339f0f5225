"""Saying so wherever a result rests on a judge that has not earned trust."""

from collections.abc import Iterable

from vbench.analysis.estimation.pairs import PairArrays
from vbench.analysis.estimation.provenance import has_scores
from vbench.analysis.view import View
from vbench.domain.display import Display
from vbench.domain.study import JudgeVersion
from vbench.stats import kappa
from vbench.stats.means import Estimate
from vbench.text.labels import marked_slice, number

_NOT_YET = "Not enough ratings yet: "
_MOST_LISTED = 12


def judge_trust(view: View, by: str | None) -> dict[str, tuple[str, Estimate]]:
    """For each slice, the trust in the view's judge and the κ behind it."""
    view = view.split(by)
    found = dict.fromkeys(view.parts(by), ("too few", Estimate()))
    if view.judge:
        paired = PairArrays(view, view.judge)
        for value, rows in view.slice_rows(paired.frame, by).items():
            quadratic = kappa.quadratic_kappa(paired.pairs(rows), view.seed)
            trust = kappa.trust(quadratic, paired.generations(rows), view.threshold)
            found[value] = trust, quadratic
    return found


def doubt_in_words(trust: str, quadratic: Estimate) -> str:
    if trust == "too few":
        return "too few ratings"
    if trust == "undecided" and quadratic.low is not None:
        return f"agreement κ could be {quadratic.low:z.2f} to {quadratic.high:z.2f}"
    return f"agreement κ {number('kappa', quadratic.value)}"


def _listed(places: list[str]) -> str:
    if len(places) > _MOST_LISTED + 1:
        places = [*places[:_MOST_LISTED], f"and {len(places) - _MOST_LISTED:,} more"]
    return "; ".join(places)


def doubts_in_words(
    doubts: Iterable[tuple[JudgeVersion, str, str]],
    display: Display,
    subject: str = "this",
    before: str = "on ",
) -> str:
    """Say where judges disagree with people and then, apart, where ratings are still too few.

    Each doubt is a judge, its trust in a place, and that place in words.
    """
    wrong: dict[str, list[str]] = {}
    unsure: dict[str, list[str]] = {}
    for judge, trust, place in dict.fromkeys(doubts):
        if trust != "trusted":
            places = wrong if trust == "unreliable" else unsure
            places.setdefault(display.version(judge), []).append(place)
    sentences = [
        f"{subject.capitalize()} rests on the judge {judge}, which disagrees with people and is "
        f"not trusted {before}{_listed(places)}."
        for judge, places in wrong.items()
    ]
    sentences += [
        f"{_NOT_YET}{subject} rests on the judge {judge}, which is neither trusted nor ruled out "
        f"{before}{_listed(places)}."
        for judge, places in unsure.items()
    ]
    return " ".join(sentences)


def wrong_and_unsure(warning: str) -> tuple[str, str]:
    """Divide a trust warning into what says that the judge is wrong, and what lacks ratings."""
    wrong, opening, unsure = warning.partition(_NOT_YET)
    return wrong.strip(), opening + unsure


def trust_warning(view: View, by: str | None, source: str) -> str:
    if source != "judge" or view.judge is None or not has_scores(view, source):
        return ""
    if view.pairs(view.judge).empty:
        return (
            f"{_NOT_YET}this rests on the judge {view.display.version(view.judge)}, which has not "
            "been checked against people here."
        )
    guessed, doubts = view.guessed(by), []
    for value, (trust, quadratic) in judge_trust(view, by).items():
        place = marked_slice(by, value, guessed, view.display) if by else "here"
        doubts.append((view.judge, trust, f"{place} ({doubt_in_words(trust, quadratic)})"))
    return doubts_in_words(doubts, view.display, before="on " if by else "")


def policy_trust_warning(view: View, source: str) -> str:
    """Name the buckets and bands on which a routing policy rests on an untrusted judge."""
    if source != "judge" or view.judge is None:
        return ""
    if view.pairs(view.judge).empty:
        return trust_warning(view, None, source)
    guessed = {by: view.guessed(by) for by in ("bucket", "band")}
    doubts = [
        (view.judge, trust, marked_slice(by, value, guessed[by], view.display))
        for by in guessed
        if len(view.data.values[by]) > 1
        for value, (trust, _) in judge_trust(view, by).items()
    ] or [(view.judge, trust, "these prompts") for trust, _ in judge_trust(view, None).values()]
    return doubts_in_words(doubts, view.display, "the policy")
