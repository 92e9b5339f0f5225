"""The sections of the Arena page."""
