"""Running a Lark grammar over a user's text."""

import re
from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput

from digitstream.errors import GrammarError
from digitstream.grammar.budget import Budget
from digitstream.grammar.expression import Choice, Repeat, Series
from digitstream.grammar.sketch import Expression

Node = Tree[Token] | Token

_STEPS_A_TOKEN = 12
_REPEATS = {"optional": (0, 1), "any_number": (0, None), "one_or_more": (1, None)}


@cache
def _parser(syntax: str, start: str) -> Lark:
    return Lark(syntax, parser="lalr", start=start)


def parse_tree(text: str, syntax: str, start: str, budget: Budget) -> Tree[Token]:
    budget.spend(_STEPS_A_TOKEN * len(re.findall(r"\w+|\S", text)))
    try:
        return _parser(syntax, start).parse(text)
    except UnexpectedInput as error:
        found = str(getattr(error, "token", None) or getattr(error, "char", ""))
        what = f"{found!r:.40}" if found else "end of the grammar"
        raise GrammarError(f"line {error.line}, column {error.column}: unexpected {what}") from None


def combined(tree: Tree[Token], items: list[Expression]) -> Expression:
    """A choice, a sequence or a repeat of the `items`, by the name of the `tree`."""
    if tree.data in _REPEATS:
        return Repeat(items[0], *_REPEATS[tree.data])
    return Choice(items) if tree.data == "choice" else Series(items)


def place(token: Token) -> str:
    return f"line {token.line}, column {token.column}"


def label(token: Token) -> str:
    return f"{place(token)}: {token:.60}"
