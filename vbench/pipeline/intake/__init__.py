"""Taking sources in: pseudonyms, scrubbing, merging and labelling; and erasing again."""
