"""HTK word networks, as HParse writes them in the Standard Lattice Format."""

import math
from collections import defaultdict

from digitstream.errors import GrammarError
from digitstream.grammar.sketch import Sketch
from digitstream.grammar.spelling import Speller
from digitstream.htk.strings import split_strings

_SHORT_NAMES = {"START": "S", "END": "E", "WORD": "W", "language": "l"}


def sketch_wordnet(text: str, speller: Speller) -> Sketch:
    """Words may be on nodes or on links. `l=` gives a link's log weight."""
    sketch = Sketch(speller.budget)
    before: dict[int, int] = defaultdict(sketch.node)
    after: dict[int, int] = defaultdict(sketch.node)
    nodes: set[int] = set()
    sources: set[int] = set()
    targets: set[int] = set()

    def connect(source: int, target: int, word: str) -> None:
        if word == "!NULL":
            sketch.skip(source, target)
        else:
            sketch.add(speller.label(word), source, target)

    for number, line in enumerate(text.splitlines(), 1):
        speller.budget.spend(1 + len(line) // 2)
        try:
            fields = {} if line.startswith("#") else _fields(line)
            if "I" in fields:
                node = int(fields["I"])
                nodes.add(node)
                connect(before[node], after[node], fields.get("W", "!NULL"))
            elif "J" in fields:
                source, target, middle = int(fields["S"]), int(fields["E"]), sketch.node()
                weight = float(fields.get("l", 0))
                if not math.isfinite(weight):
                    raise ValueError(weight)
                sketch.skip(after[source], middle, max(weight, -1e6))
                connect(middle, before[target], fields.get("W", "!NULL"))
                sources.add(source)
                targets.add(target)
        except GrammarError:
            raise
        except (KeyError, ValueError):
            raise GrammarError(f"line {number}: not a node or link: {line!r:.60}") from None

    if missing := (sources | targets) - nodes:
        raise GrammarError(f"a link uses node {min(missing)}, which is not defined")
    for node in nodes - targets:
        sketch.skip(Sketch.START, before[node])
    for node in nodes - sources:
        sketch.skip(after[node], Sketch.END)
    sketch.close_loop(0)
    return sketch


def _fields(line: str) -> dict[str, str]:
    strings = split_strings(line.replace("=", " "))
    pairs = zip(strings[::2], strings[1::2], strict=True)
    return {_SHORT_NAMES.get(name, name): value for name, value in pairs}
