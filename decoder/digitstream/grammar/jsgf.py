"""The JSpeech Grammar Format: rules, optionals, repeats, weights and tags."""

import re

from lark import Token, Tree

from digitstream.errors import GrammarError
from digitstream.grammar.builtins.names import Name
from digitstream.grammar.expression import (
    Choice,
    Marked,
    Reference,
    Rules,
    by_weight,
)
from digitstream.grammar.sketch import Expression, check_nesting
from digitstream.grammar.spelling import Speller
from digitstream.grammar.syntax import Node, combined, label, parse_tree, place

_SYNTAX = r"""
file: HEADER? name? (rule | import)+
name: "grammar" WORD ";"
import: "import" RULE_NAME ";"
rule: [PUBLIC] RULE_NAME "=" choice ";"
bare: choice ";"?

?choice: sequence | sequence ("|" sequence)+ | weighted ("|" weighted)* -> weighted_choice
weighted: WEIGHT sequence
?sequence: item+
?item: WORD | BUILT_IN | QUOTED | RULE_NAME | "(" choice ")" | "[" choice "]" -> optional
     | item "*" -> any_number | item "+" -> one_or_more | item TAG -> tagged

HEADER: /#JSGF[^;\n]*;/i
PUBLIC: "public"
RULE_NAME: /<[^<>\s]+>/
BUILT_IN.2: /(builtin:[\w\/]+|[a-z]+(?=\?\w+=))(\?\w+=[\w.,-]*([;&]\w+=[\w.,-]*)*)?/i
WEIGHT: /\/\s*(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?f?\s*\//
QUOTED: /"(\\.|[^"\\])*"/
TAG: /\{(\\.|[^}\\])*\}/s
WORD: /[^\s;=|*+<>()\[\]{}\/"]+/
%ignore /\s+/
%ignore /\/\/[^\n]*/
%ignore /\/\*.*?\*\//s
"""


def read_jsgf_rule(text: str, speller: Speller) -> Expression:
    """The right-hand side of one rule."""
    tree = parse_tree(text, _SYNTAX, "bare", speller.budget)
    return _Reader("", speller).expression(tree.children[0])


def read_jsgf(text: str, speller: Speller) -> tuple[str, Expression]:
    """The name of a grammar, and its public rules."""
    reader, public = _Reader("jsgf", speller), []
    for part in parse_tree(text, _SYNTAX, "file", speller.budget).children:
        match part:
            case Tree(data="name", children=[name]):
                reader.name = str(name)
            case Tree(data="import", children=[Token() as name]):
                raise GrammarError(
                    f"{place(name)}: import is not supported; put the rule in this grammar"
                )
            case Tree(data="rule", children=[is_public, Token() as name, body]):
                reader.rules.define(name[1:-1], reader.expression(body), label(name))
                public += [Reference(reader.rules, name[1:-1], label(name))] if is_public else []
    if not public:
        raise GrammarError("the grammar has no public rule")
    return reader.name, Choice(public)


class _Reader:
    def __init__(self, name: str, speller: Speller) -> None:
        self.name, self.rules = name, Rules()
        self._speller = speller

    def expression(self, node: Node, depth: int = 0) -> Expression:
        check_nesting(depth)
        if isinstance(node, Token):
            return self._token(node)
        if node.data == "tagged":
            item, tag = node.children
            return Marked(self.expression(item, depth + 1), ("open", None), ("slot", _inside(tag)))
        if node.data == "weighted_choice":
            pairs = [option.children for option in node.children if isinstance(option, Tree)]
            return by_weight([(_weight(w), self.expression(item, depth + 1)) for w, item in pairs])
        return combined(node, [self.expression(child, depth + 1) for child in node.children])

    def _token(self, token: Token) -> Expression:
        if token.type in ("WORD", "QUOTED"):
            return self._speller.phrase(token if token.type == "WORD" else _inside(token))
        text = token.strip("<>")
        if (built_in := Name.of(text)) and built_in.explicit:
            return built_in.sentences(self._speller)
        grammar, _, rule = text.rpartition(".")
        if f".{self.name}".endswith(f".{grammar}"):
            text = rule
        return Reference(self.rules, text, label(token))


def _weight(token: Node) -> float:
    return float(re.sub(r"[/f\s]", "", str(token)))


def _inside(token: Node) -> str:
    return re.sub(r"\\(.)", r"\1", str(token)[1:-1]).strip()
