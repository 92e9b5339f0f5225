"""Records, vocabularies and content keys. No I/O."""
