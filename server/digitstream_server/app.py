"""The routes."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response, WebSocket
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from digitstream.errors import DigitstreamError
from digitstream.events import Transcript, as_json
from digitstream.options import FileOptions
from digitstream.samples import SAMPLES
from digitstream_server import openai
from digitstream_server.asterisk import AsteriskDialect
from digitstream_server.books import UPLOAD
from digitstream_server.connection import Connection
from digitstream_server.errors import OPENAI_PATH, error_response
from digitstream_server.guard import Guard
from digitstream_server.native import NativeDialect
from digitstream_server.stats import Stats
from digitstream_server.uploads import recognise_upload
from digitstream_server.vosk import VoskDialect
from digitstream_server.worker import Worker

_PAGE = Path(__file__).with_name("page")
_PAGE_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"


def create_app(worker: Worker) -> FastAPI:
    app = FastAPI(
        title="digitstream", version=version("digitstream"), lifespan=worker.running, redoc_url=None
    )
    app.add_middleware(Guard, worker=worker)
    if origins := worker.settings.allow_origin:
        app.add_middleware(
            CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"]
        )

    @app.exception_handler(DigitstreamError)
    async def refuse(request: Request, error: DigitstreamError) -> Response:
        worker.ledger.count_error(error)
        return error_response(error, request.scope["path"])

    @app.websocket("/v1/stream")
    async def stream(websocket: WebSocket) -> None:
        await Connection(worker, websocket, NativeDialect()).serve()

    @app.websocket("/v1/asterisk")
    async def asterisk(websocket: WebSocket) -> None:
        await Connection(worker, websocket, AsteriskDialect()).serve()

    @app.websocket("/")
    async def vosk(websocket: WebSocket) -> None:
        await Connection(worker, websocket, VoskDialect()).serve()

    @app.websocket("/{path:path}")
    async def elsewhere(websocket: WebSocket) -> None:
        await websocket.send_denial_response(
            Response("Connect to /v1/stream, /v1/asterisk or /", 404)
        )

    @app.post("/v1/recognize", response_model=Transcript, openapi_extra=_upload_schema())
    async def recognize(request: Request) -> Response:
        """Recognise a file. Options go in the query or in form fields."""
        transcript = await recognise_upload(worker, request)
        return Response(as_json(transcript), media_type="application/json")

    @app.post(OPENAI_PATH, openapi_extra=_upload_schema("model", "response_format"))
    async def transcriptions(request: Request) -> Response:
        """Recognise a file, as OpenAI's API does."""
        return await openai.transcribe(worker, request)

    @app.get("/v1/stats")
    async def stats() -> dict[str, object]:
        """Timing totals over all workers."""
        return {"model": worker.recognizer.model.header.name} | Stats(worker.books).as_data()

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """The same, for Prometheus."""
        return Response(generate_latest(Stats(worker.books)), media_type=CONTENT_TYPE_LATEST)

    @app.get("/healthz")
    async def healthz() -> dict[str, str]:
        """Answers once the server is ready to decode."""
        return {"status": "ok"}

    @app.get("/readyz")
    async def readyz(request: Request) -> Response:
        """Refused whenever an upload would be, so that a proxy can send those elsewhere."""
        try:
            worker.check_room(UPLOAD)
        except DigitstreamError as error:
            return error_response(error, request.scope["path"])
        return JSONResponse(await healthz())

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _PAGE_POLICY})

    app.mount("/page/samples", StaticFiles(directory=SAMPLES))
    app.mount("/page", StaticFiles(directory=_PAGE))
    return app


def _upload_schema(*text_fields: str) -> dict[str, Any]:
    """The handlers read the body themselves, to enforce limits, so FastAPI cannot describe it."""
    binary = {"type": "string", "format": "binary"}
    fields = {"file": binary, **{name: {"type": "string"} for name in text_fields}}
    form = {"type": "object", "properties": fields, "required": ["file"]}
    options = FileOptions.model_json_schema()["properties"]
    content = {
        "multipart/form-data": {"schema": form},
        "application/octet-stream": {"schema": binary},
    }
    return {
        "parameters": [
            {"name": n, "in": "query", "schema": schema} for n, schema in options.items()
        ],
        "requestBody": {"required": True, "content": content},
    }
