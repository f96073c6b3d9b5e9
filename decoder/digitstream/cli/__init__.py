"""The `digitstream` command. Each subcommand is imported only when it runs."""

import io
import os
import sys

from cyclopts import App, CycloptsError

from digitstream.errors import DigitstreamError

app = App(name="digitstream", help="A streaming speech recogniser for digits and small grammars.")

COMMANDS = {
    "serve": ("digitstream_server.command:serve", "Run the service."),
    "listen": ("digitstream_client.listen:listen", "Stream the microphone or a file, live."),
    "transcribe": ("digitstream.cli.transcribe:transcribe", "Recognise audio files."),
    "loadtest": ("digitstream_client.load.command:loadtest", "Measure a service under load."),
    "train": ("digitstream.cli.train:train", "Train a model, or adapt one."),
    "evaluate": ("digitstream.cli.evaluate:evaluate", "Recognise a corpus and score it."),
    "score": ("digitstream.cli.score:score", "Compare transcripts, as HResults does."),
    "align": ("digitstream.cli.align:align", "Find the times of known words."),
    "lm": ("digitstream.cli.lm:lm", "Estimate an n-gram language model from text."),
    "record": ("digitstream_client.record:record", "Record prompted digit strings."),
    "model": ("digitstream.cli.model:model", "Describe a model, or import one from HTK."),
}

for name, (home, summary) in COMMANDS.items():
    app.command(home, name=name, help=summary)


def main() -> None:
    # Work is shared out by file or by stream, so BLAS's own threads would only get in the way.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Results are read back as UTF-8, whatever the locale that wrote them.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        app(print_error=False, exit_on_error=False)
    except (DigitstreamError, CycloptsError, OSError) as error:
        from digitstream.corpus.names import printable

        sys.exit(printable(f"digitstream: {' '.join(str(error).split())}"))
    except KeyboardInterrupt:
        sys.exit(130)
