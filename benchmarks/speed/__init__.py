"""Speed, beside PocketSphinx in the same run."""
