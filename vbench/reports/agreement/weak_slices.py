"""Where is a judge clearly worse than elsewhere? Each slice is tested against the rest."""

from dataclasses import asdict, dataclass, fields, replace
from operator import attrgetter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vbench.analysis.judges import among, model_judges, with_instructions
from vbench.analysis.view import View, naming
from vbench.analysis.warnings.comparability import design_warnings
from vbench.domain.errors import listing
from vbench.domain.report import Column, Report, Row
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import UNKNOWN
from vbench.reports.agreement.terms import USED
from vbench.reports.options import BY, MATCHING
from vbench.reports.spec import ReportSpec, table_of
from vbench.reports.wording import judge_of
from vbench.stats.clusters import Floats, Ints
from vbench.stats.correction import MIN_RATED_PROMPTS
from vbench.stats.excess import excess_p_values, side_means
from vbench.stats.multiple import ALPHA, holm
from vbench.text.labels import counted, slice_phrase, with_and

ALONE, TOGETHER = "alone", "together"
# The fields that are always searched. Equal slices count as the first.
_FIELDS = ("bucket", "band", "language", "state", "model")
_MOST_SLICES = 100  # of one field, those with the most rated prompts
_MOST_STRATA = 10  # steps of people's scale
_SHARE_JUDGED = 0.9  # of the main version's pairs, for another version to be taken with it
_MOST_NAMED = 4


@dataclass(frozen=True, slots=True)
class SliceTest:
    """A slice against the rest, for the main judge version `ALONE` or for several `TOGETHER`."""

    field: str
    value: str
    name: str  # for people
    versions: str
    n_versions: int
    n_prompts: int
    rms_gap: float
    rms_gap_elsewhere: float
    pass_mismatch: float
    pass_mismatch_elsewhere: float
    measure: str  # the one of those two that has the smaller p
    p_adjusted: float  # before the search has ended, not yet adjusted

    @property
    def is_clear(self) -> bool:
        return self.p_adjusted < ALPHA


@dataclass(frozen=True, slots=True)
class _Slice:
    field: str
    value: str
    name: str
    n_prompts: int
    has_pair: NDArray[np.bool_]


def main_version(view: View, versions: list[JudgeVersion]) -> JudgeVersion | None:
    """Choose the version that a finding is about: the view's, the primary one, or the first."""
    rated = (one for one in versions if len(view.pairs(one)))
    if view.judge in versions:
        return view.judge
    if (usual := view.data.default_judge) and usual in versions and len(view.pairs(usual)):
        return usual
    return next(rated, next(iter(versions), None))


def search(view: View, by: str | None, versions: list[JudgeVersion]) -> list[SliceTest]:
    """Test the slices of the filter bar's fields, the user's own and `by`, clearest first."""
    if (main := main_version(view, versions)) is None or (pairs := view.pairs(main)).empty:
        return []
    own = pairs["judge"].to_numpy()[None]
    several = np.array(list(comparable_scores(view, pairs, versions, main).values()))
    if len(several) < 2:
        tests = _tests(view, pairs, _slices(view, pairs, by), [own])
    elif (judged := np.isfinite(several).all(axis=0)).all():
        tests = _tests(view, pairs, _slices(view, pairs, by), [own, several])
    else:
        slices, shared = _slices(view, pairs, by), pairs[judged]
        kept = {(one.field, one.value) for one in slices}
        fewer = [one for one in _slices(view, shared, by) if (one.field, one.value) in kept]
        tests = _tests(view, pairs, slices, [own])
        tests += _tests(view, shared, fewer, [several[:, judged]])
    # Each test is the better of two measures, so its p counts twice.
    adjusted = holm(np.array([2 * one.p_adjusted for one in tests]))
    ordered = sorted(zip(tests, adjusted, strict=True), key=lambda pair: pair[0].p_adjusted)
    return [replace(one, p_adjusted=float(p)) for one, p in ordered]


def marks(
    view: View, by: str, versions: list[JudgeVersion], tests: list[SliceTest]
) -> dict[tuple[str, str, str], str]:
    """By slice of `by`, judge and prompt, say how a version was found to be clearly worse."""
    found = [one for one in tests if one.field == by and one.is_clear]
    if not found or (main := main_version(view, versions)) is None:
        return {}
    together = list(comparable_scores(view, view.pairs(main), versions, main))
    return {
        (one.value, version.judge, version.prompt): how
        for how, tested in ((TOGETHER, together), (ALONE, [main]))
        for one in found
        for version in tested
        if one.versions == how
    }


def comparable_scores(
    view: View, pairs: pd.DataFrame, versions: list[JudgeVersion], main: JudgeVersion
) -> dict[JudgeVersion, Floats]:
    """Give the scores of the versions to take together, which are models that judged these pairs.

    A panel would count its members twice, and code has weaknesses of another kind.
    """
    data, rows = view.data, pairs["row"].to_numpy()
    models = model_judges(data, versions)
    scores = {one: data.judged(one)[0][rows] for one in models if main in models}
    return {one: own for one, own in scores.items() if np.isfinite(own).mean() >= _SHARE_JUDGED}


def _slices(view: View, pairs: pd.DataFrame, by: str | None) -> list[_Slice]:
    """List the slices that have enough rated prompts, and leave enough outside."""
    rows, clusters = pairs["row"].to_numpy(np.int64), pairs["cluster"].to_numpy(np.int64)
    found: dict[bytes, _Slice] = {}
    for field in dict.fromkeys(filter(None, (by, *_FIELDS, *view.data.own_fields))):
        labels, guessed = view.labels(field, rows), view.guessed(field)
        values, codes = labels.categories.tolist(), labels.codes
        prompt, code = np.divmod(pd.unique(clusters * len(values) + codes), len(values))
        inside, slices_of_prompt = np.bincount(code, minlength=len(values)), np.bincount(prompt)
        wholly_inside = np.bincount(code, slices_of_prompt[prompt] == 1, len(values))
        least = np.minimum(inside, np.count_nonzero(slices_of_prompt) - wholly_inside)
        for at in sorted(np.argsort(-inside, kind="stable")[:_MOST_SLICES].tolist()):
            if least[at] >= MIN_RATED_PROMPTS and values[at] != UNKNOWN:
                name = slice_phrase(field, values[at], guessed, view.display)
                one = _Slice(field, values[at], name, int(inside[at]), codes == at)
                found.setdefault(one.has_pair.tobytes(), one)
    return list(found.values())


def strata(view: View, human: Floats) -> Ints:
    """Group people's scores by the point or, on a long or fractional scale, by the tenth.

    No group lies on both sides of the pass mark.
    """
    scale = view.criterion.scale
    steps = (human - scale.low) / (scale.high - scale.low) * _MOST_STRATA
    return np.asarray(2 * np.floor(steps + 0.5) + (human >= view.criterion.pass_mark), np.int64)


def _tests(
    view: View, pairs: pd.DataFrame, slices: list[_Slice], scorers: list[Floats]
) -> list[SliceTest]:
    """Test each scorer's two losses. A scorer has a row of scores for each of its versions."""
    if not slices:
        return []
    human, weights, clusters = (pairs[name].to_numpy() for name in ("human", "weight", "cluster"))
    inside, mark = np.array([one.has_pair for one in slices]).T.copy(), view.criterion.pass_mark
    losses = np.array(
        [
            loss.mean(axis=0)
            for scores in scorers
            for loss in ((scores - human) ** 2, (scores >= mark) != (human >= mark))
        ]
    )
    p_values = excess_p_values(losses, inside, strata(view, human), weights, clusters)
    if (likely := p_values.min(axis=0) < ALPHA).any():
        # Comparing by a noisy rating can blame a judge for a slice's level, so the plain
        # comparison must agree.
        as_one = np.zeros(len(human), np.int64)
        plain = excess_p_values(losses, inside[:, likely], as_one, weights, clusters)
        p_values[:, likely] = np.where(plain < ALPHA, p_values[:, likely], 1.0)
    members = inside.astype(np.float64)
    means = np.array([side_means(loss, members, weights) for loss in losses]).clip(min=0)
    return [
        SliceTest(
            field=one.field,
            value=one.value,
            name=one.name,
            versions=ALONE if len(scores) == 1 else TOGETHER,
            n_versions=len(scores),
            n_prompts=one.n_prompts,
            rms_gap=float(squares[0, at] ** 0.5),
            rms_gap_elsewhere=float(squares[1, at] ** 0.5),
            pass_mismatch=float(mismatches[0, at]),
            pass_mismatch_elsewhere=float(mismatches[1, at]),
            measure="rms_gap" if p[0, at] < p[1, at] else "pass_mismatch",
            p_adjusted=float(min(p[:, at])),
        )
        for scores, (squares, mismatches), p in zip(
            scorers, np.split(means, len(scorers)), np.split(p_values, len(scorers)), strict=True
        )
        for at, one in enumerate(slices)
    ]


def _figures(one: SliceTest) -> str:
    if one.measure == "rms_gap":
        return (
            f"the score is typically {one.rms_gap:.2f} points off people's there, against "
            f"{one.rms_gap_elsewhere:.2f} elsewhere"
        )
    return (
        f"judge and people disagree on whether an answer passes {one.pass_mismatch:.0%} of the "
        f"time there, against {one.pass_mismatch_elsewhere:.0%} elsewhere"
    )


def _evidence(one: SliceTest) -> str:
    return f"{_figures(one)} ({counted(one.n_prompts, 'rated prompt')})"


def where_worse(tests: list[SliceTest], judge: str) -> str:
    """Say where the judge is clearly worse than elsewhere, or that no such slice was found."""
    if not tests:
        return (
            f"No slice can be compared with the rest yet: that takes {MIN_RATED_PROMPTS} rated "
            "prompts in it, and as many outside it."
        )
    alone = {(one.field, one.value): one for one in tests if one.versions == ALONE}
    own = list(filter(attrgetter("is_clear"), alone.values()))
    shared = [one for one in tests if one.is_clear and not alone[one.field, one.value].is_clear]
    if not own and not shared:
        return (
            f"{judge} is not clearly worse than elsewhere on any of the "
            f"{counted(len(alone), 'slice')} searched. More ratings could still show a weak one."
        )
    sentences = []
    if own:
        sentences.append(f"{judge} is clearly worse on {own[0].name}: {_evidence(own[0])}.")
        if own[1:]:
            sentences.append(f"It is also clearly worse on {_names(own[1:])}.")
    if shared:
        first = shared[0]
        opening = f"Taken together, the {first.n_versions} judge versions are"
        if own:
            return " ".join([*sentences, f"{opening} worse on {_names(shared)} too."])
        sentences.append(f"{opening} clearly worse on {first.name}: {_evidence(first)}.")
        if shared[1:]:
            sentences.append(f"They are also clearly worse on {_names(shared[1:])}.")
        sentences.append(f"The ratings do not show that for {judge} alone.")
    return " ".join(sentences)


def _names(tests: list[SliceTest]) -> str:
    names = [one.name for one in tests]
    if len(names) > _MOST_NAMED + 1:
        return listing(names, _MOST_NAMED)
    return with_and(names)


def weak_slices(
    view: View, by: str | None = None, versions: list[JudgeVersion] | None = None
) -> Report:
    """One row for each slice searched, for the main version and for the versions together."""
    asked = naming(versions)
    versions = among(view.data, versions)
    tests, main = search(view, by, versions), main_version(view, versions)
    columns = [one.name for one in fields(SliceTest)]
    floats = [one.name for one in fields(SliceTest) if one.type is float]
    searched = sorted({one.field for one in tests})
    guessed = {field: view.guessed(field) for field in searched}
    real_names = [slice_phrase(one.field, one.value, guessed[one.field]) for one in tests]
    rows = [asdict(one) | {"name": name} for one, name in zip(tests, real_names, strict=True)]
    table = table_of(rows, columns, floats)
    used = [view.pairs(one)[USED] for one in versions]
    used += [view.with_slices(view.ratings, ["identity"], field) for field in searched]
    whose = {"judge": main.judge if main else "", "judge_prompt": main.prompt if main else ""}
    report = view.report(
        table.assign(clearly_worse=table["p_adjusted"] < ALPHA, **whose),
        used=pd.concat(used) if used else view.ratings[["human"]],
        headline=("name", "versions", "clearly_worse", "p_adjusted", "n_prompts", *floats[:4]),
        judges=versions,
        asked=asked | {"by": by},
        ci="score-test-clustered-by-prompt-holm",
        method=(
            "Each slice is tested against the rest, among answers that people scored alike, with "
            "clustering by prompt and the sampling weights. The typical gap is the root mean "
            "square of the judge's score minus the person's. Rows marked alone are of "
            f"{with_instructions(view.display, main)}, and those marked together are the mean over "
            "the judge versions. p is adjusted by Holm's method for all rows and both measures. A "
            "slice is clearly worse only if its plain figures differ too."
        ),
        warnings=design_warnings(view.ratings),
    )
    shown = dict(zip(real_names, (one.name for one in tests), strict=True))
    return replace(report, phrases=shown)


def _finding(report: Report) -> str:
    names = [one.name for one in fields(SliceTest)]
    rows: list[Row] = [row | {"name": report.phrases[row["name"]]} for row in report.records]
    tests = [SliceTest(**{name: row[name] for name in names}) for row in rows]
    return where_worse(tests, judge_of(report, report.records[0]) if tests else "")


WEAK_SLICES = ReportSpec(
    name="weak-slices",
    title="Slices on which the judge is worse than elsewhere",
    table=weak_slices,
    options=(BY, MATCHING),
    columns={
        "name": Column("Slice"),
        "n_prompts": Column("Rated prompts"),
        "rms_gap": Column("Typical gap"),
        "rms_gap_elsewhere": Column("Gap elsewhere"),
        "pass_mismatch": Column("Pass or fail differs", "z.1%"),
        "pass_mismatch_elsewhere": Column("Differs elsewhere", "z.1%"),
    },
    finding=_finding,
    key=(
        "The typical gap is the root mean square of the judge's score minus a person's, and a "
        "slice is clearly worse if its excess over the rest is beyond chance after Holm's "
        "adjustment."
    ),
    needs=f"slices with {MIN_RATED_PROMPTS} rated prompts inside and outside",
    one_judge=False,
    opens_with_finding=True,
)
