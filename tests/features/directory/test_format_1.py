from contextlib import closing

from sqlcipher3 import dbapi2 as sqlite3

from bot.features.directory.store import Directory
from bot.store.connection import DatabaseFile
from bot.store.database import Database
from tests.features.directory.helpers import search
from tests.office import ROOT


async def test_a_directory_of_format_1_has_locations_lists_and_links_with_no_new_import(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript((ROOT / "tests/store/format_1.sql").read_text("utf-8"))
        old.executescript("""
            PRAGMA user_version = 1;
            UPDATE staff_people SET location = 'Leeds' WHERE number = 0;
            INSERT INTO staff_terms VALUES (1, 'location:leeds', X'00000000');
        """)
        ((server,),) = old.execute("SELECT server_id FROM staff_imports")
    async with Database.open(DatabaseFile(str(tmp_path / "old.db"))) as db:
        directory = Directory(db)
        assert (await search(directory, server, location="leeds"))["matches"][0]["name"] == "Bo Lindgren"
        empty = await search(directory, server, query="Xavier")
        assert (sorted(empty["departments"]), empty["locations"]) == (["Finance", "研发"], ["Leeds"])
        await directory.links.add(1, 1, user_id=42)
        assert (await directory.links.row_of(server, 42)).employee.name == "张三"
