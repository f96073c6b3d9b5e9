"""A few synthetic recordings, for trying the service. `recipes/samples.py` makes them."""

from pathlib import Path

SAMPLES = Path(__file__).parent
MANIFEST = SAMPLES / "samples.tsv"
