"""Synthetic answers, for what the corpus lacks: fluent numbers, dates, letters and hesitations."""
