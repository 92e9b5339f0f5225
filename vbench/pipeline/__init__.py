"""Work that adds to a study: importing, simulating and judging."""
