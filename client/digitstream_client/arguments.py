"""Arguments that the client's commands share."""

from typing import Annotated

from cyclopts import Parameter

Url = Annotated[str, Parameter(env_var="DIGITSTREAM_URL", help="The server.")]
ApiKey = Annotated[
    str | None, Parameter(env_var="DIGITSTREAM_API_KEY", help="The server's key, if it has one.")
]
Device = Annotated[str | None, Parameter(help="A microphone's number, or part of its name.")]
