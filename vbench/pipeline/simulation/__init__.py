"""A simulated study, drawn from a known truth."""
