"""What waits for one person's Confirm or Cancel. It is kept in memory, so a restart cancels it."""

import asyncio
import secrets
from dataclasses import dataclass
from typing import Generic, TypeVar

from bot.locales import Refused

T = TypeVar("T")


@dataclass(frozen=True)
class Waiting(Generic[T]):
    token: str  # for the ids of its buttons
    user_id: int
    request: T
    decision: asyncio.Future[bool]

    def decide(self, confirmed: bool) -> None:
        if not self.decision.done():
            self.decision.set_result(confirmed)

    def expire_in(self, seconds: float) -> None:
        timer = asyncio.get_running_loop().call_later(seconds, self.decide, False)
        self.decision.add_done_callback(lambda _: timer.cancel())


class Waitlist(Generic[T]):
    def __init__(self) -> None:
        self._waiting: dict[str, Waiting[T]] = {}

    def open(self, user_id: int, request: T) -> Waiting[T]:
        decision = asyncio.get_running_loop().create_future()
        waiting = Waiting(secrets.token_hex(8), user_id, request, decision)
        self._waiting[waiting.token] = waiting
        decision.add_done_callback(lambda _: self._waiting.pop(waiting.token))
        return waiting

    def of(self, user_id: int, token: str) -> Waiting[T]:
        """Returns what waits under a token. Raises Refused if it is over, or is another person's."""
        waiting = self._waiting.get(token)
        if not waiting or waiting.decision.done():
            raise Refused("refused.expired")
        if waiting.user_id != user_id:
            raise Refused("private.not_yours", asker=waiting.user_id)
        return waiting

    def decline_all(self, user_id: int | None = None) -> None:
        for waiting in self._waiting.values():
            if user_id in (None, waiting.user_id):
                waiting.decide(False)
