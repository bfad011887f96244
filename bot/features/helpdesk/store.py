"""Which channels are help channels. It is kept in memory, as every message asks."""

from bot.store.database import Database
from bot.store.records import IN_SERVER, LISTED, NOT_PERSONAL, Erasure, Records, Table


class HelpChannels(Records):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self.ids: set[int] = set()

    def tables(self) -> list[Table]:
        return [Table("help_channels", NOT_PERSONAL, self._of_server, channels=self._of_channels)]

    async def load(self) -> None:
        self.ids = {row[0] for row in await self._db.run("SELECT channel_id FROM help_channels")}

    async def add(self, server_id: int, channel_id: int) -> None:
        await self._db.run(
            "REPLACE INTO help_channels (channel_id, server_id) VALUES (?, ?)", (channel_id, server_id)
        )
        self.ids.add(channel_id)

    async def remove(self, server_id: int, channel_id: int) -> bool:
        return bool(await self._of_channels(Erasure(server_id, ids=[channel_id])))

    async def _of_server(self, erasure: Erasure) -> int:
        return await self._delete(IN_SERVER, erasure)

    async def _of_channels(self, erasure: Erasure) -> int:
        return await self._delete(f"{IN_SERVER} AND channel_id {LISTED}", erasure)

    async def _delete(self, condition: str, erasure: Erasure) -> int:
        sql = f"DELETE FROM help_channels WHERE {condition} RETURNING channel_id"
        rows = await self._db.run(sql, erasure.values)
        self.ids -= {row[0] for row in rows}
        return len(rows)
