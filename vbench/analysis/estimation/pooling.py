"""People's scores in cells that have too few ratings, from a mixed model of the whole study.

The model is fitted once for the fields that a report filters and splits by. So a pooled cell has
the same value whether a filter or a split picks it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from vbench.analysis.data import StudyData
from vbench.analysis.data.sufficiency import thinly_rated_models
from vbench.analysis.estimation import observations
from vbench.analysis.estimation.predictors import covering, judged_models, predictors, rated_values
from vbench.stats import mixed_model
from vbench.stats.clusters import Clusters, Floats, Ints
from vbench.stats.correction import MIN_RATED_PROMPTS, Fit

USUAL_FIELDS = ("bucket", "band", "language")  # rounds are drawn by these, and judges err by them
_ROOM_FOR_EXTRAS = 1500  # effects in all; the time to fit grows with the cube of that
# What we expect of each term before any rating: its standard deviation ÷ that of the noise.
_FEATURE, _JUDGES_IN_CELL, _SLICE = 0.2, 0.7, 0.2
_MODEL, _MODEL_IN_SLICE, _MINOR, _WIDE = 0.5, 0.15, 0.1, 0.7

Term = tuple[str, ...]  # the fields whose combinations each have an effect


@dataclass(frozen=True, eq=False)
class Pooled:
    """An estimate of people's mean in each of a study's cells, with what makes it uncertain."""

    values: Floats
    unknown: Floats  # the share of the cell that nobody rated
    variances: Floats  # of the scatter of that share about the model
    groups: Ints  # the cell's model and slice
    loadings: Floats  # groups × independent errors of the coefficients
    noise: float  # the variance of one rating about the model
    degrees: float

    def shared(self, cells: Ints) -> Floats:
        """Give the loadings of a sum of cells."""
        counts = np.bincount(self.groups[cells])
        present = np.flatnonzero(counts)
        return np.asarray(counts[present] @ self.loadings[present])

    def fit(self, cells: Ints, families: Ints) -> Fit:
        """Estimate the mean of some cells, for prompts like theirs."""
        values, clusters, size = self.values[cells], Clusters(families), len(cells)
        value, n = float(values.mean()), len(clusters)
        deviations = clusters.totals(values - value) / size
        influence = deviations * (n / max(n - 1, 1)) ** 0.5
        shared, own = self.shared(cells) / size, float(self.variances[cells].sum()) / size**2
        sampling, modelled = float(influence @ influence), float(shared @ shared) + own
        doubt = sampling**2 / max(n - 1, 1) + modelled**2 / self.degrees
        return Fit(
            value=value,
            clusters=clusters.names,
            influence=influence,
            n=n,
            # One more than Satterthwaite's degrees of freedom.
            effective_n=1 + (sampling + modelled) ** 2 / doubt if doubt > 1e-24 else n,
            unseen=1,  # so that a few equal ratings do not give certainty
            parts=clusters.totals(values) / size,
            shared=shared,
            own=own,
        )


@dataclass(frozen=True, eq=False)
class _Cells:
    """What each cell's ratings and checks say, and the predictors of the rest of it.

    All but the last are sums over its generations, divided by its size.
    """

    known: Floats
    unknown: Floats
    predictors: NDArray[np.float32]
    judged: Floats | None  # the judges' mean, over all of the cell
    of_rated: NDArray[np.float32]  # the predictors of each rated generation


def _cells(data: StudyData, target: str, with_judges: bool) -> _Cells:
    cells, every = data.cells, data.derived(predictors, with_judges)
    rows, values, _ = rated_values(data, target)
    known = data.spread(rows, values)
    if target == "correct" and data.has_checks:
        known = np.fmax(known, observations.checks_passed(data))
    sizes, is_unknown = cells.runs.count, np.isnan(known)
    sums = [cells.totals(column * is_unknown) / sizes for column in every]
    return _Cells(
        cells.totals(known) / sizes,
        cells.totals(is_unknown) / sizes,
        np.array(sums, np.float32).reshape(-1, len(cells)),
        cells.totals(every[0]) / sizes if with_judges and data.derived(covering) else None,
        every[:, rows],
    )


def _levels(data: StudyData, term: Term) -> NDArray[np.int32]:
    """Number each cell's combination of these fields' values, from 0."""
    labels = data.fields[term[-1]].of_cells(data.cells)
    before = data.derived(_levels, term[:-1]).astype(np.int64) if len(term) > 1 else 0
    combined = before * len(labels.categories) + labels.codes.astype(np.int64)
    return Clusters(combined).places.astype(np.int32)


def _terms(data: StudyData, fields: Term) -> dict[Term, float]:
    """Choose the effects, each with its prior."""
    terms: dict[Term, float] = {("model",): _MODEL if fields else _WIDE}
    for name in fields:  # which share what we expect of a model's ups and downs
        terms |= {(name,): _SLICE, ("model", name): _MODEL_IN_SLICE / len(fields) ** 0.5}
    extras = {fields: _MINOR, ("model", *fields): _MINOR} if len(fields) > 1 else {}
    for name in USUAL_FIELDS:
        if name not in fields and len(data.values[name]) > 1:
            extras |= {(name,): _SLICE, ("model", name): _MINOR}
    for term, prior in extras.items():
        if sum(data.derived(_size, one) for one in (*terms, term)) <= _ROOM_FOR_EXTRAS:
            terms[term] = prior
    return terms


def _size(data: StudyData, term: Term) -> int:
    return int(data.derived(_levels, term).max()) + 1


def _evidence(weights: Floats, strata: NDArray[np.int32]) -> Floats:
    """Scale the weights of each stratum to add up to its effective size (Kish's)."""
    totals, squares = (np.bincount(strata, x)[strata] for x in (weights, weights**2))
    return np.asarray(weights * totals / squares, np.float64)


def _of_whole_cells(
    data: StudyData, terms: list[Term], judged: Floats | None
) -> tuple[Floats, list[float]]:
    """Give the predictors that a cell's generations share, and their priors."""
    columns, priors = [np.ones(len(data.cells))], [np.inf]
    if judged is not None:
        # A judge that misses faults understates the gaps between models and between slices, by
        # more than its slope within one shows.
        for level in (data.derived(_levels, term) for term in terms):
            columns.append((np.bincount(level, judged) / np.bincount(level))[level])
            priors.append(_JUDGES_IN_CELL)
    unjudged = np.flatnonzero(~judged_models(data) & (judged is not None))
    for model in np.union1d(unjudged, data.derived(thinly_rated_models)):
        columns.append(np.asarray(data.cells.model == model, np.float64))
        priors.append(_WIDE)
    return np.array(columns), priors


def _indicators(rows: Ints, levels: NDArray[np.int32], weights: Floats, size: int) -> csr_array:
    return csr_array((weights, (rows, levels)), (rows.max() + 1, size))


def pool(data: StudyData, target: str, fields: Term, with_judges: bool) -> Pooled | None:
    """Fit `score` or `correct`, or give None if the study has too few ratings."""
    rows, values, weights = rated_values(data, target)
    cells, scale = data.cells, data.criterion.scale
    cell = cells.of_generation[rows]
    families = Clusters(cells.family[cell])
    if len(families) < MIN_RATED_PROMPTS:
        return None
    own = data.derived(_cells, target, with_judges)
    terms = _terms(data, fields)
    levels = [(data.derived(_levels, term), data.derived(_size, term)) for term in terms]
    of_slices = [
        term for term in terms if term[1:] and {*term[1:]} <= {*fields} and "model" in term
    ]
    whole, priors = _of_whole_cells(data, of_slices or [("model",)], own.judged)
    priors = [_FEATURE] * len(own.predictors) + priors
    if own.judged is not None:
        priors[0] = np.inf
    each = np.arange(len(rows))
    design = [
        csr_array(np.vstack([own.of_rated, whole[:, cell]]).T),
        *(_indicators(each, level[cell], np.ones(len(rows)), size) for level, size in levels),
    ]
    widths = [1] * len(priors) + [size for _, size in levels]
    point = (scale.high - scale.low) / 4 if target == "score" else 1
    model = mixed_model.fit(
        csr_array(hstack(design)),
        np.repeat(np.arange(len(widths)), widths),
        np.array([*priors, *terms.values()]),
        values - values.mean(),
        _evidence(weights, data.derived(_levels, ("model", "bucket"))[cell]),
        families.places,
        least_noise=3 * point**2 / len(families),  # the rule of three
    )

    starts = np.cumsum([len(own.predictors), len(whole), *widths[len(priors) : -1]])
    slopes, of_whole, *of_terms = np.split(model.coefficients, starts)
    # A family with no rating takes the last place, where its effect is the prior's.
    place = np.full(len(data.prompts), len(families))
    place[families.names] = np.arange(len(families))
    place = place[cells.family]
    effects = values.mean() + of_whole @ whole + np.append(model.cluster_effects, 0)[place]
    for found, (level, _) in zip(of_terms, levels, strict=True):
        effects += found[level]
    relatives = np.bincount(data.prompts["family"])[cells.family]
    of_family = np.append(model.cluster_variances, model.cluster_variance)[place] * relatives

    groups = data.derived(_levels, ("model", *fields)).astype(np.int64)
    counts = np.bincount(groups)
    sums = [np.bincount(groups, one)[:, None] for one in (*own.predictors, *whole * own.unknown)]
    sums += [
        np.bincount(groups * size + level, own.unknown, len(counts) * size).reshape(-1, size)
        for level, size in levels
    ]
    in_families = _indicators(groups, place, own.unknown, len(families) + 1)[:, :-1]
    totals = np.hstack(sums) - (in_families @ model.cluster_rows).toarray()
    return Pooled(
        values=own.known + slopes @ own.predictors + own.unknown * effects,
        unknown=own.unknown,
        variances=own.unknown * (model.noise / cells.runs.count + own.unknown * of_family),
        groups=groups,
        loadings=model.loadings(totals / counts[:, None]),
        noise=model.noise + model.cluster_variance,
        degrees=max(len(families) - len(priors), len(families) / 2),
    )
