"""Brings a person's own zone and facts to their turns."""

from collections.abc import Collection
from dataclasses import dataclass

from bot.access.exposure import Confidential
from bot.access.labels import PLAIN
from bot.access.viewer import Viewer
from bot.agent import prompt
from bot.agent.caller import Caller, Profile
from bot.agent.history import Verify
from bot.agent.hooks import Hooks, Turn
from bot.features.memory.store import Fact, Memory
from bot.store.servers import Server
from tools.zones import stored_zone

FACTS_HEADING = "[What the last message's author asked you to remember, by id]"


@dataclass
class MemoryHooks(Hooks):
    memory: Memory
    verify: Verify

    def hidden_tools(self, server: Server, viewer: Viewer) -> Collection[str]:
        return () if self.memory.may_have_facts(server.id, viewer.person.id) else ("forget_fact",)

    async def describe(self, server: Server, user_id: int, profile: Profile) -> None:
        profile.timezone = stored_zone(await self.memory.zone(server.id, user_id), profile.timezone)

    async def brief(self, turn: Turn) -> None:
        if facts := await self.read_facts(turn.caller):
            turn.context.extend(
                [FACTS_HEADING, *(prompt.line(f"- {key}", text) for key, text in facts.items())]
            )

    async def read_facts(self, caller: Caller) -> dict[int, str]:
        """Returns the facts that suit this place, by id, less any whose question was deleted meanwhile."""
        if not (facts := await self._fit_for(caller)):
            return {}
        doubted = await self.verify(fact.origin for fact in facts)
        # An old fact must not be lost because its channel can no longer be checked.
        oldest_stored = caller.server.retained_from
        texts = {}
        for fact in await self._fit_for(caller):  # again, since that check erases what it finds deleted
            if fact.origin.question_id not in doubted or fact.origin.question_id < oldest_stored:
                texts[fact.id] = text = await caller.read(fact.text)
                if fact.text.label != PLAIN:
                    caller.exposure.confidential.append(Confidential(text))
        return texts

    async def _fit_for(self, caller: Caller) -> list[Fact]:
        """Returns their facts, less those that would make a public turn private."""
        facts = await self.memory.facts(caller.server.id, caller.person.id)
        return [fact for fact in facts if not caller.would_turn_private(fact.text.label)]
