"""Comparing transcripts, as HTK's HResults does."""
