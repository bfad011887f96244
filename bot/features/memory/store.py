"""What people asked to have remembered, and their own time zones."""

from typing import NamedTuple

from bot.access.labelled import Labelled
from bot.access.labels import Label
from bot.access.rules import Place
from bot.store.database import Database
from bot.store.encoding import dump_label, load_label
from bot.store.history import Origin
from bot.store.records import (
    BY_USER,
    EVERY_COLUMN,
    IN_CHANNELS,
    IN_SERVER,
    LISTED,
    Erasure,
    Records,
    Table,
    only_if,
)
from bot.store.servers import LOCAL_WORKSPACE

MAX_FACTS = 50


class Fact(NamedTuple):
    id: int
    text: Labelled[str]
    origin: Origin


class Memory(Records):
    """Stores facts and zones. It notes who may have any, so that nobody else's questions pay for a query."""

    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self._with_facts: set[tuple[int, int]] = set()
        self._with_zone: set[tuple[int, int]] = set()

    def tables(self) -> list[Table]:
        with_its_question = f"DELETE FROM personal_facts WHERE question_id {LISTED}"
        facts = Table(
            "personal_facts",
            BY_USER,
            IN_SERVER,
            channels=self._outlive_channels,
            messages=[with_its_question],
            answers=[f"{with_its_question} AND slash"],  # only the reply showed the question
            own=EVERY_COLUMN,
            made_at="question_id",
            stays_deleted=True,
            with_origin="question_id",
        )
        return [facts, Table("personal_zones", BY_USER, IN_SERVER)]

    async def _outlive_channels(self, erasure: Erasure) -> int:
        """Keeps the facts of deleted channels, and stops looking for their questions."""
        await self._db.run(
            f"UPDATE personal_facts SET conversation_id = 0 WHERE {IN_CHANNELS}", erasure.values
        )
        return 0

    async def load(self) -> None:
        self._with_facts = set(await self._db.run("SELECT DISTINCT server_id, user_id FROM personal_facts"))
        self._with_zone = set(await self._db.run("SELECT server_id, user_id FROM personal_zones"))

    async def adopt(self, server_id: int) -> None:
        sql = "UPDATE personal_facts SET server_id = ? WHERE server_id = ? RETURNING 1"
        if await self._db.run(sql, (server_id, LOCAL_WORKSPACE)):
            await self.load()

    def may_have_facts(self, server_id: int, user_id: int) -> bool:
        return (server_id, user_id) in self._with_facts

    async def facts(self, server_id: int, user_id: int) -> list[Fact]:
        if not self.may_have_facts(server_id, user_id):
            return []
        rows = await self._db.run(
            "SELECT id, text, label, question_id, slash, conversation_id, channel_id FROM personal_facts "
            "WHERE server_id = ? AND user_id = ? ORDER BY id",
            (server_id, user_id),
        )
        return [
            Fact(
                key,
                Labelled(text, load_label(label), kept_by=user_id),
                Origin(Place(server_id, *place), question_id, slash),
            )
            for key, text, label, question_id, slash, *place in rows
        ]

    async def add(self, user_id: int, text: str, label: Label, origin: Origin) -> int:
        """Stores a fact and returns its id, or 0 if they have too many. One fact is not kept twice."""
        row = {**origin.columns(), "user_id": user_id, "text": text, "label": dump_label(label)}
        theirs = "FROM personal_facts WHERE server_id = :server_id AND user_id = :user_id"
        same = f"SELECT id {theirs} AND text = :text AND label = :label"
        is_new_and_fits = f"NOT EXISTS ({same}) AND (SELECT count(*) {theirs}) < {MAX_FACTS}"
        await self._db.run(f"INSERT INTO personal_facts {only_if(row, is_new_and_fits)}", row)
        self._with_facts.add((origin.place.server_id, user_id))
        rows = await self._db.run(same, row)
        return rows[0][0] if rows else 0

    async def remove(self, server_id: int, user_id: int, fact_id: int) -> None:
        sql = f"DELETE FROM personal_facts WHERE {BY_USER} AND id = :id"
        await self._db.run(sql, {"server": server_id, "user": user_id, "id": fact_id})

    async def zone(self, server_id: int, user_id: int) -> str:
        """Returns their time zone, which is empty if they have set none."""
        if (server_id, user_id) not in self._with_zone:
            return ""
        sql = f"SELECT timezone FROM personal_zones WHERE {BY_USER}"
        rows = await self._db.run(sql, {"server": server_id, "user": user_id})
        return rows[0][0] if rows else ""

    async def set_zone(self, server_id: int, user_id: int, zone: str) -> None:
        """Stores their time zone. An empty one ends their setting."""
        if zone:
            sql = "REPLACE INTO personal_zones (server_id, user_id, timezone) VALUES (?, ?, ?)"
            await self._db.run(sql, (server_id, user_id, zone))
            self._with_zone.add((server_id, user_id))
        else:
            sql = f"DELETE FROM personal_zones WHERE {BY_USER}"
            await self._db.run(sql, {"server": server_id, "user": user_id})
