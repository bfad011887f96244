"""The one way to connect to the database, for the bot and for its child processes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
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
    key: str = field(default="", repr=False)  # 64 hex digits; empty for a plain file

    @property
    def raw_key(self) -> str:
        """Returns the key as SQLCipher takes it."""
        return f"x'{self.key}'" if self.key else ""

    def connect(self, *, read_only: bool = False, timeout_s: float = BUSY_TIMEOUT_S) -> Connection:
        """Opens a connection on which each statement commits by itself, unless it follows a BEGIN."""
        uri = Path(self.path).absolute().as_uri() + ("?mode=ro" if read_only else "")
        connection = sqlite3.connect(uri, uri=True, isolation_level=None, timeout=timeout_s)
        try:
            connection.execute("PRAGMA cipher_log_level = NONE")  # it would print to stderr
            if self.key:
                connection.execute(f'PRAGMA key = "{self.raw_key}"')
            connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
        except StorageError:
            connection.close()
            raise
        return connection


def error_name(error: BaseException) -> str:
    """Returns SQLite's name for an error, such as SQLITE_BUSY."""
    return str(getattr(error, "sqlite_errorname", ""))
