"""Ends a wait on the model after too much silence, or too much time in all."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


class Watchdog:
    """Counts only the time inside `wait`, so that a slow reader is never taken for a slow model."""

    def __init__(self, silence: float, budget: float) -> None:
        self.budget = budget  # seconds left for all the waits together
        self._silence = self._silence_left = silence

    def heard(self) -> None:
        self._silence_left = self._silence

    async def wait(self, awaitable: Awaitable[T]) -> T:
        """Awaits the model, and raises TimeoutError when either limit is reached."""
        now = asyncio.get_running_loop().time
        start = now()
        try:
            async with asyncio.timeout(min(self._silence_left, self.budget)):
                return await awaitable
        finally:
            waited = now() - start
            self._silence_left -= waited
            self.budget -= waited
