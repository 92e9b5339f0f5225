"""Ratings from battles, and what rests on them."""

SPECS = (  # as in the registry
    "vbench.reports.elo.ratings:ELO",
    "vbench.reports.elo.cost:ELO_COST",
    "vbench.reports.elo.rankings:RANKINGS",
)
