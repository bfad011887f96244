"""Runs heavy work in a Python process of its own, with limits and without the bot's secrets.

A job is a plain function `job(data: bytes, **arguments)`. Its arguments and its result travel as JSON. It is
named as `module:function`, so the bot never imports what the job needs.
"""

import asyncio
import json
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self
from weakref import WeakKeyDictionary

from bot.locales import Refused

PIECE_BYTES = 2**18

_slots: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[str, asyncio.Semaphore]] = WeakKeyDictionary()


class ChildFailed(Exception):
    """The job gave no result. A process that `died` has most likely run out of memory.

    The exception's text quotes nothing that the job was given, so it may be logged.
    """

    def __init__(self, cause: Literal["too_slow", "died", "crashed"], detail: str) -> None:
        super().__init__(detail)
        self.cause = cause


class Child:
    """Runs a job any number of times in one process, which starts with the first and ends with the block."""

    at_once = 4  # children for each job

    def __init__(
        self, job: str, megabytes: int, refusal: Callable[..., Refused] = Refused, **variables: str
    ) -> None:
        self._environment = _bare_environment() | variables
        self._job = job
        self._megabytes = megabytes
        self._refusal = refusal
        self._process: Process | None = None
        slots = _slots.setdefault(asyncio.get_running_loop(), {})
        self._slot = slots.setdefault(job, asyncio.Semaphore(self.at_once))

    async def __aenter__(self) -> Self:
        await self._slot.acquire()
        return self

    async def __aexit__(self, *error: object) -> None:
        self._slot.release()
        await self._stop()

    async def run(self, data: bytes, arguments: Mapping[str, object], seconds: float) -> Any:
        """Returns the job's result. Raises ChildFailed, or `refusal` where the job raised Refused."""
        request = {"arguments": arguments, "seconds": seconds, "size": len(data)}
        answer = None
        try:
            async with asyncio.timeout(seconds):
                answer = await self._ask(json.dumps(request).encode() + b"\n", data)
        except TimeoutError:
            raise ChildFailed("too_slow", f"it took more than {seconds} seconds") from None
        except (ConnectionError, EOFError):
            raise ChildFailed("died", "its process ended") from None
        finally:
            if answer is None:  # also if cancelled, or the next run would get this one's answer
                await self._stop()
        if "crash" in answer:
            raise ChildFailed("crashed", answer["crash"])
        if "refused" in answer:
            raise self._refusal(answer["refused"], **answer["values"])
        return answer["result"]

    async def _ask(self, request: bytes, data: bytes) -> Any:
        if not self._process:
            # -P keeps the working directory's files from being imported. Its stderr could quote the data.
            command = (sys.executable, "-P", "-m", "bot.child_process", self._job, str(self._megabytes))
            self._process = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=self._environment
            )
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        requests.write(request)
        for start in range(0, len(data), PIECE_BYTES):  # what is written at once is copied
            requests.write(data[start : start + PIECE_BYTES])
            await requests.drain()
        size = int(await answers.readuntil())
        return json.loads(await answers.readexactly(size))

    async def _stop(self) -> None:
        process, self._process = self._process, None
        if process and process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()


def _bare_environment() -> dict[str, str]:
    """Returns only what Python needs to start and to find Deskhand."""
    needed = ("SYSTEMROOT", "APPDATA", "HOME", "LD_LIBRARY_PATH", "PYTHONHOME")
    inherited = {name: os.environ[name] for name in needed if name in os.environ}
    return inherited | {"PYTHONPATH": str(Path(__file__).parents[1])}
