"""The `digitstream` command. Each subcommand is imported only when it runs."""

import sys

from cyclopts import App, CycloptsError

from digitstream.errors import DigitstreamError

app = App(name="digitstream", help="A streaming speech recogniser for digits and small grammars.")

COMMANDS: dict[str, tuple[str, str]] = {}

for name, (home, summary) in COMMANDS.items():
    app.command(home, name=name, help=summary)


def main() -> None:
    try:
        app(print_error=False, exit_on_error=False)
    except (DigitstreamError, CycloptsError, OSError) as error:
        sys.exit(f"digitstream: {' '.join(str(error).split())}")
    except KeyboardInterrupt:
        sys.exit(130)
