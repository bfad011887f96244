"""Which channels are help channels. It is kept in memory, as every message asks."""

from functools import partial
from typing import NamedTuple

from bot.store.database import Database
from bot.store.records import IN_SERVER, LISTED, NOT_PERSONAL, Erasure, Records, Table, named_values

_OF_CHANNELS = f"{IN_SERVER} AND channel_id {LISTED}"


class Desk(NamedTuple):
    """A help channel."""

    channel_id: int
    server_id: int
    team_id: int = 0  # the role that answers there
    instructions: str = ""


class HelpChannels(Records):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self.desks: dict[int, Desk] = {}  # by channel

    def tables(self) -> list[Table]:
        of_server, of_channels = partial(self._delete, IN_SERVER), partial(self._delete, _OF_CHANNELS)
        return [Table("help_channels", NOT_PERSONAL, of_server, channels=of_channels)]

    async def load(self) -> None:
        rows = await self._db.run(f"SELECT {', '.join(Desk._fields)} FROM help_channels")
        self.desks = {desk.channel_id: desk for desk in map(Desk._make, rows)}

    def with_teams(self, server_id: int) -> list[Desk]:
        return [desk for desk in self.desks.values() if desk.server_id == server_id and desk.team_id]

    async def save(self, desk: Desk) -> None:
        await self._db.run(f"REPLACE INTO help_channels {named_values(desk._fields)}", desk._asdict())
        self.desks[desk.channel_id] = desk

    async def remove(self, server_id: int, channel_id: int) -> bool:
        return bool(await self._delete(_OF_CHANNELS, Erasure(server_id, ids=[channel_id])))

    async def _delete(self, condition: str, erasure: Erasure) -> int:
        sql = f"DELETE FROM help_channels WHERE {condition} RETURNING channel_id"
        rows = await self._db.run(sql, erasure.values)
        for (channel_id,) in rows:
            self.desks.pop(channel_id, None)
        return len(rows)
