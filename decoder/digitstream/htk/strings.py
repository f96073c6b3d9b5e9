"""HTK's rules for quoting, which all its text formats share."""

import re

_STRING = re.compile(r""""((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|((?:\\.|\S)+)""")
_ESCAPE = re.compile(rb"\\([0-3][0-7][0-7]|.)")
_NUMBER = re.compile(r"[-+]?\d[\d.eE+-]*(?<=\d)")


def unescape(string: str) -> str:
    """HTK writes each byte outside ASCII as a backslash and three octal digits."""
    if "\\" not in string:
        return string
    raw = _ESCAPE.sub(lambda m: bytes([int(m[1], 8)]) if len(m[1]) == 3 else m[1], string.encode())
    return raw.decode()


def split_strings(line: str) -> list[str]:
    """Raises `ValueError` for escapes that are not UTF-8."""
    return [unescape("".join(groups)) for groups in _STRING.findall(line)]


def is_number(token: str) -> bool:
    """Whether HTK would read an unquoted token as a time or score, and never as a label."""
    return _NUMBER.fullmatch(token) is not None


def quote(string: str) -> str:
    if string and not is_number(string) and not re.search(r"""^['"]|^\.$|[\s\\]""", string):
        return string
    return '"' + re.sub(r'(["\\])', r"\\\1", string) + '"'
