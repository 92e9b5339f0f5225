"""Which terms of the comments say what went wrong, and how much each one counts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import false_discovery_control, hypergeom

from vbench.analysis.themes.evidence import SIGNS, Evidence
from vbench.domain.vocabulary import CHECK_RESULTS
from vbench.stats.clusters import Floats
from vbench.stats.multiple import ALPHA
from vbench.text.comment_terms import NOT, is_english, stems, terms

LEAST_PROMPTS = 3  # whose comments use a term
_LEAST_SHARE = 0.01  # of the comments, for a term that shapes the groups
_MOST_TERMS = 2000
_LEAST_BLAME = 1 / 3  # a term is twice as common in complaints as in praise
_ENOUGH_PRAISE = 50  # comments, to test that this is not chance
_TOPICAL, _FEW_PROMPTS = 0.3, 0.15
_OF_ONE_LANGUAGE = 0.45
_SIGN_WEIGHT = 0.6  # beside all of a failure's words, which weigh 1


def _members(keys: Sequence[object]) -> Any:
    """Make a sparse matrix whose row for each distinct key marks the places that have it."""
    codes = {key: at for at, key in enumerate(dict.fromkeys(keys))}
    places = [codes[key] for key in keys], range(len(keys))
    return sparse.csr_matrix((np.ones(len(keys)), places), (len(codes), len(keys)))


def _totals(matrix: Any, axis: int = 0) -> Floats:
    return np.asarray(matrix.sum(axis=axis), np.float64).ravel()


def _blame(among_failures: Floats, among_passes: Floats) -> Floats:
    """Run from −1, for what only passes have, to 1, for what only failures have."""
    return (among_failures - among_passes) / np.maximum(among_failures + among_passes, 1e-12)


class Vocabulary:
    """The terms of a sample of failures, sifted against a sample of passes.

    `telling` terms shape the groups. `local` ones are blaming words of one language's raters,
    which would make a group of that language.
    """

    def __init__(self, failures: Sequence[Evidence], passes: Sequence[Evidence]) -> None:
        self._terms, self._stems = lru_cache(20_000)(terms), lru_cache(20_000)(stems)
        said = [one for one in failures if one.complaints]
        prompts, written = defaultdict(set), defaultdict[str, Counter[str]](Counter)
        for one in said:
            for stem, form in self._own_terms(one, one.complaints):
                prompts[stem].add(one.prompt_id)
                written[stem][form] += 1
        self.stems = sorted(stem for stem, own in prompts.items() if len(own) >= LEAST_PROMPTS)
        self.forms = [written[stem].most_common(1)[0][0] for stem in self.stems]
        self._places = {stem: at for at, stem in enumerate(self.stems)}

        counts = self.counts(said)
        has, size = counts.sign(), max(1, len(said))
        used = _totals(has)
        praised = self.counts([one for one in (*failures, *passes) if one.praise], praise=True)
        in_praise, n_praised = _totals(praised.sign()), praised.shape[0]
        blame = _blame(used / size, in_praise / max(1, n_praised))
        blames = (blame >= _LEAST_BLAME) & ~_is_topical(has, said)
        if len(used) and n_praised >= max(_ENOUGH_PRAISE, size / 2):
            chance = hypergeom.sf(used - 1, size + n_praised, size, used + in_praise)
            blames &= false_discovery_control(np.clip(chance, 0, 1)) <= ALPHA
        is_local = _is_local(has, said)
        self.local = np.flatnonzero(blames & is_local)
        telling = np.flatnonzero(blames & ~is_local & (used >= _LEAST_SHARE * size))
        self.telling = np.sort(telling[np.argsort(-used[telling], kind="stable")[:_MOST_TERMS]])

        # A stock phrase has many terms that always come together, and should count once.
        own = has[:, self.telling]
        together, alone = (own.T @ own).toarray(), used[self.telling]
        twins = ((together / (alone[:, None] + alone - together)) ** 2).sum(axis=1)
        # A comment comes back to the real fault, and quotes its rubric once.
        insistence = _totals(counts[:, self.telling]) / alone
        rarity = 1.01 - alone / size  # what every complaint says tells none from another
        self.weights = blame[self.telling] * insistence * np.sqrt(rarity / twins)
        shares = (_totals(self.signs(own)) / max(1, len(own)) for own in (failures, passes))
        # A failed check says that something is wrong, but not what.
        self.sign_blame = np.maximum(_blame(*shares), 0) * ~np.isin(list(SIGNS), CHECK_RESULTS)

    def _own_terms(self, one: Evidence, comments: list[str]) -> list[tuple[str, str]]:
        """Leave out the words that a comment takes from the prompt or the output: its topic."""
        found = [pair for comment in comments for pair in self._terms(comment)]
        taken = self._stems(one.prompt) | self._stems(one.output) if found else set()
        return [pair for pair in found if taken.isdisjoint(pair[0].removeprefix(NOT).split())]

    def counts(self, cases: Sequence[Evidence], *, praise: bool = False) -> Any:
        """Count every term in each case's complaints, or its praise, as a sparse matrix."""
        rows, columns = [], []
        for row, one in enumerate(cases):
            for stem, _ in self._own_terms(one, one.praise if praise else one.complaints):
                if stem in self._places:
                    rows.append(row)
                    columns.append(self._places[stem])
        shape = len(cases), len(self.stems)
        return sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), shape)

    @staticmethod
    def signs(cases: Sequence[Evidence]) -> Any:
        seen = [[sign in one.signs for sign in SIGNS] for one in cases]
        return np.array(seen, np.float64).reshape(len(cases), len(SIGNS))

    def vectors(self, counts: Any, signs: Any) -> Any:
        """Make rows of length 1 or 0, from the telling terms and then the signs."""
        words = _unit_rows(counts[:, self.telling].multiply(self.weights[None, :]))
        weights = _SIGN_WEIGHT * self.sign_blame**2
        return _unit_rows(sparse.hstack([words, sparse.csr_matrix(signs * weights)]))


def _unit_rows(matrix: Any) -> Any:
    lengths = np.sqrt(_totals(matrix.multiply(matrix), axis=1))
    return sparse.csr_matrix(sparse.diags(1 / np.where(lengths > 0, lengths, 1)) @ matrix)


def _is_topical(has: Any, said: Sequence[Evidence]) -> Any:
    """Find the terms of a few prompts that come up whichever model answered them."""

    def pairs(keys: Sequence[object]) -> tuple[Floats, Floats]:
        """Among cases with one key, count the pairs whose first has a term, and whose both do."""
        groups = _members(keys)
        with_it = groups @ has
        return with_it.T @ _totals(groups, axis=1), _totals(with_it.multiply(with_it))

    prompts = [one.prompt_id for one in said]
    of_prompt, of_cell = pairs(prompts), pairs([(one.prompt_id, one.model) for one in said])
    first, both = (whole - part for whole, part in zip(of_prompt, of_cell, strict=True))
    usual = _totals(has) / max(1, len(said))
    recurs = both / np.maximum(first, 1) - usual >= _TOPICAL * (1 - usual)
    return recurs & (_totals((_members(prompts) @ has).sign()) < _FEW_PROMPTS * len(set(prompts)))


def _is_local(has: Any, said: Sequence[Evidence]) -> Any:
    """Find the terms that keep to some of the study's languages, and are not from English text."""
    languages, used = _members([one.language for one in said]), np.maximum(_totals(has), 1)
    usual = _totals(languages, axis=1)[:, None] / max(1, len(said))
    distance = np.abs((languages @ has).toarray() / used - usual).sum(axis=0) / 2
    by_chance = np.sqrt(usual * (1 - usual) / (2 * np.pi * used)).sum(axis=0)
    is_foreign = np.array([not all(map(is_english, one.complaints)) for one in said], np.float64)
    return (distance >= _OF_ONE_LANGUAGE + by_chance / 2) & (has.T @ is_foreign > 0.9 * used)
