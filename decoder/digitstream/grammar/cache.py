"""Compiled grammars, kept until their total size passes a bound."""

from collections import OrderedDict
from threading import Lock

from digitstream.grammar.compiler import CompiledGrammar, GrammarKey

_MOST_BYTES = 64 * 2**20
_LEAST_BYTES_EACH = 2**17


class GrammarCache:
    """The grammar that was used longest ago goes first."""

    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        self._entries: OrderedDict[GrammarKey, tuple[CompiledGrammar, int]] = OrderedDict()
        self._room = most_bytes
        self._lock = Lock()

    def get(self, key: GrammarKey) -> CompiledGrammar | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def put(self, key: GrammarKey, compiled: CompiledGrammar) -> None:
        graph = compiled.graph
        texts = [
            *([key.grammar] if isinstance(key.grammar, str) else key.grammar),
            *key.pronunciations,
        ]
        size = 2 * (graph.arcs.nbytes + graph.states.nbytes) + 200 * len(
            compiled.grammar.interpreter.automaton.final_marks
        )
        size += _LEAST_BYTES_EACH + sum(60 + len(text) for text in texts)
        with self._lock:
            self._room += self._entries.pop(key, (None, 0))[1] - size
            self._entries[key] = compiled, size
            while self._room < 0 and len(self._entries) > 1:
                self._room += self._entries.popitem(last=False)[1][1]
