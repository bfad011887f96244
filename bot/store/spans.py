"""Sets of message ids, for what is known to read in the store as it does on Discord."""

from bisect import bisect_right
from collections.abc import Iterator

END = 2**63 - 1  # later than any id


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
        """Returns the first run of missing ids from this one on."""
        later = bisect_right(self._runs, (first, END))
        start = max(first, self._runs[later - 1][1]) if later else first
        return start, self._runs[later][0] if later < len(self._runs) else END

    @property
    def unbroken_from(self) -> int:
        """Gives the first id after which none is missing."""
        return self._runs[-1][0] if self._runs and self._runs[-1][1] == END else END
