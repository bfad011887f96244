"""Tasks that nobody waits for."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, NamedTuple, TypeVar

from bot.logs import incident

T = TypeVar("T")

AFTER_FAILURE_S = 30

running: set[asyncio.Task[Any]] = set()  # the event loop holds tasks only weakly


def spawn(work: Coroutine[Any, Any, T], quiet: bool = False) -> asyncio.Task[T]:
    """Starts a task that nobody has to wait for. A failure is logged, unless `quiet`."""

    def ended(task: asyncio.Task[T]) -> None:
        running.discard(task)
        if not task.cancelled() and (error := task.exception()) and not quiet:
            incident(error)

    task = asyncio.create_task(work)
    running.add(task)
    task.add_done_callback(ended)
    return task


class Chore(NamedTuple):
    """Work that is done again and again while the bot runs, whatever fails."""

    work: Callable[[], Awaitable[None]]
    pause_s: float = 0

    async def repeat(self) -> None:
        while True:
            try:
                await self.work()
            except Exception as error:
                incident(error)
                await asyncio.sleep(AFTER_FAILURE_S)
            await asyncio.sleep(self.pause_s)
