"""Words and columns that the reports on agreement share."""

import pandas as pd

from vbench.stats import bootstrap

BOOTSTRAP = f"95-prompt-bootstrap-{bootstrap.RESAMPLES}"
PERFECT = (
    "Where agreement is perfect, its interval has no width and is too narrow: more cases could "
    "still show a disagreement."
)
RATED = "generations with both a verdict and a rating"
USED = ["identity", "judge", "human", "weight"]


def perfect_warnings(table: pd.DataFrame, *lows: str) -> list[str]:
    """Warn if one of these lower ends of κ or α is 1: no resample then has a disagreement."""
    return [PERFECT] if any((table[name] > 1 - 1e-9).any() for name in lows) else []
