"""Findings in sentences."""

from collections.abc import Mapping

from vbench.domain.display import REAL_NAMES, Display
from vbench.reports.findings.outcomes import (
    ACCURACY,
    DISTANCE,
    HARD_SLICE,
    JUDGE_ERROR,
    MISMATCH,
    SCORE,
    SHARES,
    WEAK_MODEL,
    Finding,
    Outcome,
)
from vbench.reports.findings.profiles import LEAST_PROMPTS
from vbench.text.labels import counted, field_label, field_value_label, guess_mark, out_of

_BEFORE = ("band", "language", "bucket")  # these go before the noun, in this order
_AFTER = {
    "state": "from {}",
    "age_band": "by people aged {}",
    "fluency": "by people with {} English",
    "primary_language": "by speakers of {}",
    "prompt_length": "of {}",
    "english_share": "that are {}",
}
_ONE_SIDED = 0.5  # the leniency at which three quarters of the judge's errors go one way
_MOST_OF_IT = 0.8  # of a size, which the plain means must show for it to need no explaining
_NONE = {
    WEAK_MODEL: "no model clearly worse than expected",
    HARD_SLICE: "none clearly hard for all models",
    JUDGE_ERROR: "none where the judge clearly strays",
}
_CONSTANT = {
    WEAK_MODEL: "The gaps between the models are the same on every prompt.",
    HARD_SLICE: "Every prompt has the same mean score.",
    JUDGE_ERROR: "The judge's distance from people is the same everywhere.",
}
_NEEDS = {
    WEAK_MODEL: "The search for weak models needs two models with scores on the same {} prompts",
    HARD_SLICE: "The search for hard slices needs {} scored prompts",
    JUDGE_ERROR: "The search for the judge's errors needs {} judged and rated prompts",
}


def slice_in_words(
    where: Mapping[str, str], guessed: float | None = None, display: Display = REAL_NAMES
) -> str:
    """Name a slice of one field or two, as in `Math prompts from Kerala`."""
    labels = {name: field_value_label(name, value, display) for name, value in where.items()}
    if "bucket" in labels:
        labels["bucket"] += guess_mark(guessed)
    if (model := labels.pop("model", None)) is not None and not labels:
        return f"{model}'s answers"
    before = [labels.pop(name) for name in _BEFORE if name in labels]
    after = [_AFTER[name].format(labels.pop(name)) for name in _AFTER if name in labels]
    own = " and ".join(f"{field_label(name).lower()} is {one}" for name, one in labels.items())
    prompts = " ".join([*before, "prompts", *after, *([f"where {own}"] if own else [])])
    return prompts if model is None else f"{model}'s answers to {prompts}"


def name_of(one: Finding) -> str:
    return slice_in_words(one.where, one.guessed, one.display)


def _sizes(is_share: bool, *sizes: float) -> list[str]:
    """Write sizes without their signs, the first with its unit."""
    numbers = [f"{100 * abs(one):.0f}" if is_share else f"{abs(one):.2f}" for one in sizes]
    return [f"{numbers[0]} {'percentage points' if is_share else 'points'}", *numbers[1:]]


def sentence(one: Finding) -> str:
    name, model = name_of(one), one.display.model(one.model or "")
    ends = sorted((one.size.low, one.size.high), key=abs)
    size, near, far = _sizes(one.measure in SHARES, one.size.effect, *ends)
    prompts = counted(one.n, "rated prompt" if one.kind == JUDGE_ERROR else "prompt")
    evidence = f"(95% interval {near} to {far}; {prompts})"
    if one.kind == WEAK_MODEL:
        return f"{model} scores {size} lower than expected on {name} {evidence}."
    if one.kind == HARD_SLICE:
        # Where other slices are hard too, the rest of the study is not what this one is held to.
        is_plain = one.inside - one.elsewhere < _MOST_OF_IT * one.size.observed
        against = "" if is_plain else ", compared with prompts in no hard slice"
        loss = f"the average model loses {size}{against}"
        return f"{name[0].upper()}{name[1:]} are hard: {loss} {evidence}."
    who, verb = "The judge", "strays"
    if one.n_versions != 1:
        who, verb = f"Together, the {one.n_versions} judge versions", "stray"
    leaning = ""
    if abs(one.leniency) >= _ONE_SIDED:
        leaning = f", mostly too {'lenient' if one.leniency > 0 else 'harsh'}"
    how = (
        f"its scores are {size} further off than usual"
        if one.n_versions == 1
        else f"their scores are {size} further off than usual"
    )
    if one.measure == MISMATCH:
        how = f"they disagree on whether an answer passes {size} more often than usual"
    return f"{who} {verb} from people on {name}{leaning}: {how} {evidence}."


def plain_means(one: Finding) -> str:
    """Give the figures that a reader can check against the cases, and any rival slice."""
    inside, elsewhere = (
        f"{mean:.0%}" if one.measure in SHARES else f"{mean:.2f}"
        for mean in (one.inside, one.elsewhere)
    )
    what = {
        SCORE: "mean score",
        ACCURACY: "share of right answers",
        DISTANCE: "mean distance from people's score",
        MISMATCH: "share on which pass or fail differs from people's",
    }[one.measure]
    if one.measure == SCORE:
        inside = out_of(one.inside, one.scale)
    whose = f"{one.display.model(one.model or '')}'s" if one.kind == WEAK_MODEL else "The"
    said = f"{whose} {what} is {inside} there, and {elsewhere} elsewhere."
    if one.rival is None:
        return said
    rival = slice_in_words(one.rival, display=one.display)
    return f"{said} An overlapping slice would explain that about as well: {rival}."


def absent(kind: str, outcome: Outcome, source: str, *, is_narrowed: bool) -> str:
    """Say that a search found nothing and what it could have found, or why there was none."""
    if outcome.is_constant:
        return _CONSTANT[kind]
    if (seen := outcome.detectable) is None:
        return f"{_NEEDS[kind].format(LEAST_PROMPTS)} in a slice, and {LEAST_PROMPTS} outside it."
    slices = counted(outcome.n_slices, "narrower slice" if is_narrowed else "slice")
    opening = "Within these filters, the" if is_narrowed else "The"
    none = f"{opening} search of {slices} found {_NONE[kind]}"
    change, unit = ("rise", "rated answer") if kind == JUDGE_ERROR else ("loss", "prompt")
    typical = f"a typical slice, of {counted(seen[1], unit)}"
    if seen[0] >= outcome.widest:
        return f"{none}, but on {typical}, no {change} is large enough to be seen."
    [size] = _sizes(source == "check" and kind != JUDGE_ERROR, seen[0])
    return (
        f"{none}. On {typical}, a {change} of {size} would be found four times in five, so smaller "
        "ones may be missed."
    )
