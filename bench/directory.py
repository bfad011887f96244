"""Import time, peak memory and search times of the staff directory: `python -m bench.directory`."""

import asyncio
import csv
import io
import random
import statistics
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil

from bot.access.rules import OPERATOR, Place, Rules
from bot.access.viewer import Viewer
from bot.features.directory.importing.staging import stage_import
from bot.features.directory.store import Directory
from bot.features.directory.tools import directory_tools
from bot.store.connection import DatabaseFile
from bot.store.database import Database

SIZES = (10_000, 100_000)
SERVER = 1
SEARCHES = {
    "name": {"query": "Marisol Quennell"},
    "staff number": {"query": "E000002"},
    "email": {"query": "user2@example.com"},
    "typo": {"query": "Marisol Qeunnell"},
    "typo in one word": {"query": "Quenell"},
    "pinyin": {"query": "zeng mo lin"},
    "pinyin with a typo": {"query": "zengmolim"},
    "wrong character": {"query": "曾默林"},
    "common title": {"query": "engineer"},
    "large department": {"department": "Engineering"},
    "title in a department": {"query": "enginer", "department": "研发"},
    "location": {"location": "Leeds"},
    "manager": {"manager": "Marisol Quennell"},
    "nobody": {"query": "Xavier Quibblesworth"},
}

_SYLLABLES = [start + end for start in "bdfghjklmnprstvw" for end in ("a", "el", "i", "on", "ur")]
_SURNAMES = "王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗曾单解吕"
_GIVEN = (
    "伟芳娜敏静丽强磊军洋勇艳杰娟涛明超秀霞平刚桂英华玉兰文辉力建国志红雨桐子轩浩然欣怡思远佳琪晨曦宇航嘉俊"
)
_DEPARTMENTS = ("Engineering", "Sales", "Support", "Finance", "研发部", "销售部")
_TITLES = ("Software Engineer", "Sales Engineer", "Account Manager", "Analyst", "后端工程师", "客户经理")


def staff_csv(people: int) -> bytes:
    """Invented people, the same on every run. Three in ten have Chinese names."""
    pick = random.Random(0)

    def word(syllables: int) -> str:
        return "".join(pick.choices(_SYLLABLES, k=syllables)).title()

    names = ["Marisol Quennell", "曾墨林"]
    while len(names) < people:
        chinese = pick.choice(_SURNAMES) + "".join(pick.choices(_GIVEN, k=2))
        names.append(chinese if pick.random() < 0.3 else f"{word(2)} {word(3)}")
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(
        ["Employee ID", "Name", "Department", "Title", "Email", "Phone", "Office", "Manager", "Pay"]
    )
    for n, name in enumerate(names[:people]):
        job = [pick.choice(_DEPARTMENTS), pick.choice(_TITLES)]
        contact = [f"user{n}@example.com", f"+1 555 {n:07}", pick.choice(("Denver", "Leeds", "上海"))]
        writer.writerow([f"E{n:06}", name, *job, *contact, names[n // 8], pick.randrange(10**5)])
    return text.getvalue().encode()


async def _watch(db: Database, peaks: dict[str, float]) -> None:
    """Stands for the running bot: writes every 20 ms, and notes the longest wait and the largest worker."""
    while True:
        started = time.perf_counter()
        await asyncio.sleep(0.02)
        await db.run("INSERT OR REPLACE INTO install_notes VALUES ('bench', ?)", (started,))
        peaks["wait"] = max(peaks["wait"], time.perf_counter() - started - 0.02)
        for worker in psutil.Process().children():
            with suppress(psutil.Error):
                peaks["memory"] = max(peaks["memory"], worker.memory_info().rss)


async def measure(people: int, folder: Path) -> None:
    data = staff_csv(people)
    async with Database.open(DatabaseFile(str(folder / f"{people}.db"))) as db:
        directory = Directory(db)
        print(f"{people:,} people ({len(data) / 1e6:.1f} MB)")
        for step in ("import", "replace"):
            peaks = {"wait": 0.0, "memory": 0.0}
            watcher = asyncio.create_task(_watch(db, peaks))
            started = time.perf_counter()
            await (await stage_import(directory, SERVER, "staff.csv", data)).commit()
            watcher.cancel()
            print(
                f"  {step:<24}{time.perf_counter() - started:6.1f} s,"
                f" worker's peak {peaks['memory'] / 1e6:.0f} MB,"
                f" longest wait of another write {peaks['wait'] * 1000:.0f} ms"
            )
        search, viewer = directory_tools(directory)[0], Viewer(OPERATOR, Place(SERVER), Rules(), dict)
        caller = SimpleNamespace(server=SimpleNamespace(id=SERVER), viewer=viewer)
        for name, arguments in SEARCHES.items():
            times = []
            for _ in range(9):
                started = time.perf_counter()
                await search.run(search.validate(arguments), caller)
                times.append((time.perf_counter() - started) * 1000)
            print(f"  {name:<24}{statistics.median(times):6.1f} ms median, {max(times):.1f} ms at worst")


async def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for people in SIZES:
            await measure(people, Path(folder))


if __name__ == "__main__":
    asyncio.run(main())
