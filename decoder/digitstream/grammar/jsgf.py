"""The JSpeech Grammar Format: rules, optionals, repeats, weights and tags."""

import math
import re
from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput

from digitstream.errors import GrammarError
from digitstream.grammar.sketch import Sketch
from digitstream.grammar.spelling import Speller

MAX_NESTING = 100
_MANY_CHOICES = 16

_SYNTAX = r"""
file: HEADER? name? (rule | import)+
name: "grammar" WORD ";"
import: "import" RULE_NAME ";"
rule: [PUBLIC] RULE_NAME "=" choice ";"
bare: choice ";"?

?choice: sequence | sequence ("|" sequence)+ | weighted ("|" weighted)* -> weighted_choice
weighted: WEIGHT sequence
?sequence: item+
?item: WORD | QUOTED | RULE_NAME | "(" choice ")" | "[" choice "]" -> optional
     | item "*" -> any_number | item "+" -> one_or_more | item TAG -> tagged

HEADER: /#JSGF[^;\n]*;/i
PUBLIC: "public"
RULE_NAME: /<[^<>\s]+>/
WEIGHT: /\/\s*(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?f?\s*\//
QUOTED: /"(\\.|[^"\\])*"/
TAG: /\{(\\.|[^}\\])*\}/s
WORD: /[^\s;=|*+<>()\[\]{}\/"]+/
%ignore /\s+/
%ignore /\/\/[^\n]*/
%ignore /\/\*.*?\*\//s
"""

_Node = Tree[Token] | Token


@cache
def _parser() -> Lark:
    return Lark(_SYNTAX, parser="lalr", start=["file", "bare"])


def sketch_jsgf(text: str, speller: Speller) -> tuple[str, Sketch]:
    """The name and sentences of a grammar file, or of the right-hand side of one rule."""
    is_file = text.lstrip().upper().startswith("#JSGF") or re.search(r">\s*=", text)
    try:
        tree = _parser().parse(text, start="file" if is_file else "bare")
    except UnexpectedInput as error:
        found = str(getattr(error, "token", None) or getattr(error, "char", ""))
        what = f"{found!r:.40}" if found else "end of the grammar"
        raise GrammarError(f"line {error.line}, column {error.column}: unexpected {what}") from None

    name, rules, public = "jsgf", {}, [] if is_file else tree.children
    for part in (part for part in tree.children if is_file and isinstance(part, Tree)):
        tokens = [child for child in part.children if isinstance(child, Token)]
        if part.data == "name":
            name = str(tokens[0])
        elif part.data == "import":
            raise _error(tokens[0], "import is not supported; put the rule in this grammar")
        else:
            rule = next(token for token in tokens if token.type == "RULE_NAME")
            if rule in rules:
                raise _error(rule, f"{rule:.60} is defined twice")
            rules[str(rule)] = part.children[-1]
            public += [rule] if tokens[0].type == "PUBLIC" else []
    if not public:
        raise GrammarError("the grammar has no public rule")

    expander = _Expander(rules, speller)
    for node in public:
        expander.expand(node, Sketch.START, Sketch.END)
    return name, expander.sketch


def _error(token: Token, problem: str) -> GrammarError:
    return GrammarError(f"line {token.line}, column {token.column}: {problem}")


def _unescaped(token: _Node) -> str:
    return re.sub(r"\\(.)", r"\1", str(token)[1:-1]).strip()


class _Expander:
    """Thompson's construction. No expansion adds a move into its source or out of its target."""

    def __init__(self, rules: dict[str, _Node], speller: Speller) -> None:
        self.sketch = Sketch()
        self._rules, self._speller = rules, speller
        self._open_rules: dict[str, tuple[int, int]] = {}
        self._depth = 0

    def expand(self, node: _Node, source: int, target: int) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise GrammarError(f"the grammar is nested more than {MAX_NESTING} deep")
        if isinstance(node, Tree):
            getattr(self, f"_{node.data}")(node.children, source, target)
        elif node.type == "RULE_NAME":
            self._reference(node, source, target)
        elif choices := self._speller.choices(_unescaped(node) if node.type == "QUOTED" else node):
            self.sketch.sequence(source, target, choices)
        else:
            self.sketch.skip(source, target)
        self._depth -= 1

    def _reference(self, name: Token, source: int, target: int) -> None:
        if name == "<NULL>":
            self.sketch.skip(source, target)
        elif name in self._open_rules:
            start, end = self._open_rules[name]
            if target != end:
                raise _error(name, f"{name:.60} may refer to itself only as its last item")
            self.sketch.skip(source, start)
        elif name in self._rules:
            start = self.sketch.node()
            self.sketch.skip(source, start)
            self._open_rules[name] = start, target
            self.expand(self._rules[name], start, target)
            del self._open_rules[name]
        elif name != "<VOID>":
            raise _error(name, f"{name:.60} is not defined")

    def _choice(self, options: list[_Node], source: int, target: int) -> None:
        for option in options:
            self.expand(option, source, target)

    def _weighted_choice(self, options: list[Tree[Token]], source: int, target: int) -> None:
        weights = [min(float(str(option.children[0]).strip("/f \t\n")), 1e30) for option in options]
        heaviest = max(weights)
        for weight, option in zip(weights, options, strict=True):
            if weight == 0:
                continue
            middle, log_weight = self.sketch.node(), math.log(weight) - math.log(heaviest)
            # A weight in front keeps phrases from sharing their first words, which long lists need.
            if len(options) > _MANY_CHOICES:
                self.expand(option.children[1], source, middle)
                self.sketch.skip(middle, target, log_weight)
            else:
                self.sketch.skip(source, middle, log_weight)
                self.expand(option.children[1], middle, target)

    def _sequence(self, items: list[_Node], source: int, target: int) -> None:
        for item in items[:-1]:
            following = self.sketch.node()
            self.expand(item, source, following)
            source = following
        self.expand(items[-1], source, target)

    def _optional(self, items: list[_Node], source: int, target: int) -> None:
        self.sketch.skip(source, target)
        self.expand(items[0], source, target)

    def _one_or_more(self, items: list[_Node], source: int, target: int) -> None:
        start, end = self.sketch.node(), self.sketch.node()
        self.sketch.skip(source, start)
        self.expand(items[0], start, end)
        self.sketch.skip(end, start)
        self.sketch.skip(end, target)

    def _any_number(self, items: list[_Node], source: int, target: int) -> None:
        self.sketch.skip(source, target)
        self._one_or_more(items, source, target)

    def _tagged(self, items: list[_Node], source: int, target: int) -> None:
        end = self.sketch.node()
        self.expand(items[0], source, end)
        self.sketch.skip(end, target, tags=(_unescaped(items[1]),))
