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
from bot.clock import id_days_ago
from bot.features.memory.store import Fact, Memory
from bot.store.channel_history import ChannelHistory
from bot.store.servers import Server

FACTS_HEADING = "[What the last message's author asked you to remember, by id]"


@dataclass
class MemoryHooks(Hooks):
    memory: Memory
    history: ChannelHistory

    def hidden_tools(self, server: Server, viewer: Viewer) -> Collection[str]:
        return () if self.memory.may_have_facts(server.id, viewer.person.id) else ("forget_fact",)

    async def describe(self, server: Server, user_id: int, profile: Profile) -> None:
        if zone := await self.memory.zone(server.id, user_id):
            with suppress(ZoneInfoNotFoundError):  # a backup from a machine with newer zones
                profile.timezone = ZoneInfo(zone)

    async def brief(self, question: Question, caller: Caller, briefing: Briefing) -> None:
        if facts := await self.read_facts(caller):
            briefing.context += [
                FACTS_HEADING,
                *(prompt.line(f"- {key}", text) for key, text in facts.items()),
            ]

    async def read_facts(self, caller: Caller) -> dict[int, str]:
        """Those that the asker may still read, and whose questions were not deleted during downtime."""
        if not (facts := await self._fit_for(caller)):
            return {}
        oldest_stored = id_days_ago(caller.server.settings.retention_days)
        asked = (fact.asked_in for fact in facts if fact.asked_in.place.conversation_id)
        doubted = await self.history.doubted_turns(one for one in asked if one.question_id >= oldest_stored)
        viewer, texts = caller.viewer.for_one_pass(), {}
        for fact in await self._fit_for(caller):  # again, since that check erases what it finds deleted
            if fact.asked_in.question_id not in doubted:
                with suppress(Locked):
                    texts[fact.id] = await fact.text.open_for(viewer)
                    caller.take(fact.text.label)
        return texts

    async def _fit_for(self, caller: Caller) -> list[Fact]:
        """A fact never makes a public turn private."""
        facts = await self.memory.facts(caller.server.id, caller.person.id, privately=caller.private)
        return [fact for fact in facts if not caller.would_turn_private(fact.text.label)]
