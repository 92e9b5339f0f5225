"""The rated cases that a judge's instructions may be written from, and those that measure them."""

from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
import pandas as pd

from vbench.analysis.cases.browsing import clusters, disagree, is_held_out
from vbench.analysis.data import StudyData
from vbench.analysis.judges import model_judges
from vbench.analysis.view import View, scores_of
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import UNKNOWN
from vbench.stats.clusters import Floats, Ints
from vbench.store.results import generations, verdicts
from vbench.text.labels import counted

_FIELDS = ("bucket", "band", "language", "state")
_MOST_SLICES = 12
_WRONG_SHARE = 0.6  # of a trial's cases; the rest show what a draft breaks


def _parts(data: StudyData) -> tuple[Ints, Ints]:
    rows, held_out = data.rated_rows, is_held_out(data)
    cluster, family = data.generations["cluster"].to_numpy()[rows], data.prompts["family"]
    ids = data.generations.index[rows].tolist()
    with data.store.reading() as connection:
        cases = verdicts.cases(connection, ids)
        unseen = generations.prompt_texts(connection, data.prompts.index[held_out].tolist())
    texts = set(unseen.values())

    def repeats_one(at: int) -> bool:
        prompt, _, context = cases[at]
        return not texts.isdisjoint([prompt, *(turn.content for turn in context.history)])

    has_text = np.array([at in cases for at in ids], bool)
    measuring = has_text & held_out[cluster]
    is_akin = np.isin(family.to_numpy()[cluster], family.to_numpy()[cluster[measuring]])
    is_apart = np.array([at in cases and not repeats_one(at) for at in ids], bool)
    return rows[is_apart & ~is_akin & ~held_out[cluster]], rows[measuring]


def working_rows(view: View) -> Ints:
    """Find the rated generations of working prompts that give no held-out prompt away.

    One does if it has the same words, or is another form or turn of a rated held-out prompt.
    """
    return view.kept(view.data.derived(_parts)[0])


def held_out_rows(view: View) -> Ints:
    """Find the rated generations of held-out prompts that have text to judge."""
    return view.kept(view.data.derived(_parts)[1])


def people(view: View, rows: Ints) -> Floats:
    return view.data.derived(scores_of, "human", None)[rows]


def shuffled(view: View, rows: Ints) -> Ints:
    """Put generations in a seeded order, with one of each prompt before a second of any.

    The lots come from ids and not from places, so the start of it changes little as a study grows.
    """
    lots = pd.util.hash_array(view.data.cells.identities[rows] + np.uint64(view.seed))
    rows = rows[np.argsort(lots, kind="stable")]
    turn = pd.Series(rows).groupby(clusters(view, rows)).cumcount().to_numpy()
    return rows[np.argsort(turn, kind="stable")]


class Slice(NamedTuple):
    field: str
    value: str
    rows: Ints  # its disagreements
    cases: int


@dataclass(frozen=True)
class Disagreements:
    """A judge version's working cases. Those that it gets wrong come widest gap first."""

    lenient: Ints
    harsh: Ints
    agreed: Ints

    @classmethod
    def of(cls, view: View, version: JudgeVersion | None) -> "Disagreements":
        rows = shuffled(view, working_rows(view))
        judge, human = view.data.judged(version)[0][rows], people(view, rows)
        gap, is_wrong = judge - human, disagree(view, judge, human)
        widest = np.argsort(-np.abs(gap), kind="stable")
        lenient, harsh = (rows[widest][(is_wrong & side)[widest]] for side in (gap > 0, gap < 0))
        return cls(lenient, harsh, rows[~is_wrong & ~np.isnan(gap)])

    @property
    def wrong(self) -> Ints:
        """Both kinds in turn, so that the first few show each."""
        both = chain.from_iterable(zip_longest(self.lenient, self.harsh))
        return np.array([row for row in both if row is not None], np.int64)

    @property
    def cases(self) -> int:
        return len(self.lenient) + len(self.harsh) + len(self.agreed)

    def slices(self, view: View, rows: Ints) -> list[Slice]:
        """Find the slices that have more than their share of these disagreements, most first."""
        every = np.concatenate([self.lenient, self.harsh, self.agreed])
        found: list[tuple[float, int, Slice]] = []
        for name in (*_FIELDS, *view.data.own_fields, "model"):
            own = np.asarray(view.labels(name, rows))
            sizes = pd.Series(np.asarray(view.labels(name, every))).value_counts()
            for value, size in sizes.drop(UNKNOWN, errors="ignore").items():
                inside, expected = rows[own == value], len(rows) * size / len(every)
                if len(inside) > max(1, expected):
                    excess = (len(inside) - expected) / expected**0.5
                    found.append((-excess, len(found), Slice(name, str(value), inside, size)))
        return [one for *_, one in sorted(found)[:_MOST_SLICES]]


def trial_rows(view: View, version: JudgeVersion | None, count: int, without: Ints) -> Ints:
    """Choose cases to try a draft on: some that the version gets wrong, and some that it does not.

    With no ratings they are any working generations.
    """
    found = Disagreements.of(view, version)
    rated = shuffled(view, working_rows(view))
    if not len(rated):
        rated = shuffled(view, view.rows[~is_held_out(view.data)[clusters(view, view.rows)]])
    wrong, agreed, rest = (
        one[~np.isin(one, without)] for one in (found.wrong, found.agreed, rated)
    )
    most = round(count * _WRONG_SHARE)
    in_order = np.concatenate([wrong[:most], agreed[: count - most], wrong, rest])
    return np.asarray(pd.unique(in_order)[:count], np.int64)


CHANGES = FIXED, BROKEN, STILL_WRONG, STILL_RIGHT = "fixed", "broken", "still wrong", "still right"


def changes(view: View, rows: Ints, before: Floats, after: Floats) -> list[str | None]:
    """Say what new scores did to each case, or give None where a score or a rating is missing."""
    human = people(view, rows)
    was, is_now = disagree(view, before, human), disagree(view, after, human)
    names = np.select(
        [was & ~is_now, is_now & ~was, was], [FIXED, BROKEN, STILL_WRONG], STILL_RIGHT
    )
    is_known = ~np.isnan(before + after + human)
    return [str(name) if known else None for name, known in zip(names, is_known, strict=True)]


def changes_in_words(view: View, rows: Ints, version: JudgeVersion | None, after: Floats) -> str:
    """Say what a draft or a new version fixed and broke, beside this version's verdicts."""
    missing = int(np.isnan(after).sum())
    failed = f"It gave no verdict on {missing} of {counted(len(rows), 'case')}." if missing else ""
    return " ".join(filter(None, [failed, _changes_in_words(view, rows, version, after)]))


def _changes_in_words(view: View, rows: Ints, version: JudgeVersion | None, after: Floats) -> str:
    before, name = view.data.judged(version)[0][rows], view.display.version(version)
    if found := [one for one in changes(view, rows, before, after) if one]:
        fixed, broken, wrong, right = map(found.count, CHANGES)
        return (
            f"Beside {name}, it fixed {fixed} of {counted(fixed + wrong, 'disagreement')} with "
            f"people, and broke {broken} of {counted(broken + right, 'agreement')}."
        )
    if (is_paired := ~np.isnan(before + after)).any():
        moved = int((before != after)[is_paired].sum())
        return f"Beside {name}, it changed {moved} of {counted(int(is_paired.sum()), 'score')}."
    human = people(view, rows)
    if rated := int((~np.isnan(human + after)).sum()):
        agreed = rated - int(disagree(view, after, human).sum())
        return f"It agrees with people on {agreed} of {counted(rated, 'case')}."
    return ""


def held_out_uses(data: StudyData) -> int:
    """Count the judge versions that were measured on the held-out ratings, after the first."""
    rows = data.rated_rows[
        is_held_out(data)[data.generations["cluster"].to_numpy()[data.rated_rows]]
    ]
    models = model_judges(data, data.versions)
    return max(0, sum(not np.isnan(data.judged(one)[0][rows]).all() for one in models) - 1)


def uses_in_words(uses: int) -> str:
    times = "once" if uses == 1 else f"{uses} times"
    return (
        "The held-out prompts, which are kept aside to test new instructions, have been used "
        f"{times}: once for each judge version after the first. The more versions you choose among "
        "by them, the more they flatter the winner."
    )
