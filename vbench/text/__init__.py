"""Scripts, code-mixing, and the names of languages and regions."""
