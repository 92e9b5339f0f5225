"""Making, editing and sorting into a study's themes."""
