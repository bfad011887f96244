"""Where a feature takes part in every turn."""

from collections.abc import Iterable

from bot.access.rules import Resource
from bot.agent.caller import Profile
from bot.store.servers import Server


class Hooks:
    """A feature overrides what it needs. Each must cost nothing on a server that does not use the feature."""

    def resources(self, server: Server) -> Iterable[Resource]:
        """What rules can name, besides tools."""
        return ()

    async def describe(self, server: Server, user_id: int, profile: Profile) -> None:
        """Adds what it knows of a person. A feature that is listed later has the last word."""
