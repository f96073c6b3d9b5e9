"""Tables that read well in a terminal and paste into Markdown."""

from collections.abc import Iterable, Sequence
from io import StringIO

from rich import box
from rich.console import Console
from rich.table import Table

from digitstream.corpus.names import printable


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    grid = Table(*headings, box=box.MARKDOWN)
    for row in rows:
        grid.add_row(*(printable(str(cell)) for cell in row))
    text = StringIO()
    Console(file=text, width=10_000, markup=False, emoji=False, color_system=None).print(grid)
    return text.getvalue().strip()
