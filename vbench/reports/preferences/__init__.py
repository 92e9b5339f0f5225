"""The battles themselves, and how far a pairwise judge can be believed."""
