"""Label files, and the master label files that hold many of them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from digitstream.errors import DataError
from digitstream.events import Word
from digitstream.htk.strings import is_number, quote, split_strings

MLF_HEADER = "#!MLF!#"
TICKS_A_SECOND = 10_000_000


class Entry(NamedTuple):
    pattern: str
    words: list[str]
    line: int


def parse_labels(lines: Iterable[tuple[int, str]], path: Path) -> list[str]:
    """The words of numbered lines, each `[start [end]] name [score] [word]` or plain text."""
    words: list[str] = []
    phone_level: list[str] = []
    for number, line in lines:
        tokens = line.split()
        if tokens == ["///"]:
            break  # Only the first of several alternatives counts.
        try:
            names = split_strings(line) if "\\" in line or '"' in line or "'" in line else tokens
        except ValueError:
            raise DataError(f"{path}:{number}: an octal escape is not UTF-8") from None
        # HTK refuses a label that looks like a number; here a line of nothing else is digits.
        times = 0
        while times < min(2, len(tokens) - 1) and is_number(tokens[times]):
            times += 1
        if times and all(len(token) == 1 and token.isdigit() for token in tokens):
            times = 0
        if times:
            words += names[times : times + 1]
            extras = zip(names[times + 1 :], tokens[times + 1 :], strict=False)
            phone_level += [name for name, token in extras if not is_number(token)][:1]
        else:
            scored = len(tokens) == 2 and is_number(tokens[1]) and "." in tokens[1]
            words += names[:1] if scored else names
    return phone_level or words


def parse_mlf(text: str, path: Path) -> Iterator[Entry]:
    lines = enumerate(text.splitlines(), 1)
    for number, line in lines:
        pattern = line.strip()
        if pattern in ("", MLF_HEADER):
            continue
        if pattern.count('"') > 2:
            raise DataError(f"{path}:{number}: redirection is not supported; use that folder")
        if len(pattern) < 3 or pattern[0] != '"' or pattern[-1] != '"':
            raise DataError(f"{path}:{number}: expected a file name in quotes, not {line!r:.60}")
        body = []
        for label_number, label in lines:
            if label.strip() == ".":
                break
            if label.rstrip().endswith(('.lab"', '.rec"')):
                raise DataError(f"{path}:{label_number}: the entry before lacks its closing '.'")
            body.append((label_number, label))
        yield Entry(pattern[1:-1], parse_labels(body, path), number)


def reference_entry(name: str, words: Iterable[str]) -> str:
    return "\n".join([f'"*/{name}.lab"', *map(quote, words), "."])


def mlf_entry(name: str, words: Iterable[Word]) -> str:
    """One file's words, with their times, as HVite writes them."""
    labels = [f"{_ticks(word.start)} {_ticks(word.end)} {quote(word.word)}" for word in words]
    return "\n".join([f'"*/{name}.rec"', *labels, "."])


def _ticks(seconds: float) -> int:
    return round(seconds * TICKS_A_SECOND)
