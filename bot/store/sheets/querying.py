"""Runs one SELECT over a spreadsheet's database. It runs in a child process."""

import json
import re
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing
from typing import Any

MAX_ROWS = 200
MAX_CELL_CHARACTERS = 2000
MAX_ROWS_CHARACTERS = 11_000  # the notes need room in the result too
MAX_VALUE_BYTES = 2**20

_ALLOWED = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE, sqlite3.SQLITE_FUNCTION)
_TOKEN = re.compile(
    r"""'[^']*' | `[^`]*` | \[[^]]*] | --[^\n]* | /\*.*?\*/ | "(?P<name>(?:[^"]|"")*)"
        | (?P<sum>(?:sum|avg|total)\s*\((?:\s*(?:distinct|all)\b)?)
        | (?P<part_of_date>strftime\s*\((?=\s*'%\w')) | \w+ | .""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_ADDED = re.compile(r"/\*<\*/.*?/\*>\*/")
_NOT_A_NUMBER = "Text cannot be added up: use a column of numbers"


def query(image: bytes, sql: str) -> dict[str, Any]:
    """Returns the `columns`, the `rows`, whether those were `cut` and the tables `read`, or an `error`."""
    read: list[str] = []

    def authorize(action: int, table: str | None, name: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_READ and table:
            read.append(table.lower().removesuffix("_totals"))
        loads_code = action == sqlite3.SQLITE_FUNCTION and name == "load_extension"
        return sqlite3.SQLITE_OK if action in _ALLOWED and not loads_code else sqlite3.SQLITE_DENY

    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.deserialize(zlib.decompress(image))
        db.executescript("PRAGMA temp_store = memory; PRAGMA query_only = 1")
        db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        db.create_function("only_number", 1, _only_number, deterministic=True)
        db.set_authorizer(authorize)
        try:
            cursor = db.execute("".join(_made_strict(sql)))
            found = cursor.fetchmany(MAX_ROWS + 1)
        except (sqlite3.Error, ValueError) as error:
            return {"error": _NOT_A_NUMBER if "user-defined function" in str(error) else str(error)[:300]}
        if not cursor.description:
            return {"error": "There is no SELECT"}
        columns = [_ADDED.sub("", column[0]) for column in cursor.description]
    rows = list(_fitting(found, MAX_ROWS_CHARACTERS - len(str(columns))))
    return {"columns": columns, "rows": rows, "cut": len(rows) < len(found), "read": [*dict.fromkeys(read)]}


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _made_strict(sql: str) -> Iterator[str]:
    """Rewrites what SQLite would get wrong in silence.

    It takes a misspelt name in double quotes for a text, adds up text as if it were 0, makes 3 of 7/2,
    and never finds a date's year equal to 2026.
    """
    closers: list[str] = []  # for each open bracket
    for token in _TOKEN.finditer(sql):
        text = token[0]
        if token["name"] is not None:
            text = quoted(token["name"].replace('""', '"'))
        elif token["sum"]:
            text += _added("only_number(")
            closers.append(_added(")"))
        elif token["part_of_date"] and "||" not in sql:  # a number then equals both 3 and '03'
            text = f"CAST({text}"
            closers.append(") AS INTEGER")
        elif text == "(":
            closers.append("")
        elif text == ")" and closers:
            text = closers.pop() + text
        elif text == "/":
            text = _added("*1.0") + text
        yield text


def _added(sql: str) -> str:
    """Marks an addition, so that it can be taken out of a column's name."""
    return f"/*<*/{sql}/*>*/"


def _only_number(value: Any) -> Any:
    return float(value) if isinstance(value, str) else value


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
