"""`digitstream listen`."""

import asyncio
import signal
from contextlib import aclosing
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from digitstream.cli.arguments import RECOGNITION, JsonFlag, given_options, note
from digitstream.events import Final, Partial, Summary, as_json
from digitstream.options import DecodingOptions
from digitstream_client.arguments import ApiKey, Device, Url
from digitstream_client.connection import DEFAULT_URL, Connection, connect
from digitstream_client.display import Display
from digitstream_client.sources import Microphone, PacedFile, Source, input_devices, level


def listen(
    *,
    url: Url = DEFAULT_URL,
    device: Device = None,
    file: Path | None = None,
    list_devices: Annotated[bool, Parameter(negative=())] = False,
    api_key: ApiKey = None,
    as_json_: JsonFlag = False,
    options: Annotated[DecodingOptions | None, RECOGNITION] = None,
) -> None:
    """Stream the microphone to a server and show the results live. Ctrl-C finishes.

    Parameters
    ----------
    file
        Stream this recording at the pace of speech, in place of the microphone.
    list_devices
        Show the microphones, with a star on the default.
    """
    if list_devices:
        print("\n".join(input_devices()) or "No microphones.")
        return
    source = PacedFile(file) if file else Microphone(device)
    asyncio.run(_listen(source, url, api_key, given_options(options), as_json_))
    if isinstance(source, Microphone) and source.overflows:
        note(f"warning: the microphone dropped audio {source.overflows} times")


async def _listen(
    source: Source, url: str, api_key: str | None, options: dict[str, object], json: bool
) -> None:
    async with connect(url, api_key=api_key, sample_rate=source.rate, **options) as stream:
        interrupted = asyncio.Event()

        def interrupt(*_: object) -> None:
            interrupted.set()
            signal.signal(signal.SIGINT, signal.default_int_handler)

        signal.signal(signal.SIGINT, interrupt)
        note(f"Listening to {source.name} at {source.rate} Hz. Ctrl-C finishes.")
        with Display() as display:
            sending = asyncio.create_task(_send(source, stream, display, interrupted))
            try:
                summary = await _show(stream, display, json)
                if sending.done():
                    sending.result()
            finally:
                sending.cancel()
        for line in summary.timing.kaldi_lines():
            note(line)


async def _send(source: Source, stream: Connection, display: Display, stop: asyncio.Event) -> None:
    try:
        async with aclosing(source.chunks()) as chunks:
            async for chunk in chunks:
                await stream.send(chunk)
                display.show_level(level(chunk))
                await asyncio.sleep(0)  # Results must be shown even if audio is always waiting.
                if stop.is_set():
                    break
    finally:
        await stream.end()


async def _show(stream: Connection, display: Display, json: bool) -> Summary:
    while not isinstance(message := await stream.receive(), Summary):
        if isinstance(message, Partial):
            display.show_partial(message)
        elif isinstance(message, Final):
            plain = "  ".join(filter(None, [message.digits, message.text]))
            display.show_final(message, as_json(message) if json else plain)
    return message
