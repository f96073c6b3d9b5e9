"""`digitstream serve`."""

import os
from dataclasses import replace
from typing import Annotated

from cyclopts import App, Parameter
from cyclopts.config import Env

from digitstream.cli.arguments import grammar_text
from digitstream_server.settings import Settings

# Kubernetes and Docker's links give this name to the address of a service called digitstream.
if os.environ.get("DIGITSTREAM_PORT", "").startswith("tcp://"):
    del os.environ["DIGITSTREAM_PORT"]

serve = App(name="serve", config=Env("DIGITSTREAM_", command=False))


@serve.default
def _serve(*, settings: Annotated[Settings, Parameter(name="*")] = Settings()) -> None:
    """Run the service."""
    from digitstream_server.process import run

    origins = tuple(o.rstrip("/") for listed in settings.allow_origin for o in listed.split(","))
    run(replace(settings, grammar=grammar_text(settings.grammar), allow_origin=origins))
