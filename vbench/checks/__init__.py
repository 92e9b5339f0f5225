"""Scoring by code, with no model call."""
