"""One budget for the images of all questions, as each is held several times over while the model reads it."""

import asyncio
from collections import Counter
from weakref import WeakValueDictionary

MAX_BYTES = 30_000_000
MAX_BYTES_EACH = 20_000_000  # of one person: what one question may have
PATIENCE_S = 120


class ImageBudget:
    """Grants room for images. One person's claims go in order, as their questions are answered in order."""

    def __init__(self) -> None:
        self._held: Counter[int] = Counter()  # bytes, by person
        self._freed = asyncio.Event()
        # Only one claim of each person waits for room, so their next goes behind everyone else who waits.
        self._turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def reserve(self, user_id: int, size: int) -> bool:
        """Reserves room until the current task ends. Returns False if none came free in time."""
        try:
            async with asyncio.timeout(PATIENCE_S), self._turns.setdefault(user_id, asyncio.Lock()):
                while self._held[user_id] + size > MAX_BYTES_EACH or self._held.total() + size > MAX_BYTES:
                    await self._freed.wait()
        except TimeoutError:
            return False
        self._held[user_id] += size
        task = asyncio.current_task()
        assert task
        task.add_done_callback(lambda _: self._release(user_id, size))
        return True

    def _release(self, user_id: int, size: int) -> None:
        self._held -= Counter({user_id: size})
        self._freed.set()  # wakes all who wait, in their order
        self._freed.clear()
