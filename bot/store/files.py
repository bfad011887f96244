"""The database as a file: its key, its format, whole copies of it, and who has it open."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from bot.errors import MISUSED, OperatorError
from bot.store.connection import (
    LOCK_PATIENCE_S,
    Connection,
    DatabaseFile,
    StorageError,
    error_name,
    is_held,
    take_lock,
)

PAGE_BYTES = 4096


class DatabaseRefused(OperatorError):
    """The file cannot be used; the text says why."""


class WrongKey(DatabaseRefused):
    """DATABASE_KEY is missing, or is not the file's."""

    status = MISUSED


class InUse(DatabaseRefused):
    """Another process has the file."""


def migrations() -> list[str]:
    """Returns the script of each format, from the first on."""
    steps = sorted((files(__package__) / "migrations").iterdir(), key=lambda step: step.name)
    return [step.read_text("utf-8") for step in steps]


def as_stored(file: DatabaseFile) -> DatabaseFile:
    """Returns the file with the key that opens it, or with none if it is still plain. Writes nothing."""
    path = Path(file.path)
    with _explained(path):
        if not path.exists() or not path.stat().st_size:
            return file
        for candidate in (file, replace(file, key="")):
            try:
                candidate.connect(read_only=True).close()
                return candidate
            except StorageError as error:
                if error_name(error) != "SQLITE_NOTADB":
                    raise
        if path.stat().st_size % PAGE_BYTES:
            raise DatabaseRefused(f"{path} is not a database, or not a whole one.")
    cause = "DATABASE_KEY is not its key" if file.key else "it is encrypted and DATABASE_KEY is not set"
    raise WrongKey(f"Cannot open {path}: {cause}, or it is no database. The file was not changed.")


def prepare(file: DatabaseFile) -> DatabaseFile:
    """Creates the file for its owner alone, and applies the migrations that it lacks."""
    file, path, scripts = as_stored(file), Path(file.path), migrations()
    with _explained(path):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
        with closing(file.connect()) as connection:
            version = _known_format(connection, path)
            _use_wal(connection)
            for number, script in enumerate(scripts[version:], version + 1):
                _migrate(connection, path, number, script)
    return file


def _use_wal(connection: Connection) -> None:
    """Turns the log on. If two processes do so at once, SQLite refuses one, whose second try waits."""
    try:
        connection.execute("PRAGMA journal_mode = WAL")
    except StorageError as error:
        if error_name(error) != "SQLITE_BUSY":
            raise
        connection.execute("PRAGMA journal_mode = WAL")


def _migrate(connection: Connection, path: Path, number: int, script: str) -> None:
    try:
        connection.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")
    except StorageError:
        connection.rollback()
        if _known_format(connection, path) < number:  # else another process applied it first
            raise


def encrypt(file: DatabaseFile) -> bool:
    """Converts a plain file to its key, whole or not at all. Returns whether it was plain."""
    if (plain := as_stored(file)) == file:
        return False
    path = Path(file.path).resolve()
    with _explained(path), draft_of(path) as draft, _alone(plain) as connection:
        _known_format(connection, path)
        _copy(connection, replace(file, path=str(draft)))
        _release_on_windows(connection)
        draft.replace(path)
    return True


def back_up(file: DatabaseFile, target: Path) -> None:
    """Writes a copy under the file's key, with no trace of deleted rows. It gets its name once whole."""
    with closing(as_stored(file).connect()) as connection, draft_of(target) as draft:
        _copy(connection, replace(file, path=str(draft)))
        draft.replace(target)


def check_backup(file: DatabaseFile) -> None:
    path = Path(file.path)
    with _explained(path, "backup"), closing(as_stored(file).connect(read_only=True)) as connection:
        ours = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'history_marks'").fetchall()
        if not ours or not _known_format(connection, path):
            raise DatabaseRefused(f"{path} is not a backup of Deskhand.")
        if connection.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
            raise DatabaseRefused(f"{path} is damaged. Try an earlier backup.")


def put_in_place(new: Path, file: DatabaseFile) -> Path | None:
    """Replaces the file. Returns the name under which the old one is kept, even if it is damaged."""
    path = Path(file.path).resolve()
    stamp = time.strftime("%Y%m%d-%H%M%S")
    endings = ["", *(f"-{number}" for number in range(1, 1000))]
    names = (Path(f"{path}.before-restore-{stamp}{ending}") for ending in endings)
    kept = next(name for name in names if not name.exists())
    with _explained(path), ExitStack() as stack:
        try:
            encrypt(file)
            if path.exists():
                _release_on_windows(stack.enter_context(_alone(file)))
        except InUse:
            raise
        except (DatabaseRefused, StorageError):
            pass  # it is kept as it is
        # A log that stayed behind would be played over the new file.
        for suffix in ("-wal", "-shm", "-journal", ""):
            if (part := Path(f"{path}{suffix}")).exists():
                part.rename(f"{kept}{suffix}")
        new.replace(path)
    return kept if kept.exists() else None


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Makes an empty file beside this one, for its owner alone, and removes what is left of it after."""
    draft = Path(f"{path}.partial")

    def remove() -> None:
        for suffix in ("", "-wal", "-shm", "-journal"):
            Path(f"{draft}{suffix}").unlink(missing_ok=True)

    remove()
    draft.touch(0o600)
    try:
        yield draft
    finally:
        remove()


@contextmanager
def sole_bot(path: Path) -> Iterator[None]:
    """Holds a lock against a second bot, which would answer everything twice. It ends with the process."""
    with _explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock = take_lock(_bots_lock(path))
        except StorageError as error:
            if error_name(error) != "SQLITE_BUSY":
                raise
            raise InUse(f"Another Deskhand is already running on {path}. Stop it first.") from None
    with closing(lock):
        yield


def bot_is_running(path: Path) -> bool:
    return is_held(_bots_lock(path))


def _bots_lock(path: Path) -> Path:
    return Path(f"{path.resolve()}.lock")


@contextmanager
def _alone(file: DatabaseFile) -> Iterator[Connection]:
    """Opens the only connection, with the log folded into the file, or raises InUse."""
    try:
        with closing(file.connect(timeout_s=LOCK_PATIENCE_S)) as connection:
            connection.executescript(
                "PRAGMA journal_mode = DELETE; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT"
            )
            yield connection
    except StorageError as error:
        if not error_name(error).startswith("SQLITE_BUSY"):
            raise
        raise InUse(f"Another program has {file.path} open. Close it, and try again.") from None


def _release_on_windows(connection: Connection) -> None:
    """Closes the connection on Windows. There an open file cannot be renamed, which is as good as a lock."""
    if os.name == "nt":
        connection.close()


def _copy(connection: Connection, target: DatabaseFile) -> None:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    connection.execute("ATTACH ? AS copy KEY ?", (target.path, target.raw_key))
    connection.executescript(
        f"""PRAGMA copy.synchronous = FULL; BEGIN; SELECT sqlcipher_export('copy');
            PRAGMA copy.user_version = {version:d}; COMMIT; DETACH copy"""
    )


def _known_format(connection: Connection, path: Path) -> int:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > (known := len(migrations())):
        raise DatabaseRefused(
            f"{path} was written by a newer Deskhand (format {version}; this one knows {known}). "
            "Upgrade Deskhand, or restore a backup."
        )
    return int(version)


@contextmanager
def _explained(path: Path, what: str = "database") -> Iterator[None]:
    try:
        yield
    except (OSError, StorageError) as error:
        setting = " (DATABASE_PATH)" if what == "database" else ""
        raise DatabaseRefused(f"Cannot open the {what} {path}{setting}: {error}") from error
