"""From the text of a grammar to a search graph."""
