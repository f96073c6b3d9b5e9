"""The XML form of the W3C's Speech Recognition Grammar Specification, with literal tags."""

import math
import re
from xml.etree.ElementTree import Element, ParseError, fromstring

from digitstream.errors import GrammarError
from digitstream.grammar.builtins.names import Name
from digitstream.grammar.expression import (
    NOTHING,
    SPECIAL_RULES,
    Marked,
    Reference,
    Repeat,
    Rules,
    by_weight,
    either,
    series,
)
from digitstream.grammar.sketch import Expression, check_nesting
from digitstream.grammar.spelling import Speller

_STEPS_AN_ELEMENT = 8


def read_srgs(text: str, speller: Speller) -> tuple[str, Expression]:
    """The name of the root rule and its sentences, or else those of all public rules."""
    if "<!ENTITY" in text:
        raise GrammarError("an SRGS grammar may not define entities")
    speller.budget.spend(_STEPS_AN_ELEMENT * text.count("<"))
    try:
        grammar = fromstring(text)
    except (ParseError, ValueError) as error:
        raise GrammarError(f"not well-formed XML: {error}") from None
    if _kind(grammar) != "grammar":
        raise GrammarError(f"an SRGS grammar starts with <grammar>, not <{_kind(grammar):.40}>")

    reader, public = _Reader(speller, grammar.get("tag-format")), []
    for element in grammar:
        if _kind(element) == "rule":
            name = element.get("id", "")
            reader.rules.define(name, reader.content(element), _label(name))
            public += [name] if element.get("scope") == "public" else []
        elif _kind(element) not in ("meta", "metadata"):
            raise _unsupported(element)
    roots = [grammar.attrib["root"]] if "root" in grammar.attrib else public
    if not roots:
        raise GrammarError("the grammar has no root attribute and no public rule")
    return grammar.get("root", "srgs"), either(*map(reader.rule, roots))


class _Reader:
    def __init__(self, speller: Speller, tag_format: str | None) -> None:
        self.rules, self._speller, self._tag_format = Rules(), speller, tag_format

    def rule(self, name: str) -> Expression:
        return Reference(self.rules, name, _label(name))

    def content(self, element: Element, depth: int = 0) -> Expression:
        check_nesting(depth)
        items = [self._words(element.text)]
        for child in element:
            items += [self._element(child, depth + 1), self._words(child.tail)]
        return series(*(item for item in items if item is not NOTHING))

    def _words(self, text: str | None) -> Expression:
        return self._speller.phrase((text or "").replace("*", " star "))

    def _element(self, element: Element, depth: int) -> Expression:
        match _kind(element):
            case "item" if "repeat" in element.attrib:
                return Repeat(self.content(element, depth), *_repeat(element.attrib["repeat"]))
            case "item" | "token":
                return self.content(element, depth)
            case "one-of":
                loose = "".join(filter(None, [element.text, *(item.tail for item in element)]))
                if loose.strip() or any(_kind(item) != "item" for item in element):
                    raise GrammarError("<one-of> may hold only <item> elements")
                return by_weight([(_weight(item), self._element(item, depth)) for item in element])
            case "ruleref":
                return self._reference(element)
            case "tag":
                return self._tag((element.text or "").strip())
            case "example":
                return NOTHING
        raise _unsupported(element)

    def _reference(self, element: Element) -> Expression:
        uri = element.get("uri", "")
        if special := SPECIAL_RULES.get(element.get("special", "")):
            return special
        if uri.startswith("#"):
            return self.rule(uri[1:])
        if uri.startswith("builtin:") and (name := Name.of(uri)):
            return Marked(name.sentences(self._speller), after=("literal", None))
        raise GrammarError(
            f"cannot refer to {uri or element.get('special', '')!r:.60}: nothing is fetched, so"
            " give #rule, builtin:NAME, or the special rule NULL, VOID or GARBAGE"
        )

    def _tag(self, text: str) -> Expression:
        declared = self._tag_format
        if not declared.endswith("-literals") if declared else re.search("[=;]", text):
            raise GrammarError(
                f'the tag {text!r:.40} is a script; only tag-format="semantics/1.0-literals" is run'
            )
        return Marked(NOTHING, after=("literal", text))


def _kind(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _label(name: str) -> str:
    return f"the rule {name!r:.60}"


def _unsupported(element: Element) -> GrammarError:
    return GrammarError(f"<{_kind(element):.40}> is not supported there")


def _repeat(text: str) -> tuple[int, int | None]:
    if match := re.fullmatch(r"([0-9]{1,6})(-([0-9]{1,6})?)?", text.strip()):
        least, most = int(match[1]), match[3] if match[2] else match[1]
        if most is None or int(most) >= least:
            return least, None if most is None else int(most)
    raise GrammarError(f"repeat must be such as 4, 0-1 or 1-, not {text!r:.40}")


def _weight(item: Element) -> float:
    text = item.get("weight", "1")
    try:
        if 0 <= (weight := float(text)) < math.inf:
            return weight
    except ValueError:
        pass
    raise GrammarError(f"weight must be a number that is not negative, not {text!r:.40}")
