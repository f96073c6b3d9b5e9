"""Compiled grammars, kept until their total size passes a bound."""

from collections import OrderedDict
from threading import Lock

from digitstream.grammar.compiler import CompiledGrammar, GrammarKey

_MOST_BYTES = 64 * 2**20
_LEAST_BYTES_EACH = 2**16
_BYTES_AN_OBJECT = 250


class GrammarCache:
    """The grammar that was used longest ago goes first."""

    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        self._entries: OrderedDict[GrammarKey, tuple[CompiledGrammar, int]] = OrderedDict()
        self._kept: set[GrammarKey] = set()
        self._room = most_bytes
        self._lock = Lock()

    def keep(self, key: GrammarKey) -> None:
        """Never drop this one, so that no caller can make those with the default grammar wait."""
        self._kept.add(key)

    def get(self, key: GrammarKey) -> CompiledGrammar | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def put(self, key: GrammarKey, compiled: CompiledGrammar) -> None:
        size = _size(key, compiled)
        with self._lock:
            self._room += self._entries.pop(key, (None, 0))[1] - size
            for oldest in list(self._entries) if self._room < 0 else ():
                if self._room < 0 and oldest not in self._kept:
                    self._room += self._entries.pop(oldest)[1]
            self._entries[key] = compiled, size


def _size(key: GrammarKey, compiled: CompiledGrammar) -> int:
    """In bytes, roughly."""
    graph, grammar = compiled.graph, compiled.grammar
    marked = grammar.interpreter.automaton
    texts = [*([key.grammar] if isinstance(key.grammar, str) else key.grammar), *key.pronunciations]
    marks = sum(map(len, [*marked.arc_marks.values(), *marked.final_marks.values()]))
    arcs = sum(len(each.arc_word) for each in (marked, grammar.answers, grammar.automaton))
    return (
        _LEAST_BYTES_EACH
        + sum(table.nbytes for table in (graph.nodes, graph.arcs, graph.states, graph.jumps))
        + 32 * arcs
        + _BYTES_AN_OBJECT * (marks + len(grammar.words))
        + sum(60 + 2 * len(text) for text in texts)
    )
