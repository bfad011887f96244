"""Brings a person's own zone and facts to their turns."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bot.access.labelled import Locked
from bot.access.viewer import Viewer
from bot.agent import prompt
from bot.agent.caller import Caller, Profile
from bot.agent.hooks import Briefing, Hooks
from bot.agent.turn import Question
from bot.features.memory.store import Memory
from bot.store.servers import Server

FACTS_HEADING = "[What the last message's author asked you to remember, by id]"


@dataclass
class MemoryHooks(Hooks):
    memory: Memory

    def hidden_tools(self, server: Server, viewer: Viewer) -> Collection[str]:
        return () if self.memory.may_have_facts(server.id, viewer.person.id) else ("forget_fact",)

    async def describe(self, server: Server, user_id: int, profile: Profile) -> None:
        if zone := await self.memory.zone(server.id, user_id):
            with suppress(ZoneInfoNotFoundError):  # a backup from a machine with newer zones
                profile.timezone = ZoneInfo(zone)

    async def brief(self, question: Question, caller: Caller, briefing: Briefing) -> None:
        if facts := await read_facts(self.memory, caller):
            briefing.context += [
                FACTS_HEADING,
                *(prompt.line(f"- {key}", text) for key, text in facts.items()),
            ]


async def read_facts(memory: Memory, caller: Caller) -> dict[int, str]:
    """Those that the asker may still read, and that would not make a public turn private."""
    texts = {}
    for fact in await memory.facts(caller.server.id, caller.person.id, privately=caller.private):
        if not caller.would_turn_private(fact.text.label):
            with suppress(Locked):
                texts[fact.id] = await caller.read(fact.text)
    return texts
