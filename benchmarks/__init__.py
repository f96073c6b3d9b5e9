"""Measurements. Each runs as `python -m benchmarks.NAME CORPUS`, and none is a test."""
