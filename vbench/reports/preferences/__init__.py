"""The battles themselves, and how far a pairwise judge can be believed."""

SPECS: tuple[str, ...] = ()  # as in the registry
