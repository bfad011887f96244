"""The embedded model: llama.cpp's server in a child process, which ends when this one does.

Apart, it can neither write its log to our terminal, hold up the event loop, nor take the bot down with it.
"""

import asyncio
import json
import secrets
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.util import find_spec
from pathlib import Path

from bot.config.settings import Settings
from bot.llm.endpoint import Endpoint
from bot.llm.types import ModelUnavailable
from bot.llm.wire.quirks import Quirk

# A small model that is made to call a tool may write on until it is stopped.
_REQUEST_FIELDS = {"max_tokens": 512, "temperature": 0}
_QUIRKS = frozenset({Quirk.IGNORES_NAMED_CHOICE, Quirk.IGNORES_CHOICE_NONE, Quirk.TEXT_ONLY})


@asynccontextmanager
async def embedded_endpoint(settings: Settings) -> AsyncIterator[Endpoint]:
    file = None if settings.model == "local" else Path(settings.model).expanduser()
    if file and not file.is_file():
        raise ModelUnavailable(
            f"There is no file {file}. Set MODEL to the path of a .gguf file, or to local."
        )
    if not all(map(find_spec, ("xllamacpp", "gguf", "huggingface_hub"))):
        raise ModelUnavailable(
            "The embedded model is not installed. Install Deskhand again, with its [local] extra."
        )
    key, pipe = secrets.token_urlsafe(), asyncio.subprocess.PIPE
    # -P keeps the working directory's files from being imported.
    command = (sys.executable, "-P", "-m", "bot.llm.embedded.llama_server")
    child = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe)
    assert child.stdin and child.stdout
    try:
        child.stdin.write(json.dumps({"file": file and str(file), "key": key}).encode() + b"\n")
        answer = json.loads(await child.stdout.readline() or "{}")
        if "address" not in answer:
            crashed = "llama.cpp stopped as it started. Set MODEL to another .gguf file or a hosted model."
            raise ModelUnavailable(answer.get("error", crashed))
        fields = _REQUEST_FIELDS | settings.model_extra_body
        yield await Endpoint.open(answer["address"] + "/v1", key, "local", fields, quirks=_QUIRKS)
    finally:
        child.stdin.close()
        await child.wait()
