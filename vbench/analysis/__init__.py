"""A filtered study in, a tidy table out. One module per report."""
