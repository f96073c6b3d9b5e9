"""The grammars that HTK's HParse reads: `$digit = one | two; ( sil < $digit > sil )`."""

from lark import Token, Tree

from digitstream.errors import GrammarError
from digitstream.grammar.expression import Reference, Rules
from digitstream.grammar.sketch import Expression, check_nesting
from digitstream.grammar.spelling import Speller
from digitstream.grammar.syntax import Node, combined, label, parse_tree
from digitstream.htk.strings import unescape

_SYNTAX = r"""
network: rule* choice
rule: RULE_NAME "=" choice ";"

?choice: sequence ("|" sequence)*
?sequence: item+
?item: WORD | VARIABLE | "(" choice ")"
     | "[" choice "]" -> optional | "{" choice "}" -> any_number | "<" choice ">" -> one_or_more

NAME: /(\\.|[^\s{}\[\]<>|=$();*\/\\])+/
RULE_NAME.2: "$" NAME /(?=\s*=)/
VARIABLE: "$" NAME
WORD: NAME
%ignore /\s+/
%ignore /\/\*.*?\*\//s
"""


def read_hparse(text: str, speller: Speller) -> Expression:
    if "<<" in text:
        raise GrammarError("HParse's context-sensitive loops, << >>, are not supported")
    rules = Rules()

    def expression(node: Node, depth: int = 0) -> Expression:
        check_nesting(depth)
        if isinstance(node, Token):
            is_variable = node.type == "VARIABLE"
            return Reference(rules, str(node), label(node)) if is_variable else _word(node, speller)
        return combined(node, [expression(child, depth + 1) for child in node.children])

    *definitions, network = parse_tree(text, _SYNTAX, "network", speller.budget).children
    for definition in definitions:
        match definition:
            case Tree(children=[Token() as name, body]):
                rules.define(str(name), expression(body), label(name))
    return expression(network)


def _word(token: Token, speller: Speller) -> Expression:
    try:
        # HParse too drops the external name that may follow a per cent sign.
        return speller.label(unescape(token.partition("%")[0]))
    except UnicodeError:
        raise GrammarError(f"{label(token)} has an escape that is not UTF-8") from None
