"""Audio to feature vectors, one frame at a time."""
