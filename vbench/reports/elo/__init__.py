"""Ratings from battles, and what rests on them."""

SPECS: tuple[str, ...] = ()  # as in the registry
