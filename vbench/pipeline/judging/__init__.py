"""Judging generations: what to ask, what it will cost, and the run itself."""
