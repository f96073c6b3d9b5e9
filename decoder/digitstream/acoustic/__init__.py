"""How well a frame fits each state. The search asks only `scorer.score`."""
