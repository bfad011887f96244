"""The source of each collection, and how its last sync went."""

import asyncio
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from bot.locales import LANGUAGES, Refused
from bot.store.connection import Connection
from bot.store.database import Database


@dataclass(frozen=True)
class Failure:
    """What went wrong in a sync. It may hold names that only the collection's readers may see."""

    sentences: dict[str, str] = field(default_factory=dict)  # by language
    alert: str = ""  # the key of a sentence with no names, for as long as it leaves answers stale
    pages: int = 0  # that could not be read. The sentences are then the cause for `first_page`
    first_page: str = ""
    given_up: int = 0  # documents that were removed for being refused so long

    @classmethod
    def of(cls, refusal: Refused, alert: str, first_page: str = "") -> Self:
        sentences = {language: refusal.sentence(language) for language in LANGUAGES}
        return cls(sentences, alert, first_page=first_page)

    @property
    def may_pass(self) -> bool:
        """Says whether it leaves answers stale, and another run could mend that with nobody's help."""
        return self.alert in ("sync_alert.failed", "sync_alert.stale")


class Followed(NamedTuple):
    """A collection's source."""

    address: str
    link: str = ""
    public_only: bool = False
    every_s: int = 0
    succeeded_at: float = 0
    failed_at: float = 0
    failure: Failure = Failure()

    @property
    def is_folder(self) -> bool:
        return Path(self.address).is_absolute()


@dataclass
class SourceStore:
    """Stores the sources. Each write names the address, so that a sync touches no source but its own."""

    db: Database

    async def all(self) -> dict[int, Followed]:
        """Returns the sources of all servers, by the id of their collection."""
        rows = await self.db.scan(
            f"SELECT collection_id, {', '.join(Followed._fields)} FROM collection_sources"
        )
        return {row[0]: Followed._make([*row[1:-1], Failure(**json.loads(row[-1]))]) for row in rows}

    async def check_follows(self, collection_id: int, address: str) -> None:
        """Raises Refused if the collection has been removed, or has been given another source."""
        sql = "SELECT 1 FROM collection_sources WHERE (collection_id, address) = (?, ?)"
        if not await self.db.run(sql, (collection_id, address)):
            raise Refused("docs.changed_meanwhile")

    async def notes(self, collection_id: int, address: str) -> dict[str, Any]:
        sql = "SELECT notes FROM collection_sources WHERE (collection_id, address) = (?, ?)"
        rows = await self.db.scan(sql, (collection_id, address))
        return await asyncio.to_thread(json.loads, rows[0][0]) if rows else {}

    async def follow(self, collection_id: int, followed: Followed) -> None:
        """Gives a collection this source, in place of any other."""

        def follow(connection: Connection) -> None:
            values = followed._asdict() | {"id": collection_id}
            connection.execute(
                """REPLACE INTO collection_sources (collection_id, address, link, public_only, every_s)
                   SELECT id, :address, :link, :public_only, :every_s FROM collections WHERE id = :id""",
                values,
            )
            if not followed.is_folder:  # documents from before there were sources can only be a folder's
                sql = """UPDATE documents SET origin = 'added'
                         WHERE collection_id = :id AND origin = 'source' AND entry_id = ''"""
                connection.execute(sql, values)

        await self.db.transaction(follow)

    async def update(self, collection_id: int, address: str, **columns: object) -> None:
        if isinstance(failure := columns.get("failure"), Failure):
            columns["failure"] = json.dumps(asdict(failure))
        changes = ", ".join(f"{column} = :{column}" for column in columns)
        sql = f"UPDATE collection_sources SET {changes} WHERE (collection_id, address) = (:id, :address)"
        await self.db.run(sql, columns | {"id": collection_id, "address": address})
