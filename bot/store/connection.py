"""The one way to connect to the database, for the bot and for its child processes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # sqlcipher3 has the same interface, and no types
    import sqlite3 as sqlite3
else:  # it brings its own, recent SQLite
    from sqlcipher3 import dbapi2 as sqlite3


Connection = sqlite3.Connection
StorageError = sqlite3.Error
Parameters = Sequence[object] | Mapping[str, object]
Row = tuple[Any, ...]

BUSY_TIMEOUT_S = 10


@dataclass(frozen=True)
class DatabaseFile:
    """All that it takes to connect. A child process is sent `asdict` of it, on its standard input."""

    path: str

    def connect(self) -> Connection:
        """Each statement commits by itself, unless it follows a BEGIN."""
        connection = sqlite3.connect(self.path, isolation_level=None, timeout=BUSY_TIMEOUT_S)
        try:
            connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
        except StorageError:
            connection.close()
            raise
        return connection
