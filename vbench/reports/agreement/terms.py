"""Words and columns that the reports on agreement share."""

from vbench.stats import bootstrap

BOOTSTRAP = f"95-prompt-bootstrap-{bootstrap.RESAMPLES}"
RATED = "generations with both a verdict and a rating"
USED = ["identity", "judge", "human", "weight"]
