"""The recipe for the bundled English model: `python -m recipes.english CORPUS`."""
