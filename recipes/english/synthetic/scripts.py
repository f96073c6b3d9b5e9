"""What the synthetic callers say. Commas are breaths."""

from collections.abc import Callable
from random import Random

from digitstream.grammar.numbers import TEENS, TENS, UNITS

MONTHS = (
    "january february march april may june july august september october november december"
).split()
DAYS = (
    "first,second,third,fourth,fifth,sixth,seventh,eighth,ninth,tenth,eleventh,twelfth,thirteenth,"
    "fourteenth,fifteenth,sixteenth,seventeenth,eighteenth,nineteenth,twentieth,twenty first,"
    "twenty second,twenty third,twenty fourth,twenty sixth,twenty eighth,thirtieth,thirty first"
).split(",")
LETTERS = "a b c d e f g h i j k l m n o p q r s t u v w x y z".split()
CODE_WORDS = (
    "alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima mike november oscar"
    " papa quebec romeo sierra tango uniform victor whiskey yankee zulu"
).split()
OPENINGS = (
    "um,|um,|uh,|uh,|um|uh|er,|hmm,|it's|it's|it is|that's|my number is|the number is|my pin is"
    "|okay,|yeah,|well,|so|um, it's|uh, it's|sorry,|no,|not"
).split("|")
CLOSINGS = "please|thanks|thank you|i think|no wait|or so".split("|")
REPLIES = (
    "yes|no|yes|no|yeah|yep|nope|yes please|no thanks|no thank you|correct|that's right|sure|okay"
    "|that's wrong|that's correct|wrong|incorrect|that isn't right|i don't know|not sure|maybe"
    "|of course|absolutely|operator|agent|help|repeat|go back|main menu|cancel|don't|hello|what"
    "|sorry|hold on|one moment|billing|sales|support|balance|payment|continue|goodbye|pound|star"
).split("|")


def _digits(random: Random) -> str:
    zero = random.choice(["zero", "zero", "oh"])
    words = random.choices([*UNITS, zero], [1] * 9 + [1.4], k=random.choice([3, 4, 5, 7, 8, 8, 10]))
    breath = random.choice([0, 0, 0.15, 0.3, 0.9])
    for index in range(1, len(words)):
        if random.random() < 0.08:
            words[index] = words[index - 1]
    return " ".join(word + "," * (random.random() < breath) for word in words).rstrip(",")


def _two_figures(random: Random) -> str:
    tens = random.choice(TENS)
    return random.choice([random.choice(TEENS), tens, f"{tens} {random.choice(UNITS)}"])


def _number(random: Random) -> str:
    unit, small = random.choice(UNITS), _two_figures(random)
    return random.choice(
        [
            small,
            f"{small}, {_two_figures(random)}",
            f"{unit} hundred {random.choice(['', 'and'])} {small}",
            f"{small} thousand {unit} hundred",
            f"{unit} {random.choice(['million', 'thousand', 'hundred'])}",
            f"{small} point {unit}",
            f"{random.choice(['double', 'triple'])} {random.choice([*UNITS, 'oh'])} {unit}",
            f"{small} {random.choice(['dollars', 'dollars', 'euros', 'pounds'])}",
            f"{unit} dollars and {small} cents",
        ]
    )


def _date_or_time(random: Random) -> str:
    month, day, hour = random.choice(MONTHS), random.choice(DAYS), random.choice(UNITS + TEENS[:3])
    year = f"{random.choice(['nineteen', 'twenty', 'two thousand'])} {_two_figures(random)}"
    half = random.choice(["a m", "p m", "in the morning", "in the afternoon", "at night"])
    return random.choice(
        [
            f"{month} {day}, {year}",
            f"{month} {day}",
            f"the {day} of {month} {year}",
            f"{hour} {random.choice(['fifteen', 'thirty', 'forty five', 'oh five'])} {half}",
            random.choice([f"half past {hour}", f"quarter to {hour}", f"{hour} o'clock"]),
        ]
    )


def _spelling(random: Random) -> str:
    if random.random() < 0.2:
        first, *rest = random.sample(CODE_WORDS, 3)
        return f"{first[0]} as in {first}, {' '.join(rest)}"
    return random.choice([" ", ", "]).join(random.choices(LETTERS * 3 + UNITS, k=5))


_ANSWERS: dict[Callable[[Random], str], float] = {
    _digits: 0.38,
    _number: 0.19,
    _date_or_time: 0.11,
    _spelling: 0.12,
    lambda random: random.choice(REPLIES): 0.20,
}


def answers(random: Random, least_words: int) -> list[str]:
    """Some answers, with the words that callers put around them."""
    said: list[str] = []
    while sum(len(answer.split()) for answer in said) < least_words:
        answer = random.choices(list(_ANSWERS), list(_ANSWERS.values()))[0](random)
        if random.random() < 0.25:
            answer = f"{random.choice(OPENINGS)} {answer}"
        if random.random() < 0.08:
            answer = f"{answer}, {random.choice(CLOSINGS)}"
        said.append(answer)
    return said
