"""How well answers are understood, as people give them."""
