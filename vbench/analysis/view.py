"""A study seen through filters and one judge: what every report starts from."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from vbench.analysis.data import StudyData, on_criterion, sufficiency
from vbench.analysis.data.cells import coded, codes, numbers
from vbench.analysis.data.prompts import LABELS
from vbench.analysis.subset import Subset
from vbench.analysis.warnings.guesses import guess_warnings
from vbench.analysis.warnings.hand_picked import HAND_PICKED, hand_picked_warnings
from vbench.analysis.warnings.unscored import unscored_warnings
from vbench.checks import chrf, rules
from vbench.domain.defaults import TRUST_THRESHOLD
from vbench.domain.display import MODEL, Display
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.report import Report, Signature
from vbench.domain.schema import OVERALL, Criterion
from vbench.domain.slices import fields_of
from vbench.domain.study import JudgeVersion, StudySettings
from vbench.domain.vocabulary import CHECK_RESULTS, CHRF, RULES, SCORE_SOURCES
from vbench.stats.clusters import Floats, Ints
from vbench.stats.correction import MIN_RATED_PROMPTS
from vbench.store.results import frames
from vbench.version import __version__

_OF_THE_PROMPT = (
    "prompt_id", "participant", "state", "age_band", "fluency", "language", "script",
    "code_mix_ratio", "english_share", "band", "split", "family", "original_id", "question_form",
    "question_template",
)  # fmt: skip
_OF_THE_CONFIG = ("model_at_any_temperature", "temperature")
_SCORES = ("judge_score", "failure_mode", "check_score", "human_score")


@dataclass(frozen=True, eq=False)
class View(Subset):
    """A filtered study. Use `parts` and `ratings`: `columns` of a whole large study is slow."""

    judge: JudgeVersion | None
    seed: int = 0
    threshold: float = TRUST_THRESHOLD
    short_names: bool = False  # for the dashboard, where nobody has to type a model's name

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise VbenchError(
                f"The threshold {self.threshold:g} is not a κ", "Give one from 0 to 1."
            )
        super().__post_init__()

    def overall(self) -> "View":
        """Give the same view on the overall criterion, which alone has the fixed-answer checks."""
        if self.criterion.is_overall:
            return self
        return replace(self, data=on_criterion(self.data, OVERALL))

    @property
    def settings(self) -> StudySettings:
        return self.data.study.settings

    @cached_property
    def display(self) -> Display:
        own = self.data.display
        return own.shortened(MODEL, self.data.models) if self.short_names else own

    @property
    def criterion(self) -> Criterion:
        return self.data.criterion

    @property
    def has_checks(self) -> bool:
        return self.data.has_checks

    def columns(self, *names: str, rows: Ints | None = None) -> pd.DataFrame:
        """Generations by id, with columns of their own, their prompt, their config or a score."""
        data = self.data
        rows = self.rows if rows is None else rows
        cluster = data.generations["cluster"].to_numpy()[rows]

        def column(name: str) -> Any:
            if name in _SCORES:
                return self._scores(name, rows)
            if name in _OF_THE_PROMPT:
                return data.prompts[name].array.take(cluster)
            if name in _OF_THE_CONFIG:
                return data.by_model[name].array.take(codes(data.generations["model"])[rows])
            return _as_text(data.generations[name].array.take(rows))

        return pd.DataFrame({name: column(name) for name in names}, data.generations.index[rows])

    def _scores(self, name: str, rows: Ints) -> Any:
        if name == "failure_mode":
            modes = self.data.judged(self.judge)[1][rows]
            return _as_text(pd.Categorical.from_codes(modes, pd.Index(self.data.modes)))
        return self.data.derived(scores_of, name.removesuffix("_score"), self.judge)[rows]

    @property
    def every_column(self) -> tuple[str, ...]:
        return (*self.data.generations.columns, *_OF_THE_PROMPT, *_OF_THE_CONFIG, *_SCORES)

    @cached_property
    def ratings(self) -> pd.DataFrame:
        """Each rating as `human`, with its `weight`, its generation's `row`, and some labels."""
        ratings = self.data.derived(_labelled_ratings)
        return ratings[self.keeps_cell[ratings["cell"].to_numpy()]]

    @cached_property
    def _pairs(self) -> dict[JudgeVersion, pd.DataFrame]:
        return {}

    def pairs(self, version: JudgeVersion) -> pd.DataFrame:
        """Every (verdict, rating) pair: `ratings` with the verdict's score as `judge`."""
        if version not in self._pairs:
            scores, modes = (x[self.ratings["row"].to_numpy()] for x in self.data.judged(version))
            paired = self.ratings.assign(judge=scores, judge_mode=modes)
            self._pairs[version] = paired[~np.isnan(scores)] if np.isnan(scores).any() else paired
        return self._pairs[version]

    def texts(self, ids: pd.Index) -> pd.DataFrame:
        """`prompt`, `output` and this judge's `reasoning`, by generation id."""
        version_id = self.data.version_ids[self.judge] if self.judge else None
        with self.data.store.reading() as connection:
            reasons = frames.reasons(connection, ids, version_id, self.criterion.name)
            return frames.texts(connection, ids).join(reasons)

    def judge_for(self, source: str) -> JudgeVersion | None:
        """The judge that a source needs. People need none, so their results serve every judge."""
        return None if source == "human" else self.judge

    def source(self, wanted: str | None) -> str:
        """Whose scores to use. By default the judge's; without one, the checks' or people's.

        Hand-picked cases have no corrected score, and the judge's stands in.
        """
        if wanted == "corrected" and self.hand_picked_by:
            return "judge"
        if wanted is None and self.has_checks and self.judge in (None, rules.VERSION):
            mostly = 2 * self.data.cells.checked.sum() >= len(self.data.generations)
            return "check" if mostly or self.judge is None else "judge"
        if wanted is None:
            return "human" if self.judge is None and len(self.data.ratings) else "judge"
        if wanted not in SCORE_SOURCES:
            fix = f"Use one of: {listing(SCORE_SOURCES)}."
            raise VbenchError(f"There is no score source {quoted(wanted)}", fix)
        return wanted

    def best_source(self, wanted: str | None, by: str | None) -> str:
        """Choose a source, which by default is corrected if the ratings allow that everywhere."""
        view = self.split(by)
        if wanted is not None or not self.by_model:
            return view.source(wanted)
        data = view.data
        if self.has_checks and view.total(data.cells.checked) == self.n_generations:
            return "check"
        if view.hand_picked_by or not (self.judge and len(data.ratings)):
            return self.source(None)
        pooled: frozenset[str] = frozenset()
        if data.derived(sufficiency.rated_in_study) >= sufficiency.WELL_RATED:
            pooled = data.derived(sufficiency.poolable_models, view.slicing_fields(by))
        can_be_corrected = all(
            sufficiency.is_reached(data, own)
            and (
                (model in pooled and sufficiency.has_predictable_scores(data, own))
                or sufficiency.rated_families(data, own) >= MIN_RATED_PROMPTS
            )
            for model, own in view._shown_cells(by) or view._cells(by)
        )
        return "corrected" if can_be_corrected else self.source(None)

    def _cells(self, by: str | None) -> list[tuple[str, Ints]]:
        names = self.data.cells.models
        return [(names[at], own) for parts in self.parts(by).values() for at, own in parts.items()]

    def _shown_cells(self, by: str | None) -> list[tuple[str, Ints]]:
        return [one for one in self._cells(by) if not sufficiency.is_masked(self.data, len(one[1]))]

    def slicing_fields(self, by: str | None) -> tuple[str, ...]:
        """Name the fields by which the filters and this split divide a model's generations."""
        data, names = self.data, {*self.filters.active(), *fields_of(by)}
        return tuple(
            sorted(n for n in names if data.fields[n].of != "model" and len(data.values[n]) > 1)
        )

    @cached_property
    def _lacks_ratings(self) -> dict[str | None, bool]:
        return {}

    def lacks_ratings(self, by: str | None) -> bool:
        """Whether some cell has too few ratings of its own for a direct estimate."""
        if by not in self._lacks_ratings:
            self._lacks_ratings[by] = any(
                sufficiency.rated_families(self.data, own) < MIN_RATED_PROMPTS
                and sufficiency.is_reached(self.data, own)
                for _, own in self._shown_cells(by)
            )
        return self._lacks_ratings[by]

    def _score_in_words(self, source: str) -> str:
        versions = self.data.check_versions
        if len(versions) > 1:
            versions = sorted(self.columns("check_version")["check_version"].dropna().unique())
        elif versions and not self.total(self.data.cells.checked):
            versions = []
        checks = f"check,v{'+'.join(map(str, versions))}"
        if source == "check":
            return checks
        criterion = self.criterion
        named = source if criterion.is_overall else f"{source},{criterion.name}"
        scores = f"{named},{criterion.scale},pass={criterion.pass_mark:g}"
        return f"{scores},{checks}" if versions else scores

    def report(
        self,
        table: pd.DataFrame,
        *,
        used: pd.DataFrame | None = None,
        headline: tuple[str, ...] | None = None,
        by: str | None = None,
        judges: list[JudgeVersion] | None = None,
        source: str = "judge",
        ci: str = "none",
        method: str = "",
        of_columns: str = "",
        warnings: list[str] | None = None,
        trust_warning: str = "",
        asked: dict[str, Any] | None = None,
        guessed: dict[str, float] | None = None,
        is_estimate: bool = True,
    ) -> Report:
        """Sign a table. `used` holds the values behind it, and no database ids.

        By default that is the table, and the `headline` is all of its columns. `asked` holds the
        report's own options, under the names that `Query` has for them. `guessed` is for a report
        that counts other prompts than those that were answered. A list of cases is no estimate.
        """
        is_judged = self.judge in judges if judges is not None else source in ("judge", "corrected")
        if judges is None:
            judges = [self.judge] if self.judge and is_judged else []
        warnings = list(warnings or ())
        if is_estimate and (picked_by := self.split(by).hand_picked_by):
            warnings[:0] = hand_picked_warnings(picked_by)
            method = f"{HAND_PICKED} {method}".strip()  # which goes into every caption
        for code, limit in ((RULES, rules.LIMIT), (CHRF, chrf.LIMIT)):
            if source == "judge" and any(version.judge == code for version in judges):
                warnings.append(limit)
        if guessed is None:
            guessed = self.guessed(by)
        warnings += guess_warnings(guessed)
        if is_judged:
            warnings += unscored_warnings(self.data, self.judge)
        rows = pd.util.hash_pandas_object(table if used is None else used, index=False).to_numpy()
        signature = Signature(
            metric="",  # `ReportSpec.run` names it
            data=hashlib.sha256(rows.tobytes()).hexdigest()[:8],
            judge=",".join(map(str, judges)) if len(judges) <= 2 else f"{len(judges)}-versions",
            score=self._score_in_words(source),
            slice=f"{self.filters};by={by}" if by else str(self.filters),
            ci=ci,
            seed=self.seed,
            vbench=__version__,
        )
        return Report(
            table=table,
            signature=signature,
            headline=headline or tuple(table.columns),
            by=by,
            guessed=guessed,
            criterion=self.criterion.name if self.settings.criteria else None,
            scale=self.criterion.scale,
            pass_mark=self.criterion.pass_mark,
            display=self.display,
            method=method,
            of_columns=of_columns,
            warnings=tuple(warnings),
            trust_warning=trust_warning,
            simulated=self.settings.simulated,
            credit=self.settings.credit,
            judges=tuple(judges),
            asked=self.filters.as_arguments()
            | naming([self.judge] if self.judge else [])
            | {"by": by, "score": source, "threshold": self.threshold, "seed": self.seed}
            | ({"criterion": self.criterion.name} if self.settings.criteria else {})
            | (asked or {}),
        )


def _as_text(values: Any) -> Any:
    if not isinstance(values, pd.Categorical):
        return values
    return values.categories.astype("str").array.take(values.codes, allow_fill=True)


def scores_of(data: StudyData, source: str, judge: JudgeVersion | None) -> Floats:
    """Give each generation's score. A check's is on the study's scale, to sort like a score."""
    if source == "judge":
        return data.judged(judge)[0]
    if source == "check":
        scale = data.criterion.scale
        ends = [scale.high if result == "correct" else scale.low for result in CHECK_RESULTS]
        return np.array([*ends, np.nan])[codes(data.generations["check"])]
    people: Floats = data.spread(data.rated_rows, numbers(data.rated["score"]))
    return people


def _labelled_ratings(data: StudyData) -> pd.DataFrame:
    rows, cells = data.ratings["row"].to_numpy(), data.cells
    cell = cells.of_generation[rows]
    cluster, labels = cells.cluster[cell], cells.prompts.labels
    own = ("id", "generation_id", "row", "weight", "inclusion_probability")
    return pd.DataFrame(
        {
            **{name: data.ratings[name].to_numpy() for name in own},
            "human": data.ratings["score"].to_numpy(),
            "mode": codes(coded(data.ratings["failure_mode"], data.modes)),
            "cell": cell,
            "cluster": cluster,
            "identity": cells.identities[rows],
            **{name: labels[name][cluster] for name in LABELS},
        }
    )


def naming(versions: Sequence[JudgeVersion] | None) -> dict[str, str | None]:
    """The options that choose these judge versions: what they have in common."""
    judges, prompts = ({getattr(v, part) for v in versions or ()} for part in ("judge", "prompt"))
    return {
        "judge": judges.pop() if len(judges) == 1 else None,
        "prompt": prompts.pop() if len(prompts) == 1 else None,
    }
