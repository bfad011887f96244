"""The one timer. Stores say what falls due and when, so nothing is lost with a restart."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from typing import NamedTuple
from weakref import WeakValueDictionary

from bot import clock
from bot.logs import incident

LOOK_EVERY_S = 30
RETRY_AFTER_S = 30

is_timed_work = ContextVar("is_timed_work", default=False)  # rather than work that a person waits for


class TryLater(Exception):
    """The work could not be done now, and is still due."""


class Due(NamedTuple):
    """Work that falls due. It reads its own row when it starts, as that may have changed meanwhile."""

    key: Hashable  # it does not start again while it runs
    at: float
    lane: Hashable  # work in one lane runs in order; lanes do not wait for each other
    work: Callable[[], Awaitable[None]]


Source = Callable[[float], Awaitable[Iterable[Due]]]  # all that is due by this Unix time, earliest first


class Timer:
    def __init__(self) -> None:
        self._sources: list[Source] = []
        self._running: set[Hashable] = set()
        self._lanes: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        self._next_look = 0.0
        self._moved = asyncio.Event()

    def watch(self, source: Source) -> None:
        self._sources.append(source)

    def look_by(self, unix_time: float) -> None:
        """Brings the next look forward, for something that falls due before it."""
        if unix_time < self._next_look:
            self._next_look = unix_time
            self._moved.set()

    async def run(self) -> None:
        """Does whatever falls due until it is cancelled, which stops that work too."""
        async with asyncio.TaskGroup() as group:
            while True:
                now = clock.now()
                self._next_look = now + LOOK_EVERY_S
                for due in await self._coming():
                    if due.at > now:
                        self.look_by(due.at)
                    elif due.key not in self._running:
                        self._running.add(due.key)
                        group.create_task(self._do(due))
                await self._sleep()

    async def _coming(self) -> list[Due]:
        try:
            return [due for source in self._sources for due in await source(self._next_look)]
        except Exception as error:  # work in progress goes on
            incident(error)
            return []

    async def _sleep(self) -> None:
        # The upper bound ends the wait if the clock is set back.
        while 0 < (seconds := self._next_look - clock.now()) <= LOOK_EVERY_S:
            self._moved.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._moved.wait(), seconds)

    async def _do(self, due: Due) -> None:
        is_timed_work.set(True)
        try:
            async with self._lanes.setdefault(due.lane, asyncio.Lock()):
                await due.work()
        except Exception as error:
            if not isinstance(error, TryLater):
                incident(error)
            await asyncio.sleep(RETRY_AFTER_S)
            self.look_by(0)
        finally:
            self._running.discard(due.key)
