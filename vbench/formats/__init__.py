"""One reader or writer per outside format."""
