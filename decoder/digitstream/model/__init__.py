"""Acoustic models: their parts, and their file format."""
