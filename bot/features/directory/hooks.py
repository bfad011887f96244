"""What the directory knows of whoever asks."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

from bot.access.rules import Resource
from bot.access.viewer import Viewer
from bot.agent.caller import NoManager, Profile
from bot.agent.hooks import Hooks
from bot.features.directory.fields import field_resources
from bot.features.directory.store import Directory
from bot.store.servers import Server
from tools.zones import stored_zone


@dataclass
class DirectoryHooks(Hooks):
    directory: Directory

    def resources(self, server: Server) -> Mapping[str, Resource]:
        """Returns the fields also before an import, so that one can be closed before it holds anything."""
        return {one.name: one for one in field_resources(server.rules).values()}

    def hidden_tools(self, server: Server, viewer: Viewer) -> Collection[str]:
        return () if server.id in self.directory.links.server_ids else ("my_profile",)

    async def describe(self, server: Server, user_id: int, profile: Profile) -> None:
        if own := await self.directory.links.row_of(server.id, user_id):
            profile.employee, profile.manager = own.employee, partial(self._manager, server.id, user_id)
            profile.timezone = stored_zone(own.employee.timezone, profile.timezone)

    async def _manager(self, server_id: int, user_id: int) -> int | NoManager:
        own = await self.directory.links.row_of(server_id, user_id)
        if not own or not own.employee.manager:
            return "none"
        match list(await own.roster.named(own.employee.manager)):
            case []:
                return "unlinked"
            case [own.number]:
                return "none"
            case [number]:
                return await self.directory.links.member_of(own.roster.import_id, number) or "unlinked"
        return "ambiguous"
