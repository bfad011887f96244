"""Runs one SELECT over a spreadsheet's database. It runs in a child process."""

import json
import re
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from bot.store.sheets.merged import ONCE, MergedSums
from bot.store.sheets.strict import StrictQuery, as_typed

MAX_ROWS = 200
MAX_CELL_CHARACTERS = 2000
MAX_ROWS_CHARACTERS = 11_000  # the notes need room in the result too
MAX_VALUE_BYTES = 2**20

_ALLOWED = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE, sqlite3.SQLITE_FUNCTION)
_NUMBER = re.compile(r"\s*[-+]?[0-9]*\.?[0-9]+\s*")
_NOT_A_NUMBER = (
    "Text cannot be added up or reckoned with: use a column of numbers. Dates and times are text too: "
    "write julianday(a) - julianday(b) for the days between two, date(a, '-7 days') for another day, "
    "and a > '2026-01-31' or a > date('now') to compare"
)


def query(image: bytes, sql: str) -> dict[str, Any]:
    """Returns the `columns`, the `rows`, whether those were `cut` and the tables `read`, or an `error`."""
    read: set[str] = set()

    def authorize(action: int, table: str | None, name: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_READ and table:
            read.add(table.lower().removesuffix("_totals"))
        loads_code = action == sqlite3.SQLITE_FUNCTION and name == "load_extension"
        return sqlite3.SQLITE_OK if action in _ALLOWED and not loads_code else sqlite3.SQLITE_DENY

    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.deserialize(zlib.decompress(image))
        db.executescript("PRAGMA temp_store = memory; PRAGMA query_only = 1")
        db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        db.create_function("only_number", 1, _only_number, deterministic=True)
        merged = _merged_columns(db)
        db.set_authorizer(authorize)
        try:
            for table, column in merged:
                sql = MergedSums(sql, table, column).rewritten()
            cursor = db.execute(StrictQuery(sql).sql)
            found = cursor.fetchmany(MAX_ROWS + 1)
        except (sqlite3.Error, ValueError, RecursionError) as error:
            return {"error": _NOT_A_NUMBER if "user-defined function" in str(error) else str(error)[:500]}
        if not cursor.description:
            return {"error": "There is no SELECT"}
        columns = [as_typed(column[0]) for column in cursor.description]
    rows = list(_fitting(found, MAX_ROWS_CHARACTERS - len(str(columns))))
    return {"columns": columns, "rows": rows, "cut": len(rows) < len(found), "read": list(read)}


def _merged_columns(db: sqlite3.Connection) -> list[tuple[str, str]]:
    """Finds the columns that have merged numbers, each with its table."""
    columns = db.execute("SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c")
    return [(table, name.removesuffix(ONCE)) for table, name in columns if name.endswith(ONCE)]


def _only_number(value: Any) -> Any:
    if isinstance(value, str) and not _NUMBER.fullmatch(value):
        raise ValueError
    return value


def _fitting(found: list[tuple[object, ...]], room: int) -> Iterator[list[object]]:
    for row in found[:MAX_ROWS]:
        shown = list(map(_shown, row))
        room -= len(json.dumps(shown, ensure_ascii=False))
        if room < 0:
            return
        yield shown


def _shown(value: object) -> object:
    if isinstance(value, float):
        rounded = value if value.is_integer() else float(f"{value:.14g}")  # 0.1 + 0.2 is 0.3
        return int(rounded) if rounded.is_integer() and abs(rounded) < 2**53 else rounded
    text = value.hex() if isinstance(value, bytes) else value
    if isinstance(text, str) and len(text) > MAX_CELL_CHARACTERS:
        return f"{text[:MAX_CELL_CHARACTERS]}… [cut]"
    return text
