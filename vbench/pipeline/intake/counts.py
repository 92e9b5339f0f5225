"""How much an import added."""

from dataclasses import astuple, dataclass


@dataclass(slots=True)
class MergeCounts:
    prompts: int = 0
    generations: int = 0
    verdicts: int = 0  # a verdict or a rating counts once, however many criteria it has
    ratings: int = 0
    preferences: int = 0
    participants: int = 0
    voice_notes: int = 0
    superseded: int = 0  # ratings that a new one by the same rater replaced
    superseded_votes: int = 0
    filled: int = 0  # rows that only completed a stored prompt or generation
    repeats: int = 0  # rows that brought nothing new
    scores: int = 0  # one for each criterion of a verdict or a rating

    def __add__(self, other: "MergeCounts") -> "MergeCounts":
        return MergeCounts(*map(sum, zip(astuple(self), astuple(other), strict=True)))
