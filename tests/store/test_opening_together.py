"""Two programs that start at the same moment both find migrations to apply."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from bot.store.connection import DatabaseFile
from bot.store.files import migrations, prepare


def test_each_migration_is_applied_once_and_nobody_is_refused(tmp_path):
    for attempt in range(10):
        file = DatabaseFile(str(tmp_path / f"{attempt}.db"))
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(prepare, [file, file]))
        with closing(file.connect()) as connection:
            assert connection.execute("PRAGMA user_version").fetchall() == [(len(migrations()),)]
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
