"""Clients that each upload one file after another."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from itertools import count
from time import perf_counter
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from pydantic import TypeAdapter

from digitstream.corpus import Utterance
from digitstream.corpus.audio import audio_of
from digitstream.events import Transcript, as_json
from digitstream_client.connection import RefusedError, ServiceError, endpoint, refusal
from digitstream_client.load.plan import Observations, Plan

_TRANSCRIPT = TypeAdapter(Transcript)
_OPENER = build_opener(ProxyHandler({}))
_PATIENCE_SECONDS = 120
_RETRY_SECONDS = 1.0


def upload(plan: Plan, utterance: Utterance) -> Transcript:
    options = dict(plan.options)
    if not isinstance(options.get("grammar", ""), str):
        options["grammar"] = as_json(options["grammar"])
    headers = {"Authorization": f"Bearer {plan.api_key}"} if plan.api_key else {}
    audio = audio_of(utterance)
    body = audio if isinstance(audio, bytes) else audio.read_bytes()
    request = Request(endpoint(plan.url, "http", "/v1/recognize", **options), body, headers)
    try:
        with _OPENER.open(request, timeout=_PATIENCE_SECONDS) as response:
            return _TRANSCRIPT.validate_json(response.read())
    except HTTPError as error:
        raise refusal(error.code, error.read()) from None
    except (OSError, HTTPException) as error:
        raise ServiceError("unreachable", f"cannot reach the server: {error}") from None


async def run_uploads(plan: Plan, seen: Observations, clients: int) -> None:
    loop, turns, stop_at = asyncio.get_running_loop(), count(), perf_counter() + plan.seconds

    async def client() -> None:
        while (started := perf_counter()) < stop_at:
            utterance = plan.corpus[next(turns) % len(plan.corpus)]
            try:
                transcript = await loop.run_in_executor(threads, upload, plan, utterance)
            except ServiceError as error:
                if isinstance(error, RefusedError):
                    seen.refusals += 1
                else:
                    seen.errors[error.code] += 1
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                seen.final_lags.append(perf_counter() - started)
                seen.timing.add(transcript.timing, utterance.id)
                seen.heard.append(
                    (utterance, [w for u in transcript.utterances for w in u.text.split()])
                )

    seen.open = seen.most_open = clients
    with ThreadPoolExecutor(clients) as threads:
        await asyncio.gather(*(client() for _ in range(clients)))
