"""The terms that a reader may not know, each with its meaning. Pages explain them from here."""

import re
from collections.abc import Iterable
from typing import NamedTuple


class Term(NamedTuple):
    name: str
    spellings: str  # a regular expression, in lower case
    meaning: str

    def find(self, text: str) -> re.Match[str] | None:
        """Find its first use as a word of its own, which a part of a model's name is not."""
        return re.search(rf"(?<![\w/@-])(?:{self.spellings})(?![\w/@-])", text, re.IGNORECASE)


TERMS = (
    Term(
        "κ",
        "κ",
        "Kappa measures how well two scorers agree, such as a judge and people. 0 is no better "
        "than chance, and 1 is perfect agreement.",
    ),
    Term(
        "α",
        "α",
        "Krippendorff's alpha measures how well several raters agree. 0 is no better than chance, "
        "and 1 is perfect agreement.",
    ),
    Term(
        "τ",
        "τ(?:-b)?",
        "Kendall's tau measures how alike two rankings are. 1 is the same order, 0 is no relation, "
        "and −1 is the reverse order.",
    ),
    Term(
        "Adjusted p",
        "adjusted p",
        "How often chance alone would give a gap this large, allowing for the number of gaps that "
        "were tested. Under 0.05 counts as clear.",
    ),
    Term(
        "Frontier",
        "frontier",
        "The models for which no other model is both cheaper and better.",
    ),
    Term(
        "Accuracy",
        "accuracy",
        "The share of answers that pass: they reach the study's pass mark or, where a question has "
        "a fixed answer, they give it.",
    ),
    Term(
        "Corrected",
        "corrected",
        "An estimate of what people would say. It starts from the judge, and adjusts for the "
        "judge's errors on the sample that people rated.",
    ),
    Term(
        "Pooled",
        "pooled|†",
        "Too few answers here were rated to correct the judge directly, so the correction also "
        "draws on ratings of other models and slices. † marks such a value.",
    ),
    Term(
        "Band",
        "(?<!age )bands?",
        "How a prompt is written: in its native script, in a heavy mix of that and Latin letters, "
        "romanised (all in Latin letters), or in English.",
    ),
    Term("Bucket", "buckets?", "The kind of task that a prompt sets, such as maths or culture."),
    Term("Slice", "slices?", "A part of the study, such as one language or one kind of task."),
    Term(
        "Held out",
        "held[ -]out",
        "30% of the prompts are hidden while you edit the judge's instructions, so that they can "
        "fairly test whether an edit helped.",
    ),
    Term(
        "Working",
        "working(?= (?:prompt|case|ones|and held))",
        "The 70% of the prompts that you may read while you edit the judge's instructions. The "
        "rest are held out, to test the result.",
    ),
)


def terms_in(texts: Iterable[str]) -> list[Term]:
    joined = "\n".join(texts)
    return [term for term in TERMS if term.find(joined)]
