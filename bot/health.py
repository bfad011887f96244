"""Where any part says that something of it fails, or works. The status and the alerts are made from this."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Part = Literal["model", "fallback", "mcp", "plugins", "embedder", "syncs", "disk", "budget"]


class Cause(NamedTuple):
    """One thing that can fail."""

    part: Part
    name: str = ""  # which of several, such as a collection. The status shows it, and no alert does
    server_id: int = 0  # the only server that may hear of it, or 0 if it concerns the whole bot


class Fault(NamedTuple):
    at: float
    key: str  # of the sentence that says what went wrong
    values: Mapping[str, str | int]


@dataclass
class Condition:
    is_failing: bool = False
    last_failure: Fault | None = None


@dataclass
class Health:
    """Takes reports, which cost nothing and never raise. Only those in the bot's process lead to alerts."""

    states: dict[Cause, Condition] = field(default_factory=dict)
    news: list[tuple[Cause, Fault]] = field(default_factory=list)  # yet to be told
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    def failing(self, cause: Cause, key: str, /, **values: str | int) -> None:
        """Notes a failure that stops answers or leaves them stale.

        The sentence `key` goes into an alert, so it holds no one's words, no secret and no closed name.
        """
        self._set(cause, is_failing=True).last_failure = Fault(time.time(), key, values)

    def working(self, cause: Cause) -> None:
        """Notes a success. From the first one on, the status lists the cause."""
        self._set(cause, is_failing=False)

    def happened(self, cause: Cause, key: str, /, **values: str | int) -> None:
        """Notes something that has no end, such as a page that was given up. Each call is one alert."""
        self.news.append((cause, Fault(time.time(), key, values)))
        self.changed.set()

    def gone(self, cause: Cause) -> None:
        """Takes out of the status what no longer exists, such as the sync of a removed collection."""
        self.states.pop(cause, None)
        self.changed.set()

    def _set(self, cause: Cause, is_failing: bool) -> Condition:
        if cause not in self.states or self.states[cause].is_failing != is_failing:
            self.changed.set()
        state = self.states.setdefault(cause, Condition())
        state.is_failing = is_failing
        return state
