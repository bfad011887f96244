import asyncio
import subprocess
import sys

import pytest

from bot.features.directory import store
from bot.features.directory.importing.refusal import MAX_BYTES, ImportRefused, check_size
from bot.features.directory.importing.staging import stage_import
from bot.features.directory.store import Directory
from bot.store.database import Database
from bot.store.servers import LOCAL_WORKSPACE
from tests.features.directory.helpers import SERVER, load, on_disk, search, workbook

OLD = b"ID,Name\n1,Ann Oldfield\n2,Bo Stays\n"
NEW = b"ID,Name,*Pay* @everyone\n2,Bo Stays,1\n3,Cy Newman,2\n4,Di Newman,3\n5,,4\n"


async def names(directory, server=SERVER):
    return [person.name for person in await directory.everyone(server)]


async def test_a_replacement_shows_its_report_and_changes_nothing_until_it_is_committed(directory):
    await load(directory, OLD)
    staged = await stage_import(directory, SERVER, "new_staff.csv", NEW)
    assert (staged.report.replaced, staged.report.people) == (2, 3)
    assert staged.report.render("en").splitlines() == [
        r"new\_staff.csv: found 3 people in 4 rows.",
        "Compared with the current directory (people: 2): 2 added, 1 removed, 0 changed.",
        "- Added: Cy Newman, Di Newman",
        "- Removed: Ann Oldfield",
        "Columns kept:",
        "- id ← ID",
        "- name ← Name",
        r"Columns dropped: \*Pay\* \@everyone",
        "Skipped, no name: 1 (row 5)",
    ]
    assert "丢弃的列：*Pay* @everyone" in staged.report.render("zh-CN", markdown=False)
    assert await names(directory) == ["Ann Oldfield", "Bo Stays"]

    await staged.commit()
    await staged.discard()  # too late, and harmless
    assert await names(directory) == ["Bo Stays", "Cy Newman", "Di Newman"]
    assert (await directory.status(SERVER))[:2] == (3, "new_staff.csv")
    assert b"oldfield" not in on_disk(directory).lower()


async def test_a_refused_or_discarded_import_leaves_the_directory_and_no_trace(directory):
    await load(directory, OLD)
    with pytest.raises(ImportRefused, match="no_name"):
        await stage_import(directory, SERVER, "pay.csv", b"ID,Pay\n1,2")
    await (await stage_import(directory, SERVER, "new.csv", NEW)).discard()
    assert await names(directory) == ["Ann Oldfield", "Bo Stays"]
    assert b"newman" not in on_disk(directory).lower()


async def test_of_two_staged_imports_only_the_first_to_commit_counts(directory):
    first, second = await asyncio.gather(
        *(stage_import(directory, SERVER, "a.csv", each) for each in (OLD, NEW))
    )
    assert not second.report.replaced
    await first.commit()
    with pytest.raises(ImportRefused, match="lapsed"):
        await second.commit()
    assert await names(directory) == ["Ann Oldfield", "Bo Stays"]


async def test_an_import_left_by_a_killed_process_is_erased_later(directory, monkeypatch):
    await stage_import(directory, SERVER, "new.csv", NEW)
    await directory.tidy()
    assert b"Newman" in on_disk(directory)
    monkeypatch.setattr("bot.store.staged.ABANDONED_AFTER_S", -1)
    await directory.tidy()
    assert b"newman" not in on_disk(directory).lower()


async def test_clearing_erases_everybody_from_the_files(directory, monkeypatch):
    monkeypatch.setattr(store, "BATCH_ROWS", 1)
    await load(directory, OLD)
    assert await directory.clear(SERVER) == 2
    assert await directory.status(SERVER) is None
    assert b"oldfield" not in on_disk(directory).lower()
    assert await directory.clear(SERVER) == 0


async def test_the_terminals_directory_moves_to_a_server_that_has_none(directory):
    await directory.adopt(SERVER)
    await load(directory, OLD, LOCAL_WORKSPACE)
    await directory.adopt(SERVER)
    assert (await names(directory, LOCAL_WORKSPACE), await names(directory)) == (
        [],
        ["Ann Oldfield", "Bo Stays"],
    )
    await load(directory, NEW, LOCAL_WORKSPACE)
    await directory.adopt(SERVER)
    assert await names(directory) == ["Ann Oldfield", "Bo Stays"]


async def test_a_running_bot_sees_an_import_from_the_terminal_at_once(directory):
    await load(directory, OLD)
    assert (await search(directory, query="Newman"))["total"] == 0
    async with Database.open(directory.file) as terminal:
        await load(Directory(terminal), NEW)
    assert (await search(directory, query="Newman"))["total"] == 2


async def test_the_worker_gets_no_secret_and_ends_with_a_cancelled_import(directory, db, monkeypatch):
    monkeypatch.setenv("DISCORD_TOKEN", "secret")
    start, started = asyncio.create_subprocess_exec, asyncio.Queue()

    async def watched(*arguments, env, **options):
        worker = await start(*arguments, env=env, **options)
        started.put_nowait((worker, env))
        return worker

    monkeypatch.setattr(asyncio, "create_subprocess_exec", watched)
    importing = asyncio.create_task(stage_import(directory, SERVER, "new.csv", NEW))
    worker, environment = await started.get()
    importing.cancel()
    with pytest.raises(asyncio.CancelledError):
        await importing
    assert "secret" not in environment.values()
    assert worker.returncode is not None
    assert await db.run("SELECT * FROM staff_imports") == []


@pytest.mark.skipif(sys.platform != "linux", reason="the worker's memory is capped on Linux alone")
@pytest.mark.parametrize("column", [90, 16_000])
async def test_a_stray_cell_in_the_far_corner_of_a_sheet_is_refused(directory, column):
    data = workbook({"Staff": [["Name"], ["Ann"]]}, lambda book: book.active.cell(1_000_000, column, "x"))
    with pytest.raises(ImportRefused, match="too_much_memory"):
        await stage_import(directory, SERVER, "staff.xlsx", data)


def test_a_file_over_the_size_limit_is_refused():
    check_size(MAX_BYTES)
    with pytest.raises(ImportRefused) as refused:
        check_size(MAX_BYTES + 1)
    assert "larger than 50 MB" in refused.value.message("en")


def test_the_bot_loads_none_of_the_heavy_libraries():
    code = "import sys, bot.features.directory.commands; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"pypinyin", "python_calamine", "chardetng_py", "rapidfuzz"}.isdisjoint(loaded.split())


async def test_a_file_keeps_the_name_that_discord_took_the_chinese_out_of(office, monkeypatch):
    upload = office.rest.upload
    monkeypatch.setattr(office.rest, "upload", lambda *file: upload(*file) | {"title": "花名册"})
    assert "花名册.csv" in (await office.admin("directory import", file=("3f2a.csv", NEW))).text
    assert "花名册.csv" in (await office.admin("directory status")).text
