"""The `grammar` option: which kind of grammar it is, and the sentences that it allows."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from urllib.parse import parse_qsl

from pydantic import TypeAdapter, ValidationError

from digitstream.errors import GrammarError
from digitstream.grammar.automaton import Automaton
from digitstream.grammar.meaning import Meaning
from digitstream.grammar.numbers import NUMBERS_JSGF, number_digits, passes_luhn
from digitstream.grammar.sketch import Sketch
from digitstream.grammar.spelling import Speller
from digitstream.grammar.wordnet import sketch_wordnet
from digitstream.words import canonical

MAX_CHARACTERS = 500_000
MAX_DIGITS = 100

_BUILT_IN = re.compile(r"(?:builtin:(?:grammar/)?)?([\w./\\:-]+)(?:\?(.*))?")
_PARAMETERS = {
    "digits": ("length", "minlength", "maxlength", "checksum"),
    "numbers": ("checksum",),
    "boolean": (),
    "loop": ("words", "unknown"),
}
_BOOLEAN_JSGF = "yes {true} | no {false}"


class Vocabulary(NamedTuple):
    words: Sequence[str]
    """The model's own."""
    digit_words: Mapping[str, str]
    pronunciations: Callable[[str], object]
    """Empty for a word that cannot be said."""
    silent_words: Sequence[str] = ()


@dataclass(frozen=True)
class Grammar:
    name: str
    automaton: Automaton
    spoken_numbers: bool = False
    """Whether words such as "twenty" and "double" count towards the digits."""
    has_checksum: bool = False
    digit_words: Mapping[str, str] = field(default_factory=dict)
    silent_words: Sequence[str] = ()

    @property
    def answers(self) -> Automaton:
        """The sentences without wrappers. Its nodes and words are the first of `automaton`."""
        return self.automaton

    @property
    def words(self) -> tuple[str, ...]:
        """How results spell the words of `automaton`."""
        return self.automaton.words

    @property
    def one_answer(self) -> bool:
        """Whether a file holds a single answer, which must not be split at pauses."""
        return self.automaton.bounded or self.has_checksum

    def digits(self, words: Sequence[str]) -> str:
        if self.spoken_numbers:
            return number_digits(words)
        return "".join([self.digit_words.get(word, "") for word in words])

    def interpret(self, words: Sequence[str]) -> Meaning:
        text, digits = " ".join(words), self.digits(words)
        if not words or not self.automaton.accepts(words, self.silent_words):
            return Meaning(text, digits, cause="not_in_grammar")
        if self.has_checksum and not passes_luhn(digits):
            return Meaning(text, digits, cause="checksum")
        numeric = self.spoken_numbers or "digits" in self.name
        value = digits if numeric else text
        return Meaning(
            text, digits, value, self.automaton.tags(words, self.silent_words), gist=value
        )


def parse_grammar(source: str | Sequence[str], vocabulary: Vocabulary) -> Grammar:
    grammar = _parse(source, vocabulary)
    return replace(
        grammar, digit_words=vocabulary.digit_words, silent_words=vocabulary.silent_words
    )


def _parse(source: str | Sequence[str], vocabulary: Vocabulary) -> Grammar:
    if sum(map(len, [source] if isinstance(source, str) else source)) > MAX_CHARACTERS:
        raise GrammarError(f"the grammar is longer than {MAX_CHARACTERS:,} characters")
    speller = Speller(vocabulary.digit_words, frozenset(vocabulary.words))
    if not isinstance(source, str):
        return _phrases(source, speller)
    text = source.lstrip("\N{BYTE ORDER MARK}").rstrip()
    if (match := _BUILT_IN.fullmatch(text.strip())) and (
        match[1] in _PARAMETERS or "\n" not in source
    ):
        return _built_in(match, speller, vocabulary)
    if re.match(r'\s*\[\s*".*"\s*\]$', text, re.DOTALL):
        return _phrases(_json_list(text), speller)
    if re.search(r"^\s*I=\d", text, re.MULTILINE):
        return Grammar("wordnet", sketch_wordnet(text).automaton())
    if re.search(r"[<>{}\[\]*=]|#JSGF|\(\s*[^\d\s]|[^\s|,]\+", text, re.IGNORECASE) or (
        "|" in text and re.search("[()/]", text)
    ):
        return _jsgf(text, speller)
    return _phrases(re.split(r"[\n|]" if "\n" in source else "[|,]", text), speller)


def _jsgf(text: str, speller: Speller) -> Grammar:
    from digitstream.grammar.jsgf import sketch_jsgf  # Most servers never need lark.

    name, sketch = sketch_jsgf(text, speller)
    return Grammar(name, sketch.automaton())


def _json_list(text: str) -> list[str]:
    try:
        return TypeAdapter(list[str]).validate_json(text)
    except ValidationError as error:
        raise GrammarError(f"not a JSON list of phrases: {error.errors()[0]['msg']}") from None


def _phrases(phrases: Sequence[str], speller: Speller) -> Grammar:
    sketch = Sketch()
    for phrase in phrases:
        sketch.sequence(Sketch.START, Sketch.END, speller.choices(phrase))
    return Grammar("phrases", sketch.automaton())


def _built_in(match: re.Match[str], speller: Speller, vocabulary: Vocabulary) -> Grammar:
    kind = match[1].lower()
    if kind not in _PARAMETERS:
        raise GrammarError(
            f"unknown grammar {match[1]!r:.60}; give one of {', '.join(_PARAMETERS)},"
            " phrases between | signs, or the text of a JSGF grammar"
        )
    pairs = parse_qsl((match[2] or "").replace(";", "&"), keep_blank_values=True)
    parameters = dict(pairs)
    if unknown := parameters.keys() - _PARAMETERS[kind]:
        allowed = ", ".join(_PARAMETERS[kind]) or "none"
        raise GrammarError(f"{kind} has no parameter {min(unknown)!r:.60}; it takes {allowed}")
    if len(pairs) > len(parameters):
        raise GrammarError(f"a parameter of {kind} is given twice")
    for name, only in (("checksum", "luhn"), ("unknown", "skip")):
        if parameters.get(name, only) != only:
            raise GrammarError(f"{name} can only be {only}, not {parameters[name]!r:.60}")

    if kind == "digits":
        automaton = _digits(list(vocabulary.digit_words), parameters)
    elif kind == "loop":
        sketch = Sketch()
        listed = canonical(parameters.get("words", "")).replace(",", " ").split()
        if parameters.get("unknown") == "skip":
            listed = list(filter(vocabulary.pronunciations, listed))
        sketch.loop(listed if "words" in parameters else vocabulary.words)
        automaton = sketch.automaton()
    else:
        automaton = _jsgf(NUMBERS_JSGF if kind == "numbers" else _BOOLEAN_JSGF, speller).automaton
    name = kind if kind == "loop" else match[0]
    return Grammar(name, automaton, kind == "numbers", "checksum" in parameters)


def _digits(words: list[str], parameters: Mapping[str, str]) -> Automaton:
    if not words:
        raise GrammarError("this model names no digit words; train it with --digits")
    lengths = {name: _length(name, text) for name, text in parameters.items() if "length" in name}
    if "length" in lengths and len(lengths) > 1:
        raise GrammarError("give either length, or minlength and maxlength")
    shortest = lengths.get("length", lengths.get("minlength", 1))
    longest = lengths.get("length", lengths.get("maxlength"))
    if longest is not None and longest < shortest:
        raise GrammarError(f"minlength {shortest} is more than maxlength {longest}")

    sketch, node = Sketch(), Sketch.START
    for count in range(1, (longest or shortest) + 1):
        previous, node = node, sketch.node()
        sketch.sequence(previous, node, [words])
        if count >= shortest:
            sketch.skip(node, Sketch.END)
    if longest is None:
        sketch.sequence(node, node, [words])
    return sketch.automaton()


def _length(name: str, text: str) -> int:
    if not re.fullmatch("[0-9]{1,3}", text) or not 1 <= int(text) <= MAX_DIGITS:
        raise GrammarError(f"{name} must be from 1 to {MAX_DIGITS}, not {text!r:.60}")
    return int(text)
