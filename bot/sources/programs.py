"""Runs git and rclone."""

import asyncio
import os
import re
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Mapping, Sequence
from contextlib import suppress

from bot.config.settings import NAMES
from bot.sources.base import EntryDenied, FetchFailed, ListingFailed
from bot.text.limits import check_size

MAX_SECONDS = 1800

# What a program writes may quote a password or a signed address, so it only picks one of our sentences.
_CAUSES = [
    (rb"40[13] (Unauthorized|Forbidden)|(rror|StatusCode):? 40[13]", "unfetched.denied"),
    (rb"Authentication failed|could not read (User|Pass)|Permission denied", "unfetched.denied"),
    (rb"Host key verification failed", "unfetched.host_key"),
    (rb"didn't find section in config", "unfetched.no_remote"),
    (rb"404 Not|(directory|repository.*) not found|not appear to be a git repos", "unfetched.not_found"),
    (rb"resolve host|no such host|onnection refused|Failed to connect|timed out", "unfetched.unreachable"),
]
_LOGGED_ERROR = re.compile(rb"(?m)^[\d/: ]*ERROR ?:")  # rclone may log one, and still exit with 0


async def run(command: Sequence[str], data: bytes = b"", variables: Mapping[str, str] | None = None) -> bytes:
    """Returns what a program prints, up to the size of a document, or raises Unreadable."""
    program = command[0]
    inherited = {name: value for name, value in os.environ.items() if name not in NAMES}
    environment = {**inherited, "LC_ALL": "C", **(variables or {})}
    process = await _start(command, environment)
    assert process.stdin and process.stdout and process.stderr
    process.stdin.write(data)
    process.stdin.close()
    complaints, output = asyncio.create_task(process.stderr.read()), bytearray()
    try:
        async with asyncio.timeout(MAX_SECONDS):
            while chunk := await process.stdout.read(2**16):
                output += chunk
                check_size(len(output))
            await process.wait()
    except TimeoutError:
        raise FetchFailed("unfetched.too_slow", program=program, most=MAX_SECONDS // 60) from None
    finally:
        await _end(process)
    errors = await complaints
    if process.returncode or _LOGGED_ERROR.search(errors):
        key = next((key for signs, key in _CAUSES if re.search(signs, errors)), "unfetched.program_failed")
        raise (EntryDenied if key == "unfetched.denied" else FetchFailed)(key, program=program)
    return bytes(output)


async def _start(command: Sequence[str], environment: Mapping[str, str]) -> Process:
    """Starts a program in a session of its own, with no terminal at which to ask for a password."""
    starting = asyncio.create_task(
        asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=environment, start_new_session=True
        )
    )
    try:
        return await asyncio.shield(starting)
    except FileNotFoundError:
        raise ListingFailed("sources.no_program", program=command[0]) from None
    except asyncio.CancelledError:  # asyncio would kill the program alone, and wait for its helpers
        with suppress(OSError):
            await _end(await starting)
        raise


async def _end(process: Process) -> None:
    """Kills a program that still runs, with its helpers such as ssh."""
    if process.returncode is None:
        with suppress(ProcessLookupError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
        assert process.stdout
        await process.stdout.read()
        await process.wait()
