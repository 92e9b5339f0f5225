"""The search itself: gepa chooses what to try, and every call goes through the engine.

It is seeded and its calls are cached, so running it again replays it for free up to where it ended.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch
from gepa.core.result import GEPAResult

from vbench.stats.clusters import Floats

CASES_SHOWN = 8  # to the writer, in one round
_WRONG_SHOWN = 6  # of those; the rest show what must not break
_NEAR = 0.5  # a whole score can come no nearer than this to every mean
_TEXT = "instructions"


class Environment(Protocol):
    """The judge and the writer. A case is its place among the working ones."""

    def scores(self, wording: str, cases: Sequence[int]) -> Floats:
        """Judge cases, with NaN where the judge fails."""

    def rewritten(self, wording: str, cases: Sequence[int]) -> str | None:
        """Have the writer read these judged cases, and give its wording if that can be used."""

    def begin_round(self, number: int) -> bool:
        """Tell whether another round can be afforded."""


class _Silent:
    def log(self, message: str) -> None:
        pass


class Search:
    """gepa's adapter, batch sampler and stop condition. A case's loss is its squared gap."""

    def __init__(
        self, environment: Environment, people: Floats, weights: Floats, reach: int, seed: int
    ) -> None:
        self._environment, self._people, self._reach = environment, people, reach
        self._weights = weights / weights.mean()
        self._seed, self._rng = seed, np.random.default_rng(seed)
        self._fault: Exception | None = None
        self.rounds = 0

    def best_wording(self, start: str, rounds: int) -> str:
        """Give the wording with the least loss on all the cases. A tie goes to the earlier one."""

        def is_over(gepa_state: Any) -> bool:
            if self._fault:
                raise self._fault
            if self.rounds == rounds or not (self._best_gaps(gepa_state) > _NEAR).any():
                return True
            if not self._environment.begin_round(self.rounds + 1):
                return True
            self.rounds += 1
            return False

        adapter: Any = self
        result: GEPAResult[int, int] = optimize(
            {_TEXT: start},
            list(range(len(self._people))),
            adapter=adapter,
            batch_sampler=adapter,
            candidate_selection_strategy="current_best",
            skip_perfect_score=False,
            stop_callbacks=[is_over],
            logger=_Silent(),
            track_best_outputs=False,
            seed=self._seed,
        )
        return result.candidates[result.best_idx][_TEXT]

    def _gaps(self, wording: str, cases: Sequence[int]) -> Floats:
        gaps = np.abs(self._environment.scores(wording, cases) - self._people[list(cases)])
        return np.nan_to_num(gaps, nan=self._reach)  # or failing on hard cases would pay

    def _best_gaps(self, state: Any) -> Floats:
        best = int(np.argmax(state.program_full_scores_val_set))
        return self._gaps(state.program_candidates[best][_TEXT], range(len(self._people)))

    def next_minibatch_ids(self, loader: Any, state: Any) -> list[int]:
        """Draw cases that the best wording gets wrong, wide gaps more often, and a few others."""
        gaps = self._best_gaps(state)
        wrong, right = np.flatnonzero(gaps > _NEAR), np.flatnonzero(gaps <= _NEAR)
        chances = gaps[wrong] ** 2 / (gaps[wrong] ** 2).sum()
        shown = self._rng.choice(wrong, min(len(wrong), _WRONG_SHOWN), replace=False, p=chances)
        others = self._rng.permutation(right)[: CASES_SHOWN - len(shown)]
        return [*shown.tolist(), *others.tolist()]

    def evaluate(
        self, batch: list[int], candidate: dict[str, str], capture_traces: bool = False
    ) -> EvaluationBatch[int, int]:
        losses = self._weights[batch] * (self._gaps(candidate[_TEXT], batch) / self._reach) ** 2
        # Rounded, so that the order of a sum cannot make one of two equal wordings the better.
        scores = (-np.round(losses * 2**30) / 2**30).tolist()
        return EvaluationBatch(outputs=list(batch), scores=scores, trajectories=list(batch))

    def make_reflective_dataset(
        self, candidate: dict[str, str], batch: EvaluationBatch[int, int], components: list[str]
    ) -> dict[str, list[dict[str, int]]]:
        return {_TEXT: [{"case": case} for case in batch.outputs]}

    def propose_new_texts(
        self,
        candidate: dict[str, str],
        dataset: Mapping[str, Sequence[Mapping[str, int]]],
        components: list[str],
    ) -> dict[str, str]:
        cases = [one["case"] for one in dataset[_TEXT]]
        try:
            wording = self._environment.rewritten(candidate[_TEXT], cases)
        except Exception as fault:  # gepa would swallow it, and ask again
            self._fault = fault
            return {}
        return {_TEXT: wording} if wording else {}
