"""The file formats of the Hidden Markov Model Toolkit."""
