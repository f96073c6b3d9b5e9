"""Where the files that a list or a configuration names may be, on this computer."""

import os
from pathlib import Path


def exists(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (Path.is_file raises on a name that is too long.)


def places_near(listing: Path) -> list[Path]:
    """What its paths may be relative to: recipes run a folder or two above their lists."""
    return [listing.parent, Path(), *listing.absolute().parents[1:3]]
