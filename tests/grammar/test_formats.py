"""Each way to write a grammar, and what is refused because it could be read in two."""

import math
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from digitstream.errors import GrammarError
from tests.grammar.support import grammar, meaning, outcome

SRGS = """<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE grammar PUBLIC "-//W3C//DTD GRAMMAR 1.0//EN" "grammar.dtd">
<grammar xmlns="http://www.w3.org/2001/06/grammar" version="1.0" xml:lang="en-US" root="main"
         tag-format="semantics/1.0-literals">
  <meta name="about" content="a menu"/>
  <rule id="main"><example>a coke</example>
    <one-of>
      <item weight="4"><item repeat="0-1">a</item><ruleref uri="#drink"/></item>
      <item weight="1">pay <ruleref uri="builtin:grammar/currency?max=50"/></item>
      <item weight="4">room
        <item repeat="2-3"><one-of><item>1</item><item>2</item></one-of></item>
      </item>
      <item weight="4"><token>help</token> <ruleref special="GARBAGE"/></item>
    </one-of>
  </rule>
  <rule id="drink"><!-- Both are one product. -->
    <one-of><item>coke<tag>cola</tag></item><item>"diet coke" <tag>cola</tag></item></one-of>
  </rule>
</grammar>"""
ORDER = """#JSGF V1.0; grammar shop.order;
<size> = small | large | twelve ounce; <drink> = latte | iced coffee;
public <order> = [<order.size> {size}] <shop.order.drink> {drink} [with (milk | sugar) {extra}+]
               | pay <builtin:currency?max=100> {amount} [<builtin:boolean> {sure}]
               | (cancel | stop) {action=cancel} | operator;"""


def srgs(body, attributes='root="r"'):
    return f'<grammar {attributes}><rule id="r">{body}</rule></grammar>'


@pytest.mark.parametrize(
    ("source", "said", "expected"),
    [
        ("yes, please | no, thanks", "no thanks", "no, thanks"),
        ("yes, please | no, thanks", "thanks", "not_in_grammar"),
        ("sales, support", "support", "support"),
        ("1,2,3", "two", "2"),
        ("new\N{NO-BREAK SPACE}  order | help", "new order", "new order"),
        ("sales\rsupport\r", "support", "support"),
        ("1,000 | 2,000", "a thousand", "1,000"),
        ("1,000 | 2,000", "two thousand", "2,000"),
        ("1,000 | 2,000", "one", "too_short"),
        ("18 | 19 | 20", "nineteen", "19"),
        ("18 | 19 | 20", "two oh", "20"),
        ("room 1965 | 2.5", "room nineteen sixty five", "room 1965"),
        ("room 1965 | 2.5", "room one thousand nine hundred and sixty five", "room 1965"),
        ("room 1965 | 2.5", "two point five", "2.5"),
        ("21st floor | -5", "twenty first floor", "21st floor"),
        ("21st floor | -5", "minus five", "-5"),
        ('["AB-120", "CD-477"]', "a b one two oh", "AB-120"),
        (("AB-120", "CD-477"), "a b one twenty", "AB-120"),
        (
            "(555) 013-7862\nHome",
            "five five five oh one three seven eight six two",
            "(555) 013-7862",
        ),
        ("Numbers\n", "twenty three", "23"),
        ("Digits?Length=4", "four one nine two", "4192"),
        ("BUILTIN:Grammar/Date", "may first", "????0501"),
        ("digits?length=4 | operator", "four one nine two", "4192"),
        ("digits?length=4 | operator", "operator", "operator"),
        ("digits?length=4 | operator", "four one", "too_short"),
        (("digits?checksum=luhn", "help"), "four one nine three", "checksum"),
        ("number?max=5 | number?min=100", "two hundred", "200"),
        ("number?max=5 | number?min=100", "fifty", "out_of_range"),
        ("builtin:number | One", "one", "One"),
        ("builtin:date | builtin:time", "two fifteen", "unsure"),
        ("phone | email", "phone", "phone"),
        ("date | operator", "may first", "????0501"),
        ('"date" | operator', "date", "date"),
        ('"date" | operator', "may first", "not_in_grammar"),
        (("date", "time"), "may first", "not_in_grammar"),
        ("Really? | no", "really", "Really?"),
        ("[please] (call | ring) home", "please ring home", "please ring home"),
        ("(call\n | ring) home |\n[go to] work", "work", "work"),
        ("[extension] digits?length=2 {line} | help", "four two", {"line": "42"}),
        ("<builtin:digits> | (help)", "four two", "42"),
        ("<builtin:digits> {a} <builtin:digits> {b}", "one two three", "unsure"),
        ("loop?words=Seven.,137,go", "go one three seven seven", "go one three seven seven"),
        (ORDER, "large iced coffee", {"size": "large", "drink": "iced coffee"}),
        (ORDER, "latte with milk sugar", {"drink": "latte", "extra": ["milk", "sugar"]}),
        (ORDER, "pay five dollars yes", {"amount": "USD5.00", "sure": True}),
        (ORDER, "pay five hundred dollars", "out_of_range"),
        (ORDER, "stop", {"action": "cancel"}),
        (ORDER, "operator", {}),
        ("<GARBAGE> (sales | help) {to} <GARBAGE>", "<unk> sales <unk>", {"to": "sales"}),
        ("<GARBAGE> (sales | help) <GARBAGE>", "help", "help"),
        ("call <GARBAGE> home", "um call <unk> <unk> home please", "call home"),
        ("call <GARBAGE> home", "<unk> call home", "not_in_grammar"),
        (SRGS, "a diet coke", "cola"),
        (SRGS, "pay ten dollars", "USD10.00"),
        (SRGS, "pay sixty dollars", "out_of_range"),
        (SRGS, "room one two one", "room one two one"),
        (SRGS, "room one", "too_short"),
        (SRGS, "room one one one one", "too_long"),
        (SRGS, "help <unk>", "help"),
        ("$d = ONE | TWO; /* x */\r\n( SENT-START < $d > SENT-END )", "two one two", "two one two"),
        ("$d = one | two; $p = $d $d; ( sil [ call ] $p { $p } sil )", "one two one", "too_short"),
        ("( SENT-START one { two } SENT-END )", "one two two", "one two two"),
        ("(one | two) { one | two }", "one two two one", "one two two one"),
        ("( < one | two > )", "one two", "one two"),
        ("(one {1} | two {2})", "two", {"2": "two"}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_written_is_what_is_heard(source, said, expected):
    assert outcome(source, said) == expected


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        *(
            (text, "looks like a range")
            for text in ("(1..9)", "(0..100)", "[0-9]+", "[a-z]", "(1-5)")
        ),
        ("1..9 | help", "looks like a range"),
        ("100,200,300", "may part two choices or mark thousands"),
        ("sales\nsupport (technical)\nbilling", "line ends may or may not part"),
        ("[please] call home\r\ncall work", "line ends may or may not part"),
        ("sales, support (technical)", "commas may or may not part"),
        ("( one { two } )", r"write \{two\} or \(two\)\*"),
        ("digts?length=4 | help", "unknown grammar 'digts'"),
        ("number?min=5&max=4", "more than max"),
        ("number?max=1e999", "must be a number"),
        ("alphanumeric?pattern=AB", "a pattern is"),
        ("alphanumeric?pattern=A&length=1", "either a pattern or a length"),
        ("#JSGF V1.0; grammar g; public <a> = <other.b>; <b> = x;", "<other.b> is not defined"),
        ("<GARBAGE>", "no sentence"),
        ("made by a tool\n\n\\data\\\nngram 1=2\n\n\\1-grams:\n-0.3 <s>" + " " * 600_000, "ARPA"),
        ("#ABNF 1.0; root $a; $a = yes;", "ABNF"),
        ("$d = one;\n( $e )", r"line 2, column 3: \$e is not defined"),
        ("$d = one; ( << $d >> )", "context-sensitive"),
        ("$d = one; ( < $d )", "line 1, column 18: unexpected"),
        (srgs("<item>one"), "not well-formed XML: mismatched tag: line 1"),
        (srgs('<ruleref uri="other.grxml#a"/>'), "nothing is fetched"),
        (srgs('one <tag>out="1";</tag>'), "is a script"),
        (srgs("one <tag>out</tag>", 'root="r" tag-format="semantics/1.0"'), "is a script"),
        (srgs('<item repeat="3-1">one</item>'), "repeat must be"),
        (srgs('<one-of><item weight="nan">one</item></one-of>'), "weight must be"),
        (srgs("<one-of>one two</one-of>"), "only <item>"),
        (srgs("one", ""), "no root"),
        (srgs("<item>" * 500 + "one" + "</item>" * 500), "nested more than"),
        ('<!DOCTYPE g [<!ENTITY e "one">]>' + srgs("&e;"), "entities"),
        ("a" + "\N{COMBINING ACUTE ACCENT}" * 1000 + " | b", "longer than 200"),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_unclear_is_refused_with_the_cause(source, cause):
    with pytest.raises(GrammarError, match=cause):
        grammar(source)


@pytest.mark.parametrize(
    ("said", "digits"),
    [
        ("enter four fifty six", "456"),
        ("twenty five dollars", "25"),
        ("a hundred and five", "105"),
        ("double five", "55"),
        ("twenty five dollars and fifty cents", ""),
        ("twelve point five", ""),
        ("point five", ""),
        ("twenty first", ""),
        ("two and a half", ""),
        ("two million", "2000000"),
    ],
)
def test_digits_are_the_whole_number_or_nothing(said, digits):
    assert meaning((said,), said).digits == meaning(f"({said})", said).digits == digits


def test_digits_are_no_part_of_a_value():
    assert meaning("currency", "nine ninety nine").digits == ""
    assert meaning("alphanumeric", "kilo four one").digits == ""
    assert meaning("[enter] <builtin:number>", "enter four fifty six").digits == "456"


def test_readings_that_mean_the_same_have_one_gist():
    source = "room (zero | oh | one)"
    same = [meaning(source, said).gist for said in ("room oh", "room zero", "um room oh please")]
    assert same == [same[0]] * 3 != [meaning(source, "room one").gist] * 3
    assert meaning("boolean", "yes").gist == meaning("boolean", "that's right").gist


def weight(automaton, words):
    best = {0: 0.0}
    for word in words:
        ways = [(n, arc) for n in best for arc in automaton.arcs_from(n, word)]
        scores = sorted(
            (best[n] + automaton.arc_weight[a], automaton.arc_target[a]) for n, a in ways
        )
        best = {node: score for score, node in scores}
    return max((w + automaton.final_weight[node] for node, w in best.items()), default=-math.inf)


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.integers(1, 9), st.text("ab", min_size=1, max_size=3)), min_size=2, max_size=4
    ),
    st.booleans(),
)
def test_weights_survive_sharing_and_merging(choices, looped):
    rule = " | ".join(f"/{w}/ {' '.join(text)} {{{w}}}" for w, text in choices)
    answers = grammar(f"({rule})+" if looped else rule, wrapped=False).answers
    heaviest = max(w for w, _ in choices)

    def expected(text, first=True):
        if not text or not (first or looped):
            return -math.inf if text or first else 0
        rests = [(w, text[len(own) :]) for w, own in choices if text.startswith(own)]
        return max(
            (math.log(w / heaviest) + expected(r, False) for w, r in rests), default=-math.inf
        )

    for text in (
        "".join(letters) for size in range(1, 6) for letters in product("ab", repeat=size)
    ):
        assert weight(answers, text) == pytest.approx(expected(text), abs=1e-4), text


def test_the_search_has_one_node_for_each_future():
    codes = tuple(f"{n:03}" for n in range(100))
    assert len(grammar(codes).answers.final_weight) == 4
    assert len(grammar(ORDER).answers.final_weight) < len(
        grammar(ORDER).interpreter.automaton.final_weight
    )
    assert math.isclose(
        weight(grammar(SRGS).answers, ["pay", "five"]), math.log(1 / 4), rel_tol=1e-5
    )
