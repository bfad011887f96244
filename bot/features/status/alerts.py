"""Tells of each failure once when it begins, and once when it ends."""

import asyncio
import hashlib
import json
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.clock import DAY_S
from bot.discord.outgoing.notices import Notice, Notices
from bot.discord.serving import Serving
from bot.discord.ui.screens import Screen
from bot.features.status.feature import ALERTS_CHANNEL
from bot.features.status.overview import Overview, sentence_of
from bot.health import Cause, Condition, Fault, Health
from bot.locales import catalogue, say
from bot.store.connection import StorageError
from bot.store.servers import Servers
from bot.timer import TryLater

log = logging.getLogger(__name__)

LOOK_EVERY_S = 5
STEADY_S = 10  # with no failure, before its end is told
FLAPPING_S = 3600  # what fails again this soon after its end must then be steady for as long
KEPT_S = 30 * DAY_S  # the last failure of a cause, across restarts
NOTE = "alerts"


class _Told(NamedTuple):
    """The last word on a cause."""

    is_failing: bool
    at: float
    fault: Fault
    steady_s: float = 0


@dataclass
class Alerts:
    """Sends the alerts. What it has told is kept in memory, and stored when the disk allows."""

    health: Health
    servers: Servers
    overview: Overview
    notices: Notices
    serving: Serving
    own_causes: Sequence[Cause]  # they count as they were last told, until there is news of them
    _told: dict[str, _Told] = field(default_factory=dict)
    _first_tried: dict[str, int] = field(default_factory=dict)  # of alerts that Discord has yet to take
    _followed: set[Cause] = field(default_factory=set)
    _is_stored: bool = True

    async def run(self) -> None:
        await self._load()
        while True:
            self.health.changed.clear()
            with suppress(TryLater):
                await self._tell_all()
            await self._store()
            with suppress(TimeoutError):
                await asyncio.wait_for(self.health.changed.wait(), LOOK_EVERY_S)

    async def _tell_all(self) -> None:
        for cause in self._followed - self.health.states.keys():  # its name may be used again
            if self._told.pop(_digest(cause), None):
                self._is_stored = False
        self._followed = set(self.health.states)
        for cause, condition in list(self.health.states.items()):
            await self._follow(cause, condition)
        while self.health.news:
            cause, fault = self.health.news[0]
            await self._tell(cause, "alert.began", fault, occasion=fault.at)
            del self.health.news[0]

    async def _follow(self, cause: Cause, condition: Condition) -> None:
        now, told = time.time(), self._told.get(_digest(cause))
        fault = condition.last_failure = condition.last_failure or (told.fault if told else None)
        if not fault or condition.is_failing == bool(told and told.is_failing):
            return
        if condition.is_failing:
            flaps = told and now - told.at < FLAPPING_S
            key, word = "alert.began", _Told(True, now, fault, FLAPPING_S if flaps else STEADY_S)
        elif told and abs(now - fault.at) >= told.steady_s:
            key, word = "alert.ended", _Told(False, now, fault)
        else:
            return
        await self._tell(cause, key, fault, occasion=told.at if told else 0)
        self._told[_digest(cause)], self._is_stored = word, False

    async def _tell(self, cause: Cause, key: str, fault: Fault, occasion: float) -> None:
        """Posts in each alerts channel that it concerns. The owner hears in place of a server with none."""
        name = _digest(cause, key, occasion)
        first_tried = self._first_tried.get(name)
        began = self._first_tried.setdefault(name, int(time.time()))

        def notice(language: str, suffix: int = 0, notes: Sequence[str] = ()) -> Notice:
            part, sentence = say(language, f"part.{cause.part}"), sentence_of(fault, language)
            text = say(language, key, part=part, time=began, sentence=sentence)
            return Notice(_digest(name, suffix), language, Screen(text, notes=notes), first_tried=first_tried)

        known = list(self.servers.known.values())
        concerned = [one for one in known if one.served and self.overview.concerns(cause, one.id)]
        untold = []
        for server in concerned:
            channel_id, language = server.settings.id_of(ALERTS_CHANNEL), server.settings.language
            if not channel_id or not await self.notices.post(channel_id, notice(language, channel_id)):
                untold.append(language)
        if untold or not (concerned or cause.server_id):
            language = untold[0] if untold else "en"
            notes = [say(language, "alert.server", id=cause.server_id)] if cause.server_id else []
            await self.notices.dm(self.serving.owner_id, notice(language, notes=notes))
        log.warning("Alert: %s %s (%s)", cause.part, key.removeprefix("alert."), fault.key)
        del self._first_tried[name]

    async def _load(self) -> None:
        stored = json.loads(await self.servers.install_note(NOTE) or "{}")
        for digest, (is_failing, at, fault, steady_s) in stored.items():
            told = _Told(is_failing, at, Fault(*fault), steady_s)
            if time.time() - at < KEPT_S and told.fault.key in catalogue("en"):
                self._told.setdefault(digest, told)
        for cause in self.own_causes:
            last = self._told.get(_digest(cause))
            self.health.states.setdefault(cause, Condition(bool(last and last.is_failing)))

    async def _store(self) -> None:
        if not self._is_stored:
            with suppress(StorageError):
                await self.servers.set_install_note(NOTE, json.dumps(self._told))
                self._is_stored = True


def _digest(*parts: object) -> str:
    """Names something briefly, and keeps a closed name out of what is stored."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
