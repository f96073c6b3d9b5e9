"""A level meter and the words so far, on one line that changes in place."""

from rich.console import Console
from rich.live import Live
from rich.text import Text

from digitstream.events import Final, Partial

_METER_CELLS = 20
_METER_DECIBELS = 60
_FALL_DECIBELS = 0.6


class Display(Live):
    """Where standard error is not a terminal, each partial is a line instead."""

    def __init__(self) -> None:
        self._level = -float(_METER_DECIBELS)
        self._words = Text()
        console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
        super().__init__(
            console=console, transient=True, refresh_per_second=15, redirect_stdout=False
        )

    def get_renderable(self) -> Text:
        lit = min(max(round(_METER_CELLS * (1 + self._level / _METER_DECIBELS)), 0), _METER_CELLS)
        meter = (
            ("#" * lit, "red" if self._level > -8 else "green"),
            ("." * (_METER_CELLS - lit), "dim"),
        )
        return Text.assemble("[", *meter, "] ", self._words)

    def show_level(self, decibels: float) -> None:
        self._level = max(decibels, self._level - _FALL_DECIBELS)

    def show_partial(self, partial: Partial) -> None:
        words = partial.text.split()
        stable, tentative = words[: partial.stable_words], words[partial.stable_words :]
        self._words = Text(" ").join(
            [*(Text(w, "bold") for w in stable), *(Text(w, "dim") for w in tentative)]
        )
        if not self.console.is_terminal:
            self.console.print(f"... {partial.text}")

    def show_final(self, final: Final, result: str) -> None:
        """`result` goes to standard output, and the details to standard error."""
        self._words, timing = Text(), final.timing
        heard = " ".join(word.word for word in final.words)
        confidence = "" if final.confidence is None else f", confidence {final.confidence:.2f}"
        self.stop()
        if result:
            print(result, flush=True)
        self.console.print(
            f"    {final.status}{f' ({heard})' if final.status == 'no_match' else ''}{confidence}:"
            f" {timing.audio_seconds:.2f} s, RTF {timing.rtf:.4f},"
            f" wait {timing.wait_seconds * 1000:.1f} ms, idle {timing.idle_proportion:.1%}",
            style="dim",
        )
        self.start()
