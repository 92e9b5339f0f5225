"""Finding the slices on which scores are lower than expected, with false findings controlled."""
