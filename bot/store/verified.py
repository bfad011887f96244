"""Which stored messages are known to read as they do on Discord. No other reaches a prompt or a result."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Protocol

from bot.access.rules import Place

END = 2**63 - 1  # later than any message


class Spans:
    """A set of message ids, as runs from a first id to just before a last."""

    def __init__(self) -> None:
        self._runs: list[tuple[int, int]] = []

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return iter(self._runs)

    def __contains__(self, message_id: int) -> bool:
        return self.next_gap(message_id)[0] > message_id

    def add(self, first: int, before: int) -> None:
        if first < before:
            touched = [(first, before), *(run for run in self._runs if run[0] <= before and first <= run[1])]
            joined = (min(touched)[0], max(end for _, end in touched))
            self._runs = sorted([joined, *(run for run in self._runs if run not in touched)])

    def next_gap(self, first: int) -> tuple[int, int]:
        """The first run of missing ids from this one on."""
        later = bisect_right(self._runs, (first, END))
        start = max(first, self._runs[later - 1][1]) if later else first
        return start, self._runs[later][0] if later < len(self._runs) else END

    @property
    def unbroken_from(self) -> int:
        """The first id after which none is missing."""
        return self._runs[-1][0] if self._runs and self._runs[-1][1] == END else END


class Verifier(Protocol):
    """Compares the store with Discord, and mends the store."""

    async def catch_up(self, place: Place, question_id: int) -> int:
        """Fetches what was missed just before a question. Returns the id from which the store is true."""

    async def doubted(self, place: Place, message_ids: Sequence[int]) -> set[int]:
        """Those that could not be verified. The first ids matter most."""


class Unconnected:
    """Away from Discord, there is nothing to compare the store with."""

    async def catch_up(self, place: Place, question_id: int) -> int:
        return 0

    async def doubted(self, place: Place, message_ids: Sequence[int]) -> set[int]:
        return set()
