"""The one place where a user's text file becomes a string."""

import unicodedata
from pathlib import Path

from digitstream.errors import DataError


def read_text(path: Path) -> str:
    """Read UTF-8, with or without a byte-order mark, in any line-end convention."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DataError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from None
    return unicodedata.normalize("NFC", text)
