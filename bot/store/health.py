"""Whether the database file is sound, and can be written."""

from contextlib import suppress

from bot.store.connection import Connection, StorageError
from bot.store.database import DISK, Database

MIN_FREE_BYTES = 10_000_000
TRIAL_BYTES = 500_000  # on a full disk, small writes still succeed now and then


async def is_intact(db: Database) -> bool:
    return await db.scan("PRAGMA integrity_check(1)") == [("ok",)]


async def try_disk(db: Database) -> None:
    """Reports that the disk works, if it has room and takes a write."""

    def write(connection: Connection) -> None:
        connection.execute("INSERT INTO install_notes VALUES ('trial', zeroblob(?))", (TRIAL_BYTES,))
        connection.execute("DELETE FROM install_notes WHERE name = 'trial'")

    if db.scrubber.free_bytes() >= MIN_FREE_BYTES:
        with suppress(StorageError):
            await db.transaction(write)
            db.health.working(DISK)
