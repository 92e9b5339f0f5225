"""Grouping failures without a model: fitted on a sample, and then applied to any failure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import hypergeom

from vbench.analysis.themes.evidence import SIGNS, Evidence
from vbench.analysis.themes.naming import named, named_by_sign, telling_words
from vbench.analysis.themes.vocabulary import Vocabulary
from vbench.domain.themes import Theme
from vbench.stats.clusters import Floats, Ints
from vbench.stats.topics import MOST_GROUPS, NO_GROUP, stable_topics

_DECISIVE = 0.6  # the blame of a sign that is four times as common in failures as in passes
_GROUPS = MOST_GROUPS + len(SIGNS)  # those from words, and then one for each sign
_FEW_ELSEWHERE = 0.1  # of the failures with a sign, for a theme to be named as if it had them all
_LEAST_PRECISION, _CHANCE = 0.6, 1e-4  # of a local term as a mark of one group


class Grouping:
    """Sorts a failure by the first of these that it has.

    1. A sign that code sees, and that passing outputs seldom have.
    2. Comments that are like those of a group.
    3. Any other sign, such as a failed check.
    4. Words of its raters' language that mark one group.
    """

    def __init__(self, failures: Sequence[Evidence], passes: Sequence[Evidence], seed: int) -> None:
        self._vocabulary = vocabulary = Vocabulary(failures, passes)
        self._sample, self._counts = failures, vocabulary.counts(failures)
        self._signs = signs = vocabulary.signs(failures)
        self._is_decisive = vocabulary.sign_blame >= _DECISIVE
        vectors = vocabulary.vectors(self._counts, signs)
        prompts = np.unique([one.prompt_id for one in failures], return_inverse=True)[1]
        has_words = self._has_words(self._counts)
        self._topics = stable_topics(vectors[has_words], prompts[has_words], seed)
        self._of_sign = self._groups_of_signs(self._by_words(self._counts, signs))
        self._marks: dict[str, Floats] = {}
        self._marks = self._local_marks(self._groups(failures, self._counts, signs))
        self._labels = self._groups(failures, self._counts, signs)
        sums = np.asarray(vectors.T @ np.eye(_GROUPS + 1)[self._labels]).T
        self._centres = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)

    def sort(self, failures: Sequence[Evidence]) -> tuple[Ints, Floats]:
        """Give each failure's group or `NO_GROUP`, and how typical of it it is, from 0 to 1."""
        counts, signs = self._vocabulary.counts(failures), self._vocabulary.signs(failures)
        groups = self._groups(failures, counts, signs)
        likeness = np.asarray(self._vocabulary.vectors(counts, signs) @ self._centres.T)
        return groups, np.where(groups == NO_GROUP, 0, likeness[np.arange(len(groups)), groups])

    def theme(self, group: int) -> Theme:
        members = self._labels == group
        if group >= MOST_GROUPS:
            has_it = self._signs[:, group - MOST_GROUPS] > 0
            is_rest = (has_it & ~members).sum() > _FEW_ELSEWHERE * has_it.sum()
            return named_by_sign(list(SIGNS)[group - MOST_GROUPS], is_rest=is_rest)
        words = telling_words(self._vocabulary, self._sample, self._counts, members)
        for at, sign in enumerate(SIGNS):
            if self._of_sign[at] == group:
                return named(words, sign, float(self._signs[members, at].mean()))
        return named(words)

    def _has_words(self, counts: Any) -> Any:
        return counts[:, self._vocabulary.telling].getnnz(axis=1) > 0

    def _by_words(self, counts: Any, signs: Floats) -> Ints:
        groups = self._topics.assign(self._vocabulary.vectors(counts, signs))
        return np.where(self._has_words(counts), groups, NO_GROUP)

    def _groups_of_signs(self, groups: Ints) -> Ints:
        """Give each sign the group whose comments are about it, or else a group of its own."""
        found = np.arange(len(SIGNS)) + MOST_GROUPS
        signs, groups = self._signs[groups != NO_GROUP] > 0, groups[groups != NO_GROUP]
        for at, has_it in enumerate(signs.T):
            if not (has_it.any() and self._is_decisive[at]):
                continue
            members = groups == (group := np.bincount(groups[has_it]).argmax())
            inside, outside = (
                has_it[members].mean(),
                has_it[~members].sum() / max(1, (~members).sum()),
            )
            is_its = inside >= 0.9 or (inside >= max(1 / 3, 3 * outside) and not members.all())
            if is_its and members[has_it].mean() >= 1 / 3 and group not in found:
                found[at] = group
        return found

    def _groups(self, failures: Sequence[Evidence], counts: Any, signs: Floats) -> Ints:
        def by_sign(seen: Floats) -> Ints:
            return np.where(seen.any(axis=1), self._of_sign[seen.argmax(axis=1)], NO_GROUP)

        groups = by_sign(signs * self._is_decisive)
        for next_best in (self._by_words(counts, signs), by_sign(signs)):
            groups = np.where(groups == NO_GROUP, next_best, groups)
        has, languages = counts[:, self._vocabulary.local].sign(), _languages(failures)
        for language, marks in self._marks.items():
            rows = np.flatnonzero((groups == NO_GROUP) & (languages == language))
            votes = np.asarray(has[rows] @ marks)
            is_clear = votes.max(axis=1) > 2 / 3 * votes.sum(axis=1)
            groups[rows[is_clear]] = votes.argmax(axis=1)[is_clear]
        return groups

    def _local_marks(self, groups: Ints) -> dict[str, Floats]:
        """For each language, mark the local terms that go with one group far beyond chance."""
        has, found = self._counts[:, self._vocabulary.local].sign(), {}
        languages = _languages(self._sample)
        for language in sorted(set(languages)):
            rows = (languages == language) & (has.getnnz(axis=1) > 0)
            members = np.eye(_GROUPS + 1)[groups[rows]][:, :_GROUPS]
            both, used = np.asarray(has[rows].T @ members), has[rows].getnnz(axis=0)[:, None]
            marks = (both >= _LEAST_PRECISION * used) & (both > 0)
            terms, own = np.nonzero(marks)
            sizes = members.sum(axis=0)[own]
            chance = hypergeom.sf(both[marks] - 1, rows.sum(), sizes, used[terms, 0])
            marks[terms, own] = chance < _CHANCE
            if marks.any():
                found[language] = marks.astype(np.float64)
        return found


def _languages(failures: Sequence[Evidence]) -> Any:
    return np.array([one.language for one in failures], object)
