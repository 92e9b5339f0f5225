"""Ratings from battles, and what rests on them."""
