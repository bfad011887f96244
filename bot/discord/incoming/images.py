"""One budget for the images of all questions, as each is held several times over while the model reads it."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field

MAX_BYTES = 30_000_000
MAX_BYTES_EACH = 20_000_000  # of one person: what one question may have
PATIENCE_S = 120


@dataclass
class _Claim:
    user_id: int
    size: int
    granted: asyncio.Event = field(default_factory=asyncio.Event)


class ImageBudget:
    """Grants room for images. One person's claims go in order, as their questions are answered in order."""

    def __init__(self) -> None:
        self._claims: dict[object, _Claim] = {}  # by task, oldest first

    async def reserve(self, user_id: int, size: int) -> bool:
        """Reserves room until the current task ends. Returns False if none came free in time."""
        task = asyncio.current_task()
        assert task
        claim = self._claims[task] = _Claim(user_id, size)
        task.add_done_callback(self._release)
        self._grant()
        try:
            await asyncio.wait_for(claim.granted.wait(), PATIENCE_S)
        except TimeoutError:
            self._release(task)
            return False
        return True

    def _release(self, task: object) -> None:
        if self._claims.pop(task, None):
            self._grant()

    def _grant(self) -> None:
        """Grants the claims that fit. Whoever is granted one goes behind everyone else who waits."""
        used = sum(claim.size for claim in self._claims.values() if claim.granted.is_set())
        own: Counter[int] = Counter()
        kept_waiting: set[int] = set()
        for claim in list(self._claims.values()):
            own[claim.user_id] += claim.size
            if claim.granted.is_set() or claim.user_id in kept_waiting:
                continue
            if own[claim.user_id] > MAX_BYTES_EACH or used + claim.size > MAX_BYTES:
                kept_waiting.add(claim.user_id)
                continue
            used += claim.size
            claim.granted.set()
            theirs = [task for task, other in self._claims.items() if other.user_id == claim.user_id]
            for task in theirs:
                self._claims[task] = self._claims.pop(task)  # to the back
