"""Asking an LLM judge which of two outputs is better, in both orders."""
