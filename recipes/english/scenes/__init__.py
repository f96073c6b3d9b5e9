"""What the network trains on: fresh scenes at every step, made from stored power spectra."""
