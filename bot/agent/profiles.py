"""What the features know of a person, and a server's own clock."""

from collections.abc import Sequence
from datetime import date, datetime
from zoneinfo import ZoneInfo

from bot.agent.caller import Caller, Profile
from bot.agent.hooks import Hooks
from bot.agent.turn import Front, Question
from bot.store.servers import Server
from tools.zones import stored_zone


class Profiles:
    def __init__(self, default_zone: ZoneInfo, hooks: Sequence[Hooks]) -> None:
        self._default_zone = default_zone
        self._hooks = hooks

    def server_zone(self, server: Server) -> ZoneInfo:
        return stored_zone(server.settings.timezone, self._default_zone)

    def server_day(self, server: Server) -> date:
        return datetime.now(self.server_zone(server)).date()

    async def of(self, server: Server, user_id: int) -> Profile:
        profile = Profile(self.server_zone(server))
        for hooks in self._hooks:
            await hooks.describe(server, user_id, profile)
        return profile

    async def caller(self, question: Question, front: Front) -> Caller:
        return Caller(question, front, await self.of(question.server, question.person.id))
