"""Comparing models on a corpus."""
