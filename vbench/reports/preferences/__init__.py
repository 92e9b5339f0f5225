"""The battles themselves, and how far a pairwise judge can be believed."""

SPECS = (
    "vbench.reports.preferences.wins:WINS",
    "vbench.reports.preferences.agreement:PREFERENCES",
    "vbench.reports.preferences.biases:PAIRWISE_BIASES",
    "vbench.reports.preferences.raw_rows:BATTLES",
)
