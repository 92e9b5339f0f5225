"""Searching for a judge prompt that agrees better with people, and measuring what was found."""
