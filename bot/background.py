"""Tasks that nobody waits for."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from bot.logs import incident

T = TypeVar("T")

_running: set[asyncio.Task[Any]] = set()  # the event loop holds tasks only weakly


def spawn(work: Coroutine[Any, Any, T], quiet: bool = False) -> asyncio.Task[T]:
    """A failure is logged, unless `quiet`."""

    def ended(task: asyncio.Task[T]) -> None:
        _running.discard(task)
        if not task.cancelled() and (error := task.exception()) and not quiet:
            incident(error)

    task = asyncio.create_task(work)
    _running.add(task)
    task.add_done_callback(ended)
    return task
