"""Keeps Discord's messages in step with an answer that is still being written. The newest text wins."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from enum import IntEnum

from bot.background import spawn
from bot.discord.application import DISCORD_FAILURES, is_transient
from bot.discord.outgoing.outlets import InteractionOutlet, Outlet, has_expired
from bot.discord.ui.screens import Control, Part, Screen, show_answer
from bot.locales import say

log = logging.getLogger(__name__)

UNFINISHED = "⏳"  # starts the last line of a reply until it is final
EDIT_GAP_S = 1.5
LOOK_AGAIN_S = 0.25
TYPING_AFTER_S = 0.1  # long enough to tell a burst, in which typing is not worth a call
TYPING_LASTS_S = 8
RETRY_PAUSES_S = (0.5, 2, 5, 10, 20, 30, 60, 60)
BLOCKED_CODES = (200000, 240000)  # AutoMod, the harmful-link filter


class Urgency(IntEnum):
    NONE = 0  # Discord shows the newest text
    ROUTINE = 1  # after a pause, if there is room to spare
    EAGER = 2  # at once, if there is room
    MUST = 3


class LiveReply:
    """A reply that writes itself in a task of its own, so that the model never waits for Discord."""

    def __init__(
        self,
        outlet: Outlet,
        language: str,
        answer_id: int,
        heading: str = "",
        controls: Sequence[Control] = (),
    ) -> None:
        """`controls` are shown only while the reply is being written."""
        self._controls = controls
        self.outlet = outlet
        self._language = language
        self._heading = heading
        self._wanted, self._whole = Screen(""), False
        self._rendered: list[Part] | None = None
        self._shown: list[Part | None] = []  # None: not known for sure
        self._urgency = Urgency.NONE
        self._changed = asyncio.Event()
        self._final = self._streaming = False
        self._written_at = self._typing_at = 0.0
        self._failures = 0
        self._send_failed = self._blocked = False
        self.stranded = False  # Discord stayed out of reach, so the reply is left unfinished
        self.offers_show_answer = False  # so the answer is of use even if the reply cannot be written
        self.text = ""  # the model's words so far
        self.writer = spawn(self._keep_up())  # ends early if the reply cannot be written
        if isinstance(outlet, InteractionOutlet):
            self.work(say(language, "status.thinking"), urgency=Urgency.MUST)
            if outlet.ephemeral:
                warning = spawn(self._warn_of_expiry(outlet, answer_id), quiet=True)
                self.writer.add_done_callback(lambda _: warning.cancel())

    def start_typing(self) -> None:
        self._typing_at = time.monotonic() + TYPING_AFTER_S
        self._changed.set()

    def draft(self, text: str) -> None:
        """Shows the model's words so far."""
        if text != self.text:
            urgency = Urgency.ROUTINE if self._streaming and text else Urgency.EAGER
            self.text, self._streaming = text, bool(text)
            self._want(Screen(text, self._controls, (UNFINISHED,)), urgency)

    def work(self, status: str, urgency: Urgency = Urgency.EAGER) -> None:
        """Shows a status under the words so far."""
        self._streaming = False
        self._want(Screen(self.text, self._controls, (f"{UNFINISHED} {status}",)), urgency)

    def ask(self, screen: Screen, status: str) -> None:
        """Shows a form in place of the words so far."""
        self._want(replace(screen, notes=(f"{UNFINISHED} {status}",)), Urgency.MUST, whole=True)

    def finish(self, screen: Screen | None) -> list[Part]:
        """Sets the reply's last state, and returns its messages. None takes even a finished reply away."""
        if not screen:
            self._heading, self._final = "", False
        self._want(screen or Screen(""), Urgency.MUST, whole=True)
        self._final = True
        return self._parts()

    async def _warn_of_expiry(self, outlet: InteractionOutlet, answer_id: int) -> None:
        """Leaves `Show answer` for someone who takes no DMs, since each click brings a new token."""
        text, show = say(self._language, "private.goes_by_dm"), show_answer(self._language, answer_id)
        await outlet.warn_of_expiry(Part(text, [show]))
        self.offers_show_answer = True

    def _want(self, screen: Screen, urgency: Urgency, whole: bool = False) -> None:
        if self._final:
            return
        self._wanted, self._whole, self._rendered = screen, whole, None
        if urgency > self._urgency:
            self._urgency = urgency
            self._changed.set()

    def _parts(self) -> list[Part]:
        if self._rendered is None:
            screen = replace(self._wanted, text=self._heading + self._wanted.text)
            self._rendered = (
                screen.whole(self._language, self.outlet.may_attach) if self._whole else screen.draft()
            )
        return self._rendered

    async def _keep_up(self) -> None:
        with self.outlet.reserving():
            while self._urgency or not self._final:
                pause = self._pause()
                if pause == 0:
                    if not await self._try_to_write():
                        return
                else:
                    self._changed.clear()
                    with suppress(TimeoutError):
                        async with asyncio.timeout(pause):
                            await self._changed.wait()

    def _pause(self) -> float | None:
        """Returns the seconds until there may be something to do, or None to wait for a change."""
        now = time.monotonic()
        if self._urgency is Urgency.MUST:
            return 0
        if self._urgency is Urgency.ROUTINE and now < self._written_at + EDIT_GAP_S:
            return self._written_at + EDIT_GAP_S - now
        if self._urgency:
            # A routine edit leaves room for the first words after a tool.
            return 0 if self.outlet.has_room(spare=self._urgency is Urgency.ROUTINE) else LOOK_AGAIN_S
        if self._shown or not self._typing_at:
            return None
        if now >= self._typing_at:
            self._typing_at = now + TYPING_LASTS_S
            if self.outlet.has_room(spare=0):
                spawn(self.outlet.show_typing(), quiet=True)
        return self._typing_at - now

    async def _try_to_write(self) -> bool:
        """Writes the newest state. Returns False if the reply must be given up."""
        urgency, self._urgency = self._urgency, Urgency.NONE
        try:
            await self._write_in_time()
        except DISCORD_FAILURES as error:
            if is_transient(error) and not (self._final and self._failures >= len(RETRY_PAUSES_S)):
                await asyncio.sleep(RETRY_PAUSES_S[min(self._failures, len(RETRY_PAUSES_S) - 1)])
                self._urgency, self._failures = max(self._urgency, urgency), self._failures + 1
            elif getattr(error, "code", 0) in BLOCKED_CODES and not self._blocked:
                self._heading, self._final, self._blocked = "", False, True
                self.finish(Screen(say(self._language, "error.blocked")))
            else:
                log.warning("A reply could not be written: %s", error)
                self.stranded = is_transient(error)
                return False
        else:
            self._failures, self._written_at = 0, time.monotonic()
        return True

    async def _write_in_time(self) -> None:
        """Writes the newest state, and moves the reply if its interaction's token has expired."""
        try:
            await self._write(self._parts())
        except DISCORD_FAILURES as error:
            if not (has_expired(error) and isinstance(self.outlet, InteractionOutlet)):
                raise
            self.outlet = await self.outlet.successor()
            del self._shown[len(self.outlet.message_ids) :]
            await self._write(self._parts())

    async def _write(self, parts: list[Part]) -> None:
        for number, part in enumerate(parts):
            if self._final and parts is not self._rendered:
                return  # the ending has come meanwhile, and is written next
            if number == len(self._shown):
                # After a failure, Discord may have kept the text of the try before.
                unsure, self._send_failed = self._send_failed, True
                await self.outlet.send(part)
                self._send_failed = False
                self._shown.append(None if unsure else part)
            if self._shown[number] != part:
                self._shown[number] = None
                await self.outlet.edit(number, part)
                self._shown[number] = part
        while len(self._shown) > len(parts):
            self._shown.pop()
            await self.outlet.delete_last()
