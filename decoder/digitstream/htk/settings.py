"""HTK's configuration files."""

import re
from pathlib import Path

from digitstream.errors import DataError
from digitstream.htk.foreign import read_expecting
from digitstream.htk.places import exists, places_near

_INCLUDE = re.compile(r"""#\s*include\s+("[^"]+"|\S+\s*$)""")
_SETTING = re.compile(r"(?:\w+\s*:\s*)?(\w+)\s*=\s*(\S.*)")
_NUMBER = re.compile(r"[-+]?\d{0,9}\.?\d{1,20}\.?(E[-+]?0*\d)?")
_TRUTHS = {"T": "1", "TRUE": "1", "F": "0", "FALSE": "0"}
_MOST_FILES = 16


class HtkSettings:
    """Each name has the last value that a file, or one that it includes, gives it."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path = path
        self._encoding, self._files = encoding, 0
        self._values: dict[str, tuple[str, str]] = {}
        self._read(path)

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def text(self, name: str) -> str:
        """In upper case, and empty if it is not set."""
        return self._values[name][0] if name in self else ""

    def number(self, name: str, default: float = 0.0) -> float:
        """T is 1 and F is 0."""
        if name not in self:
            return default
        value, origin = self._values[name]
        if not _NUMBER.fullmatch(number := _TRUTHS.get(value, value)):
            raise DataError(f"{origin}: expected {name} = number, T or F, not {value!r:.60}")
        return float(number)

    def _read(self, path: Path) -> None:
        self._files += 1
        if self._files > _MOST_FILES:
            raise DataError(f"{path}: includes itself, or more than {_MOST_FILES} files")
        text = read_expecting("an HTK configuration", path, self._encoding)
        for number, line in enumerate(map(str.strip, text.splitlines()), 1):
            if included := _INCLUDE.match(line):
                self._read(_beside(path, included[1].strip().strip('"')))
            elif line := line.partition("#")[0].strip().upper():
                if not (setting := _SETTING.fullmatch(line)):
                    raise DataError(f"{path}:{number}: expected NAME = value: {line!r:.60}")
                self._values[setting[1]] = setting[2].strip("\"'"), f"{path}:{number}"


def _beside(config: Path, name: str) -> Path:
    """HTK takes a path with folders from where it runs, which we can only guess."""
    named = Path(name.replace("\\", "/"))
    guesses = (*(place / named for place in places_near(config)), config.parent / named.name)
    return next(filter(exists, guesses), config.parent / named)
