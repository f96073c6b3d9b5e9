"""What every request passes first: the origin, the key, and a slot."""

import ipaddress
from contextlib import ExitStack
from hmac import compare_digest
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from digitstream.errors import DigitstreamError
from digitstream_server.errors import ForbiddenError, UnauthorisedError, error_response
from digitstream_server.ledger import LIVE, UPLOAD
from digitstream_server.settings import Settings
from digitstream_server.worker import Worker

_PUBLIC_PATHS = {"/", "/healthz", "/docs", "/openapi.json"}


class Guard:
    def __init__(self, app: ASGIApp, worker: Worker) -> None:
        self._app, self._worker = app, worker

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        path, method = scope["path"], scope.get("method")
        public = method in ("GET", "HEAD") and (path in _PUBLIC_PATHS or path.startswith("/page/"))
        with ExitStack() as stack:
            try:
                if not public:
                    _check_origin(HTTPConnection(scope), self._worker.settings)
                    _check_key(HTTPConnection(scope), self._worker.settings.api_key)
                if method in (None, "POST"):
                    stack.enter_context(self._worker.slot(UPLOAD if method else LIVE))
            except DigitstreamError as error:
                self._worker.ledger.count_error(error)
                return await error_response(error, path)(scope, receive, send)
            return await self._app(scope, receive, send)


def _check_key(connection: HTTPConnection, key: str | None) -> None:
    if not key:
        return
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    bearer = token.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
    in_query = connection.query_params.get("key", "").encode()
    if not (compare_digest(bearer, key.encode()) | compare_digest(in_query, key.encode())):
        raise UnauthorisedError("this server needs its API key, as a bearer token or as ?key=")


def _check_origin(connection: HTTPConnection, settings: Settings) -> None:
    """Browsers let any page open a websocket or post a form, and say whose page it is."""
    origin = connection.headers.get("origin")
    if origin is None or {origin, "*"} & set(settings.allow_origin):
        return
    host = origin.partition("://")[2]
    # A stranger's name can be made to resolve to loopback, and so look like our own origin.
    rebound = _is_loopback(settings.host) and not settings.api_key and not _is_loopback(f"//{host}")
    if rebound or host != connection.headers.get("host"):
        raise ForbiddenError("pages of that origin may not use this server; see --allow-origin")


def _is_loopback(host: str) -> bool:
    try:
        name = urlsplit(host).hostname if host.startswith("//") else host
        return name == "localhost" or ipaddress.ip_address(name or "").is_loopback
    except ValueError:
        return False
