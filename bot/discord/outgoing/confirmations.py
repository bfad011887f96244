"""Calls that wait for the asker's click."""

import asyncio
import json
import re
import secrets
from dataclasses import dataclass

from bot.agent.turn import Confirmation
from bot.discord.ui.screens import Screen, confirm_or_cancel
from bot.locales import say

WAIT_S = 120


@dataclass(frozen=True)
class Waiting:
    token: str
    asker_id: int
    request: Confirmation
    decision: asyncio.Future[bool]

    def decide(self, confirmed: bool) -> None:
        if not self.decision.done():
            self.decision.set_result(confirmed)

    def screen(self, language: str, action: str) -> Screen:
        tool = self.request.tool
        key = "confirm.write" if tool.writes else "confirm.outbound"
        text = say(language, key, asker=self.asker_id, tool=tool.name)
        arguments = f"```json\n{_exactly(self.request.arguments)}\n```"
        return Screen(f"{text}\n{arguments}", confirm_or_cancel(language, action, self.token))


class Confirmations:
    def __init__(self) -> None:
        self._waiting: dict[str, Waiting] = {}

    def open(self, asker_id: int, request: Confirmation) -> Waiting:
        decision = asyncio.get_running_loop().create_future()
        waiting = Waiting(secrets.token_hex(8), asker_id, request, decision)
        self._waiting[waiting.token] = waiting
        decision.add_done_callback(lambda _: self._waiting.pop(waiting.token))
        return waiting

    def find(self, token: str) -> Waiting | None:
        waiting = self._waiting.get(token)
        return waiting if waiting and not waiting.decision.done() else None

    def decline_all(self, asker_id: int | None = None) -> None:
        for waiting in self._waiting.values():
            if asker_id in (None, waiting.asker_id):
                waiting.decide(False)


def _exactly(arguments: object) -> str:
    """JSON in which nothing is invisible, and nothing can end the code block."""

    def visible(found: re.Match[str]) -> str:
        if found[0] == "`":
            return "\\u0060"
        return found[0] if found[0].isprintable() else json.dumps(found[0])[1:-1]

    return re.sub(r"(?<=`)`|[^ -~\n]", visible, json.dumps(arguments, ensure_ascii=False, indent=1))
