"""Which models can be told apart."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from vbench.analysis.data.sufficiency import LEAST_PROMPTS
from vbench.analysis.estimation.comparison import Comparison
from vbench.analysis.estimation.estimates import ModelEstimates
from vbench.analysis.estimation.observations import CENSUS
from vbench.analysis.view import View
from vbench.domain.report import Column, Report
from vbench.domain.vocabulary import POOLED
from vbench.reports.options import BY, SCORE
from vbench.reports.spec import ReportSpec, table_of
from vbench.stats import correction
from vbench.stats.clusters import Clusters, Ints
from vbench.stats.means import Estimate
from vbench.stats.multiple import ALPHA, holm, position_ranges, shared_ranks

POSITIONS = ("position", "position_low", "position_high")
POSITIONS_IN_WORDS = (
    "Beside each position is the range that it may truly have, by paired tests against the other "
    "models at 95%."
)
_MEASURED = ("difference", "low", "high", "p_value")
_COLUMNS = ("model_a", "model_b", "n", "paired", *_MEASURED)


def _estimate(one: ModelEstimates, target: str) -> Estimate:
    return one.score if target == "score" else one.accuracy


def best_first(models: list[ModelEstimates], target: str = "score") -> list[ModelEstimates]:
    """Sort by `score` or `correct`. Models with too few prompts come after, and with none last."""

    def order(one: ModelEstimates) -> tuple[bool, bool, float]:
        own = _estimate(one, target)
        return own.value is None, own.n < LEAST_PROMPTS, -(own.value or 0)

    return sorted(models, key=order)


def compared(
    models: list[ModelEstimates], target: str = "score"
) -> Iterator[tuple[str, str, Ints, bool, Estimate, float]]:
    """Compare each model with each one below it, on their shared families if those are enough."""
    scored = [one for one in models if _estimate(one, target).value is not None]
    samples = [None if one.method == POOLED else one.sample(target) for one in scored]
    # Most models were asked the same, so each set of families is kept once, under a number.
    sets: list[Ints] = []
    numbers: dict[bytes, int] = {}

    def numbered(families: Ints) -> int:
        number = numbers.setdefault(families.tobytes(), len(sets))
        if number == len(sets):
            sets.append(families)
        return number

    asked = [
        numbered(
            Clusters(sample.clusters if sample and one.source in CENSUS else one.families).names
        )
        for one, sample in zip(scored, samples, strict=True)
    ]

    @cache
    def common(a: int, b: int) -> int:
        return a if a == b else numbered(np.intersect1d(sets[a], sets[b], assume_unique=True))

    @cache
    def fitted(at: int, families: int) -> correction.Fit | None:
        one, sample = scored[at], samples[at]
        if families == asked[at] and one.is_corrected:
            return one.score_fit if target == "score" else one.pass_fit
        if sample is None:
            pooled, kept = one.pooled(target), np.isin(one.families, sets[families])
            return pooled.fit(one.cells[kept], one.families[kept]) if pooled else None
        known = one.scores if target == "score" else one.passes
        if families != asked[at] or len(known.cell) != len(one.cells):
            sample = sample.within(sets[families])
        found = correction.fit(sample)
        least = correction.MIN_RATED_PROMPTS if one.is_corrected else 2
        return found if found and found.n >= least else None

    for a, b in combinations(range(len(scored)), 2):
        shared, own = common(asked[a], asked[b]), (sets[asked[a]], sets[asked[b]])
        paired = len(sets[shared]) >= min(correction.MIN_RATED_PROMPTS, *map(len, own))
        first, second = (fitted(at, shared) if paired else None for at in (a, b))
        if not (first and second):
            paired, first, second = False, fitted(a, asked[a]), fitted(b, asked[b])
        if first and second:
            families = sets[shared] if paired else np.union1d(*own)
            gap, p_value = correction.difference(first, second)
            yield scored[a].model, scored[b].model, families, paired, gap, p_value


def pairwise(models: list[ModelEstimates], target: str = "score") -> pd.DataFrame:
    rows = []
    if models:
        data = models[0].view.data
        answered = np.zeros(len(data.prompts))
        for one in models:
            answered[data.cells.cluster[one.cells]] = 1
        sizes = np.bincount(data.prompts["family"], answered)
        rows = [
            (a, b, int(sizes[families].sum()), paired, gap.value, gap.low, gap.high, p_value)
            for a, b, families, paired, gap, p_value in compared(models, target)
        ]
    table = table_of(rows, _COLUMNS, _MEASURED)
    table["p_adjusted"] = holm(np.asarray(table["p_value"], np.float64))
    table["told_apart"] = table["p_adjusted"] < ALPHA
    return table.assign(prompts_needed=_prompts_needed(table))


def _prompts_needed(table: pd.DataFrame) -> "pd.Series[int]":
    """Count the prompts that would tell a pair apart four times in five, at its present gap."""
    error = (table["high"] - table["low"]) / 2 / ndtri(1 - ALPHA / 2)
    reach = ndtri(1 - ALPHA / 2 / max(1, len(table))) + ndtri(0.8)
    gap = table["difference"].where(table["difference"].abs() > 1e-9)
    needed = table["n"] * (reach * error / gap) ** 2
    tens = np.ceil(np.maximum(needed.astype(float), table["n"].astype(float) + 1) / 10) * 10
    return pd.Series(tens).where(~table["told_apart"] & (tens < 1e9)).astype("Int64")


def standings(models: list[ModelEstimates]) -> dict[str, dict[str, int]]:
    """Give the `rank` and the positions of the models that have a score. They must come best first.

    Models share a rank until a test tells them apart, and a position only on equal scores.
    """
    scored = [one for one in models if one.score.value is not None]
    place = {one.model: at for at, one in enumerate(scored)}
    gaps, p_values = np.full((2, len(scored), len(scored)), np.nan)
    for a, b, _, _, gap, p_value in compared(models):
        gaps[place[a], place[b]], p_values[place[a], place[b]] = gap.value, p_value
    is_clear = holm(p_values.ravel()).reshape(gaps.shape) < ALPHA
    beats = (is_clear & (gaps > 0)) | (is_clear & (gaps < 0)).T
    ranks = shared_ranks(list(place), lambda a, b: bool(beats[place[a], place[b]]))
    found = {model: {"rank": rank} for model, rank in ranks.items()}
    placed = [one for one in scored if one.score.n >= LEAST_PROMPTS]
    lows, highs = position_ranges(beats[: len(placed), : len(placed)])
    scores = np.array([one.score.value for one in placed], np.float64)
    for one, score, low, high in zip(placed, scores, lows, highs, strict=True):
        position = 1 + int((scores > score + 1e-9).sum())
        ends = position, min(int(low), position), max(int(high), position)
        found[one.model] |= dict(zip(POSITIONS, ends, strict=True))
    return found


def differences(view: View, by: str | None = None, score: str | None = None) -> Report:
    """One row for each slice and pair of models."""
    source = view.source(score)
    models = Comparison(view, by, source)
    tables = [pairwise(best_first(own)).assign(slice=value) for value, own in models.slices]
    table = pd.concat(tables or [pairwise([]).assign(slice=None)], ignore_index=True)
    span = 1 if source == "check" else view.criterion.scale.high - view.criterion.scale.low
    table[["low", "high"]] = table[["low", "high"]].clip(-span, span)
    unpaired = " Models that share too few prompts are compared on all of their own."
    columns = ("slice", *_COLUMNS[:3], "difference", "p_adjusted", "told_apart", "prompts_needed")
    return models.report(
        table[["slice", *table.columns[:-1]]],
        headline=columns,
        ci="95-paired-by-prompt",
        method=(
            f"Scores from {models.source_words}, paired by prompt, with 95% intervals clustered by "
            f"{view.data.unit}. p is adjusted by Holm's method for all the pairs in a slice."
            + ("" if table["paired"].all() else unpaired)
        ),
    )


DIFFERENCES = ReportSpec(
    name="differences",
    title="Paired differences between models{by}",
    table=differences,
    options=(BY, SCORE),
    columns={
        "model_a": Column("Model A"),
        "model_b": Column("Model B"),
        "prompts_needed": Column("Prompts needed to tell"),
    },
    key=(
        "Two models are told apart if their difference is beyond chance after Holm's adjustment, "
        "and the prompts needed would tell them apart four times in five at the present gap."
    ),
    needs="two scored models",
)
