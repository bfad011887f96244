"""One sync of a collection at a time. Of two, the slower would undo what the quicker has found."""

import asyncio
from contextlib import AbstractContextManager, closing
from pathlib import Path

from bot.features.documents.terms import Destination, digest_of
from bot.locales import Refused
from bot.store.connection import DatabaseFile, StorageError, error_name, take_lock


async def sole_sync(database: DatabaseFile, where: Destination) -> AbstractContextManager[object]:
    """Takes the collection's lock, or raises Refused. It ends with the `with` block, or with the process."""
    # With the key in it, the file's name does not confirm a guess at the collection's.
    name = digest_of(f"{database.key} {where.server_id} {where.name}".encode())[:12]
    lock = Path(f"{Path(database.path).resolve()}-sync-{name}")
    try:
        return closing(await asyncio.to_thread(take_lock, lock))
    except StorageError as error:
        if error_name(error) != "SQLITE_BUSY":
            raise
        raise Refused("sync.running") from None
