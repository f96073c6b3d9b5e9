"""Back-off n-gram language models: reading, estimating, writing and scoring."""
