import pytest

from digitstream.grammar.wrappers import WRAPPER_COST
from tests.grammar.support import grammar, meaning, outcome
from tests.grammar.test_formats import ORDER, weight

PIN, MENU = "digits?length=4", "cancel my order | track my order | sales"


@pytest.mark.parametrize(
    "said",
    [
        "um four one nine two",
        "uh it's four one nine two",
        "my number is four one uh nine two please",
        "yeah the pin is four one nine two thank you",
    ],
)
def test_wrappers_are_not_in_the_text_or_the_value(said):
    found = meaning(PIN, said)
    assert (found.text, found.digits, found.value) == ("four one nine two", "4192", "4192")
    assert grammar(PIN, wrapped=False).interpret(said.split()).cause == "not_in_grammar"


def test_each_wrapper_costs_the_same():
    said = "um my number is four one nine two thank you".split()
    assert weight(grammar(PIN).automaton, said) == -3 * WRAPPER_COST


def test_a_wrapper_does_not_keep_the_caller_waiting():
    for source, said in ((PIN, "four one nine two"), ("boolean", "yes"), (MENU, "sales")):
        nodes = {0}
        for word in said.split():
            nodes = grammar(source).answers.after(nodes, word)
        assert [grammar(source).goes_on[node] for node in nodes] == [False]


@pytest.mark.parametrize(
    ("source", "said", "expected"),
    [
        (MENU, "i want to cancel my order", "cancel my order"),
        (MENU, "um", "not_in_grammar"),
        ("yes please | yes", "yes please", "yes please"),
        ("i want tea | tea", "um i want tea please", "i want tea"),
        ("yes please i want tea | tea", "yes please i want tea", "yes please i want tea"),
        ("thanks | help", "help thanks", "too_long"),
        ("yes | no", "yes no", "too_long"),
        ("um | er", "um", "um"),
    ],
)
def test_the_words_of_the_grammar_come_first(source, said, expected):
    assert outcome(source, said) == expected


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (MENU, "don't cancel my order"),
        (MENU, "please don't cancel my order"),
        (MENU, "not sales"),
        (MENU, "no sales"),
        (MENU, "sales no"),
        (PIN, "it's not four one nine two"),
        (PIN, "no four one nine two"),
        (PIN, "it isn't four one nine two"),
        ("numbers", "twelve point five"),
        ("pizza | onions", "pizza no onions"),
    ],
)
def test_a_negation_or_a_decimal_point_is_heard_and_refused(source, said):
    assert grammar(source).automaton.accepts(said.split()) or said.endswith(" no")
    assert outcome(source, said) == "not_in_grammar"


@pytest.mark.parametrize(
    ("source", "said", "value"),
    [
        (PIN, "four one no five one nine two", "5192"),
        (PIN, "four one nine three sorry i mean four one nine two", "4192"),
        (PIN, "four one no nine two", None),
        (PIN, "four one nine three no two", None),
        ("digits", "four one no four two nine", "429"),
        ("digits", "four one nine three no two", None),
        ("digits", "four one sorry two nine two", None),
        ("digits", "five five one no five two", None),
        ("currency", "five dollars and fifty no sixty cents", None),
        (MENU, "sales no sorry track my order", "track my order"),
        ("boolean", "yes sorry no", False),
        (ORDER, "large latte sorry iced coffee", None),
        (ORDER, "large latte sorry small latte", {"size": "small", "drink": "latte"}),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_correction_counts_only_if_it_must_be_the_whole_answer(source, said, value):
    assert meaning(source, said).value == value
