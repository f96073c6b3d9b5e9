"""A list of choices, each a phrase or a built-in."""

import re
from collections.abc import Iterator, Sequence

from digitstream.errors import GrammarError
from digitstream.grammar.builtins.names import BUILT_INS, Name
from digitstream.grammar.expression import NOTHING, Choice, Marked
from digitstream.grammar.sketch import Expression
from digitstream.grammar.spelling import Speller

_EVERYDAY_WORDS = {"numbers", "number", "phone", "currency", "date", "time"}
"""Names of built-ins that a menu may well have as words."""


def read_list(choices: Sequence[str], speller: Speller, names_too: bool = False) -> Expression:
    """With `names_too`, an everyday word also stands for the built-in of that name."""
    speller.budget.spend(len(choices))
    written = dict.fromkeys(" ".join(choice.split()) for choice in choices)
    return Choice([way for choice in written for way in _ways(choice, speller, names_too)])


def split_list(text: str) -> list[str]:
    """At | signs and line ends, or at commas if the text has neither."""
    if re.search(r"[|\n\r]", text):
        return re.split(r"[|\n\r]+", text)
    if unclear := re.search(r"(?<!\d)[1-9]\d{0,2},\d{3}(?!\d)", text):
        raise GrammarError(
            f"the comma in {unclear[0]!r} may part two choices or mark thousands;"
            " put | between the choices"
        )
    return text.split(",")


def _ways(choice: str, speller: Speller, names_too: bool) -> Iterator[Expression]:
    name = Name.of(choice)
    if name and (name.explicit or (name.kind in BUILT_INS and "?" not in choice)):
        is_word = name.kind in _EVERYDAY_WORDS and not name.explicit
        if names_too or not is_word:
            yield name.sentences(speller)
        if not is_word:
            return
    if (phrase := speller.phrase(choice)) is not NOTHING:
        is_quoted = choice.count('"') == 2 and choice[0] == choice[-1] == '"'
        yield Marked(phrase, after=("phrase", choice[1:-1] if is_quoted else choice))
