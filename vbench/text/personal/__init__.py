"""Finding personal data in text, and replacing it with typed placeholders."""

from vbench.text.personal.scrubber import FULL_NAME, PLACEHOLDER, Found, SafeText, Scrubbed, scrub

__all__ = ["FULL_NAME", "PLACEHOLDER", "Found", "SafeText", "Scrubbed", "scrub"]
