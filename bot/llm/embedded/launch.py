"""llama.cpp's server in a child process, which ends when this one does.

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
from typing import Literal

from bot.llm.types import ModelUnavailable

Variable = Literal["MODEL", "EMBEDDING_MODEL"]
Purpose = Literal["answers", "passages", "passages_beside_bot"]


def is_installed() -> bool:
    return all(map(find_spec, ("xllamacpp", "gguf", "huggingface_hub")))


@asynccontextmanager
async def llama_server(
    variable: Variable, model: str, purpose: Purpose = "answers"
) -> AsyncIterator[tuple[str, str]]:
    """Starts the server, and yields its base URL and key. `model` is `local`, or a file's path."""
    file = None if model == "local" else Path(model).expanduser()
    if file and not file.is_file():
        raise ModelUnavailable(
            f"There is no file {file}. Set {variable} to the path of a .gguf file, or to local."
        )
    if not is_installed():
        raise ModelUnavailable(
            "The embedded model is not installed. Install Deskhand again, with its [local] extra."
        )
    key, pipe = secrets.token_urlsafe(), asyncio.subprocess.PIPE
    # -P keeps the working directory's files from being imported.
    command = (sys.executable, "-P", "-m", "bot.llm.embedded.llama_server")
    child = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe)
    assert child.stdin and child.stdout
    try:
        order = {"variable": variable, "file": file and str(file), "key": key, "purpose": purpose}
        child.stdin.write(json.dumps(order).encode() + b"\n")
        answer = json.loads(await child.stdout.readline() or "{}")
        if "address" not in answer:
            advice = f"Set {variable} to another .gguf file or a hosted model."
            raise ModelUnavailable(answer.get("error", f"llama.cpp stopped as it started. {advice}"))
        yield answer["address"] + "/v1", key
    finally:
        child.stdin.close()
        await child.wait()
