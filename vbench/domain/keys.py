"""Content keys."""

import hashlib
import json


def content_key(*parts: object) -> str:
    """A stable hash of JSON-like values. Stored keys depend on it, so it must never change."""
    text = json.dumps(parts, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()
