"""The one way to connect to the database, for the bot and for its child processes."""

import time
from collections.abc import Mapping, Sequence
from contextlib import closing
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
LOCK_PATIENCE_S = 0.5


class _WaitingConnection(sqlite3.Connection):
    """Waits for a rewrite of the file, however long that takes and whichever process makes it."""

    rewrite_lock: Path

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        while True:
            try:
                return super().execute(sql, parameters)
            except StorageError as error:
                if error_name(error) != "SQLITE_BUSY" or self.in_transaction or not self._met_rewrite():
                    raise

    def _met_rewrite(self) -> bool:
        """Says whether a rewrite is under way, or has ended during the wait. Its end touches the lock."""
        lock = self.rewrite_lock
        return is_held(lock) or (lock.exists() and abs(time.time() - lock.stat().st_mtime) < BUSY_TIMEOUT_S)


@dataclass(frozen=True)
class DatabaseFile:
    """All that it takes to connect. A child process is sent `asdict` of it, on its standard input."""

    path: str
    key: str = field(default="", repr=False)  # 64 hex digits; empty for a plain file

    @property
    def raw_key(self) -> str:
        """Returns the key as SQLCipher takes it."""
        return f"x'{self.key}'" if self.key else ""

    @property
    def rewrite_lock(self) -> Path:
        """Names the lock that a process holds while it rewrites the file."""
        return Path(f"{Path(self.path).resolve()}-rewrite")

    def connect(self, *, read_only: bool = False, timeout_s: float | None = None) -> Connection:
        """Opens a connection on which each statement commits by itself, unless it follows a BEGIN.

        Without `timeout_s`, a write waits BUSY_TIMEOUT_S for another write, and for a rewrite until it ends.
        """
        uri = Path(self.path).absolute().as_uri() + ("?mode=ro" if read_only else "")
        factory = Connection if timeout_s else _WaitingConnection
        connection = factory(uri, uri=True, isolation_level=None, timeout=timeout_s or BUSY_TIMEOUT_S)
        if isinstance(connection, _WaitingConnection):
            connection.rewrite_lock = self.rewrite_lock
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


def take_lock(path: Path) -> Connection:
    """Takes a lock, or raises SQLITE_BUSY. The lock ends with the connection or the process."""
    lock = sqlite3.connect(path, isolation_level=None, timeout=LOCK_PATIENCE_S, check_same_thread=False)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except StorageError:
        lock.close()
        raise
    return lock


def is_held(lock: Path) -> bool:
    """Says whether `take_lock` has taken it. Asking creates nothing, and does not wait."""
    try:
        with closing(sqlite3.connect(f"{lock.as_uri()}?mode=ro", uri=True, timeout=0)) as reader:
            reader.execute("PRAGMA schema_version")
        return False
    except StorageError as error:
        return error_name(error) == "SQLITE_BUSY"
