"""What the reports that compare models' scores have in common."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from vbench.analysis.data.sufficiency import WELL_RATED
from vbench.analysis.estimation import provenance
from vbench.analysis.estimation.estimates import ModelEstimates, each_model
from vbench.analysis.view import View
from vbench.analysis.warnings.comparability import score_warnings
from vbench.analysis.warnings.judge_trust import trust_warning
from vbench.domain.errors import VbenchError
from vbench.domain.report import Report
from vbench.domain.slices import fields_of
from vbench.domain.vocabulary import DIRECT


class Comparison:
    """Each model's estimates from one source of scores, overall and in each slice."""

    def __init__(self, view: View, by: str | None, source: str) -> None:
        if "model" in fields_of(by):
            raise VbenchError(
                "This report compares the models, so it cannot be split by model",
                "Leave model out of --by, or keep some models with --model.",
            )
        self.view, self.by, self.source = view.split(by), by, source
        self._whole = view.split(None)
        self.overall = each_model(self._whole, source)

    @cached_property
    def slices(self) -> list[tuple[str, list[ModelEstimates]]]:
        return [
            (value, each_model(self.view, self.source, parts, self.by) if self.by else self.overall)
            for value, parts in self.view.parts(self.by).items()
        ]

    @cached_property
    def _every(self) -> list[ModelEstimates]:
        return [one for _, own in self.slices for one in own]

    @cached_property
    def has_pooled(self) -> bool:
        """Whether a corrected score here is pooled, or would be."""
        return any(one.is_pooled for one in self._every)

    @property
    def source_words(self) -> str:
        return provenance.source_words(self.view, self.source, is_pooled=self.has_pooled)

    def report(
        self,
        table: pd.DataFrame,
        warnings: Sequence[str] = (),
        ci: str = "",
        used: str = "",
        **more: Any,
    ) -> Report:
        """Sign a table, and add the columns and warnings that say whose scores these are.

        `used` names the source whose values the table rests on, if that is a wider one.
        """
        view, by, source = self.view, self.by, self.source
        notes = [provenance.POOLING] if source == "corrected" and self.has_pooled else []
        if any(one.method == DIRECT and one.scores.prompts < WELL_RATED for one in self._every):
            notes.insert(0, provenance.FEW_RATINGS)
        if any(one.has_no_width for one in self._every):
            notes.insert(0, provenance.ALL_EQUAL)
        notes += [provenance.MASKING] if any(one.has_masked for one in self._every) else []
        more["method"] = " ".join(filter(None, [more.get("method"), *notes]))
        return view.report(
            table.assign(score_source=source, **provenance.judge_columns(view, source)),
            used=provenance.used(view, used or source, by, is_pooled=self.has_pooled),
            by=by,
            source=source,
            warnings=[*score_warnings(self._whole, source, self.overall), *warnings],
            trust_warning=trust_warning(view, by, source),
            ci=ci or f"95-clustered-by-{view.data.unit}",
            **more,
        )
