"""Which member is which row of the directory. A row has one member at most, and a member one row."""

from typing import NamedTuple

from bot.access.labelled import Labelled
from bot.access.labels import PLAIN
from bot.features.directory.roster import Roster
from bot.features.directory.terms import FIELDS_SQL, Employee
from bot.store.connection import Connection
from bot.store.database import Database
from bot.store.records import IN_SERVER, Erasure, Records, Table

_LINK = "INSERT OR REPLACE INTO staff_links (server_id, user_id, number)"


class Linked(NamedTuple):
    """A member's own row."""

    roster: Roster
    number: int
    employee: Employee


class LinkChanges(NamedTuple):
    """What an import does to links. One that was made or ended by hand stays so, unless the file changes."""

    moved: list[int | None]  # by a row's old number, its new one; None for someone who has left
    ended: list[tuple[int, int]]  # members, with old numbers, whose ids the file no longer gives there
    begun: list[tuple[int, int]]  # members, with new numbers, whose ids it gives there for the first time


class Links(Records):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self.server_ids: set[int] = set()  # those with a link: no other pays a query for each question

    def tables(self) -> list[Table]:
        return [Table("staff_links", f"{IN_SERVER} AND user_id = :user", IN_SERVER, export=self._export)]

    async def _export(self, person: Erasure) -> list[Labelled[dict[str, object]]]:
        """Returns the person's own row, whole, as `my_profile` does."""
        own = await self.row_of(person.server_id, person.user_id)
        return [Labelled(own.employee._asdict(), PLAIN)] if own else []

    async def load(self) -> None:
        rows = await self._db.run(
            "SELECT server_id FROM staff_imports i WHERE state = 'live' "
            "AND EXISTS (SELECT 1 FROM staff_links l WHERE l.server_id = i.server_id)"
        )
        self.server_ids = {server_id for (server_id,) in rows}

    async def row_of(self, server_id: int, user_id: int) -> Linked | None:
        if server_id not in self.server_ids:
            return None
        rows = await self._db.run(
            f"""SELECT import_id, number, {FIELDS_SQL} FROM staff_people WHERE (import_id, number) = (
                    SELECT id, number FROM staff_links JOIN staff_imports USING (server_id)
                    WHERE server_id = ? AND user_id = ? AND state = 'live')""",
            (server_id, user_id),
        )
        if not rows:
            return None
        import_id, number, *fields = rows[0]
        return Linked(Roster(self._db, import_id), number, Employee(*fields))

    async def member_of(self, import_id: int, number: int) -> int | None:
        rows = await self._db.run(
            "SELECT user_id FROM staff_links JOIN staff_imports USING (server_id) "
            "WHERE id = ? AND state = 'live' AND number = ?",
            (import_id, number),
        )
        return int(rows[0][0]) if rows else None

    async def add(self, import_id: int, number: int, user_id: int) -> bool:
        """Links a member to a row, in place of other links of either. Fails if the import is not live."""
        added = await self._db.run(
            f"{_LINK} SELECT server_id, ?, ? FROM staff_imports WHERE id = ? AND state = 'live' RETURNING 1",
            (user_id, number, import_id),
        )
        await self.load()
        return bool(added)

    async def remove(self, server_id: int, user_id: int) -> bool:
        sql = "DELETE FROM staff_links WHERE server_id = ? AND user_id = ? RETURNING 1"
        removed = await self._db.run(sql, (server_id, user_id))
        await self.load()
        return bool(removed)


def carry_links(connection: Connection, server_id: int, changes: LinkChanges) -> None:
    """Moves the links to a new import. Call it in the transaction that makes that import live."""
    sql = "DELETE FROM staff_links WHERE server_id = ? RETURNING user_id, number"
    staying = set(connection.execute(sql, (server_id,))) - set(map(tuple, changes.ended))
    moved = [(user_id, changes.moved[number]) for user_id, number in staying]
    connection.executemany(
        f"{_LINK} VALUES (?, ?, ?)",
        [(server_id, user_id, number) for user_id, number in [*moved, *changes.begun] if number is not None],
    )
