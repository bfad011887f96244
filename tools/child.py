"""Heavy work in a Python process of its own, which takes its memory along when it ends."""

import asyncio
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path


def bare_environment() -> dict[str, str]:
    """What Python needs to start and to find Deskhand, and none of the bot's secrets."""
    needed = ("SYSTEMROOT", "APPDATA", "HOME", "LD_LIBRARY_PATH", "PYTHONHOME")
    inherited = {name: os.environ[name] for name in needed if name in os.environ}
    return inherited | {"PYTHONPATH": str(Path(__file__).parents[1])}


async def start_python(arguments: Sequence[str], environment: Mapping[str, str]) -> Process:
    """Its stderr could quote what it is sent, and is dropped."""
    # -P keeps the working directory's files from being imported.
    return await asyncio.create_subprocess_exec(
        sys.executable, "-P", *arguments, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment
    )


async def kill(child: Process) -> None:
    if child.returncode is None:
        with suppress(ProcessLookupError):
            child.kill()
        await child.communicate()


async def run_python(
    arguments: Sequence[str], data: bytes, environment: Mapping[str, str]
) -> tuple[int, bytes]:
    """Returns the exit status and stdout. Cancelling kills it."""
    child = await start_python(arguments, environment)
    try:
        output, _ = await child.communicate(data)
    finally:
        await kill(child)
    return await child.wait(), output


def limit_memory(most_bytes: int) -> None:
    """Called by the child. Only Linux enforces such a limit."""
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # a lower limit is already set
            resource.setrlimit(resource.RLIMIT_AS, (most_bytes, most_bytes))
