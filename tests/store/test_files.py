"""The key, whole copies, and restoring, mostly through the real command."""

import json
import resource
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from bot.store.connection import DatabaseFile, sqlite3
from bot.store.files import (
    DatabaseRefused,
    InUse,
    WrongKey,
    back_up,
    check_backup,
    encrypt,
    prepare,
    sole_bot,
)
from tests.office import PHONE, ROOT, find_bo

KEY, OTHER_KEY = "0f" * 32, "a1" * 32
DUMP = Path(__file__).with_name("format_1.sql").read_text("utf-8")


@pytest.fixture
def old(tmp_path):
    """A plain database of format 1, under a key that it does not have yet."""
    file = DatabaseFile(str(tmp_path / "desk hand#1?.db"), KEY)
    with closing(sqlite3.connect(file.path)) as connection:
        connection.executescript(DUMP + "; PRAGMA journal_mode = WAL")
    return file


def contents(path, key=""):
    """As the standard shell would open it."""
    with closing(sqlite3.connect(path)) as connection:
        if key:
            connection.executescript(f"""PRAGMA key = "x'{key}'"; PRAGMA cipher_compatibility = 4""")
        names = [
            name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        ]
        rows = {name: connection.execute(f"SELECT * FROM {name}").fetchall() for name in names}
        return rows, connection.execute("PRAGMA user_version").fetchone()


def killed_while_writing(call):
    """The system kills the process once the file that it writes has 40 kB."""
    script = f"""if True:
        import resource, signal
        from pathlib import Path
        from bot.store.files import *
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit({resource.RLIMIT_CORE}, (0, 0))
        resource.setrlimit({resource.RLIMIT_FSIZE}, (40_000, 40_000))
        {call}"""
    assert (
        subprocess.run([sys.executable, "-B", "-"], input=script.encode(), cwd=ROOT).returncode
        == -signal.SIGXFSZ
    )


def test_format_1_is_encrypted_whole_also_after_a_kill_in_mid_conversion(old):
    before, folder = contents(old.path), Path(old.path).parent
    assert PHONE.encode() in Path(old.path).read_bytes()
    killed_while_writing(f"encrypt(DatabaseFile({old.path!r}, {KEY!r}))")
    assert Path(f"{old.path}.partial").stat().st_size and contents(old.path) == before
    assert encrypt(old) and not encrypt(old)
    assert contents(old.path, KEY) == before
    (only,) = folder.iterdir()
    assert PHONE.encode() not in only.read_bytes() and only.stat().st_mode & 0o777 == 0o600


def test_a_file_that_another_program_has_open_is_not_converted(old):
    with closing(sqlite3.connect(old.path)) as other:
        other.execute("SELECT * FROM servers").fetchall()
        with pytest.raises(InUse):
            encrypt(old)
    assert contents(old.path)[1] == (1,)


@pytest.mark.parametrize("key", ["", OTHER_KEY])
def test_a_wrong_or_missing_key_leaves_the_file_untouched(old, key):
    encrypt(old)
    before = Path(old.path).read_bytes()
    for attempt in (prepare, encrypt, check_backup):
        with pytest.raises(WrongKey):
            attempt(DatabaseFile(old.path, key))
    assert Path(old.path).read_bytes() == before


def test_a_backup_has_the_key_and_gets_its_name_only_once_whole(old, tmp_path):
    target = tmp_path / "monday.db"
    killed_while_writing(f"back_up(DatabaseFile({old.path!r}, {KEY!r}), Path({str(target)!r}))")
    assert not target.exists()
    back_up(old, target)
    assert contents(target, KEY) == contents(old.path)


def test_only_a_whole_backup_of_deskhand_passes_the_check(old, tmp_path):
    check_backup(old)
    whole, file = Path(old.path).read_bytes(), tmp_path / "bad.db"
    with closing(sqlite3.connect(tmp_path / "other.db")) as connection:
        connection.execute("CREATE TABLE recipes (name)")
    newer = whole[:60] + (99).to_bytes(4) + whole[64:]
    damaged = whole[:-4096] + b"\xff" * 4096
    for data in (b"", b"text", whole[:8192], damaged, newer, (tmp_path / "other.db").read_bytes()):
        file.write_bytes(data)
        with pytest.raises(DatabaseRefused):
            check_backup(DatabaseFile(str(file)))


def test_the_sqlite_in_use_is_not_the_systems(old):
    assert sqlite3.sqlite_version_info >= (3, 45)
    assert prepare(old).connect().execute("PRAGMA cipher_version").fetchone()[0].startswith("4.")


async def test_the_bot_encrypts_at_its_start_and_serves_from_the_encrypted_file(hr_office):
    office = hr_office
    await office.ask(office.bob, "PLAINWORD")
    await office.close()
    assert b"PLAINWORD" in office.database_bytes
    office.client = None
    await office.launch(DATABASE_KEY=KEY)
    assert "2" in (await office.admin("directory import", file=("a.csv", b"Name\nCy\nDi\n"))).text
    office.will(find_bo())
    await office.mention(office.ada, "Bo?")
    await office.until(lambda: office.prompt.results, "the search")
    assert PHONE in office.prompt.results[0]
    assert not [word for word in (b"PLAINWORD", PHONE.encode(), b"SQLite") if word in office.database_bytes]
    assert await office.stop() == 0 and KEY not in office.log
    status, _, error = await office.run()
    assert status == 2 and error.count("\n") == 1 and "DATABASE_KEY is not set" in error


async def test_a_restore_takes_effect_each_time_whatever_a_crash_left(office):
    path, backup = office.home / "deskhand.db", office.home / "monday.db"
    await office.ask(office.bob, "MONDAY")
    back_up(DatabaseFile(str(path)), backup)
    await office.close()
    with sole_bot(path):
        status, _, error = await office.run("restore", backup, "--yes")
    assert status == 1 and "already running" in error
    assert "Nothing was changed" in (await office.run("restore", backup))[2]
    crash = f"""import os, sqlite3; db = sqlite3.connect({json.dumps(str(path))}, isolation_level=None)
db.execute("UPDATE messages SET text = 'TUESDAY'"); os._exit(0)"""
    for key in ("", KEY):
        subprocess.run([sys.executable, "-c", crash], check=True)
        assert b"TUESDAY" in Path(f"{path}-wal").read_bytes()
        status, said, error = await office.run("restore", backup, typed="y\n", DATABASE_KEY=key)
        assert status == 0, error
        kept = said.partition("is now ")[2].partition(". Delete")[0]
        assert "MONDAY" in str(contents(path, key)[0]["messages"])
        assert "TUESDAY" in str(contents(kept, key)[0]["messages"])
    path.write_bytes(b"damaged beyond opening")
    assert (await office.run("restore", backup, "--yes"))[0] == 0
    assert "MONDAY" in str(contents(path)[0]["messages"]) and not list(office.home.glob("*partial*"))
