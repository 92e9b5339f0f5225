"""Each model's score on each prompt, which is the mean of its samples."""

from dataclasses import dataclass

import numpy as np

from vbench.analysis.data import StudyData
from vbench.analysis.estimation.observations import checks_passed
from vbench.analysis.view import View, scores_of
from vbench.domain.study import JudgeVersion
from vbench.stats.clusters import Floats, Ints

NOT_CORRECTED = "A single prompt has no corrected score, so these are the judge's."
_PLACES = 9  # to which means are rounded, so that equal ones tie whatever their order


def _sample_scores(data: StudyData, source: str, judge: JudgeVersion | None) -> Floats:
    return checks_passed(data) if source == "check" else data.derived(scores_of, source, judge)


def _cell_scores(data: StudyData, source: str, judge: JudgeVersion | None) -> Floats:
    counts, sums = data.cells.count_and_sum(data.derived(_sample_scores, source, judge))
    return np.round(sums / np.where(counts > 0, counts, np.nan), _PLACES)


def source_of_prompts(view: View, wanted: str | None) -> str:
    source = view.source(wanted)
    return "judge" if source == "corrected" else source


@dataclass(frozen=True, eq=False)
class PromptScores:
    """A view's scores by cell, from the judge, people or checks. A check's is 1 or 0."""

    view: View
    source: str

    @property
    def of_cells(self) -> Floats:
        """Each of the study's cells' mean, or NaN."""
        return self.view.data.derived(_cell_scores, self.source, self.view.judge_for(self.source))

    @property
    def scale(self) -> tuple[int, int]:
        scale = self.view.criterion.scale
        return (0, 1) if self.source == "check" else (scale.low, scale.high)

    @property
    def pass_mark(self) -> float:
        """For checks, it lies as far from 0 to 1 as the study's does along its scale."""
        mark, scale = self.view.criterion.pass_mark, self.view.criterion.scale
        share = round((mark - scale.low) / (scale.high - scale.low), _PLACES)
        return share if self.source == "check" else mark

    def cells_of(self, model: str) -> Ints:
        """Find a model's cells, in the order of their prompts."""
        at = self.view.data.cells.models.index(model)
        return self.view.by_model.get(at, np.empty(0, np.int64))

    def samples(self, cell: int) -> tuple[Ints, Floats]:
        """Give a cell's generations and their scores, the one nearest to their mean first."""
        data, judge = self.view.data, self.view.judge_for(self.source)
        rows = data.cells.runs.rows(np.array([cell]))
        scores = data.derived(_sample_scores, self.source, judge)[rows]
        order = np.lexsort((scores, np.round(np.abs(scores - self.of_cells[cell]), _PLACES)))
        return rows[order], scores[order]

    def shared(self, first: Ints, second: Ints) -> tuple[Ints, Ints]:
        """Keep those of two models' cells whose prompts both answered, so that they pair up."""
        cluster = self.view.data.cells.cluster
        if np.array_equal(cluster[first], cluster[second]):
            return first, second
        _, ours, theirs = np.intersect1d(
            cluster[first], cluster[second], assume_unique=True, return_indices=True
        )
        return first[ours], second[theirs]

    def gaps(self, first: Ints, second: Ints) -> tuple[Ints, Ints, Floats]:
        """Keep the pairs of cells that both have a score, and give the first's lead in each."""
        gaps = np.round(self.of_cells[first] - self.of_cells[second], _PLACES - 1)
        known = ~np.isnan(gaps)
        return first[known], second[known], gaps[known]
