"""Makes a database of the tables that a spreadsheet's passages show. It runs in a child process.

The result is stored, so a change to how cells are read needs a new READER_VERSION.
"""

import json
import sqlite3
import zlib
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import count
from typing import Any, NamedTuple

from bot.store.sheets.cells import MAX_EXAMPLES, Column, Value, examples, read_columns
from bot.store.sheets.merged import EACH_ROW, ONCE
from bot.store.sheets.outline import TableOutline, by_table
from bot.store.sheets.strict import quoted
from bot.store.sheets.totals import find_totals
from bot.text.passages import Passage
from bot.text.tables import MERGED, from_table
from tools.text import shorten

MAX_NAME_CHARACTERS = 100

_TEXT = Column("text", {})
_TYPES = {"number": "REAL", "date": "TEXT", "text": "TEXT COLLATE NOCASE"}


def load(data: bytes) -> dict[str, Any]:
    """Loads passages that come as JSON, one on each line."""
    return loaded([Passage(*json.loads(line)) for line in data.splitlines()])


def loaded(passages: Sequence[Passage]) -> dict[str, Any]:
    """Returns what `Sheets.of` takes."""
    with closing(sqlite3.connect(":memory:")) as db:
        tables = [_add_table(db, table, texts) for table, texts in by_table(passages)]
        db.commit()
        return {"tables": tables, "image": b64encode(zlib.compress(db.serialize(), 1)).decode()}


class _Field(NamedTuple):
    """A column of the database."""

    name: str
    column: Column
    values: Sequence[Value]


def _add_table(db: sqlite3.Connection, table: TableOutline, texts: list[str]) -> TableOutline:
    rows = [row for text in texts for row in from_table(text)[1] if any(row)]
    columns = read_columns([[row[n].removesuffix(MERGED) for row in rows] for n in range(len(table.columns))])
    totals, doubtful = find_totals(rows, columns)
    left_out = set(totals)
    data = [row for position, row in enumerate(rows) if position not in left_out]
    taken: set[str] = set()
    names = [
        _free_name(shorten(name, MAX_NAME_CHARACTERS) or f"column_{number}", taken)
        for number, name in enumerate(table.columns, 1)
    ]
    notes = []
    if totals:
        as_written = [_Field(name, _TEXT, [rows[one][n] for one in totals]) for n, name in enumerate(names)]
        _create(db, f"{table.name}_totals", as_written)
        place = f"are left out, and stand in {table.name}_totals"
        notes.append(f"{len(totals)} row(s) of totals {place}: {_shown(rows, totals)}")
    if doubtful:
        notes.append(f"{len(doubtful)} row(s) count as data, but may be totals: {_shown(rows, doubtful)}")
    if data and data[0][0] and (unnamed := sum(not row[0] for row in data)):
        notes.append(f"`{names[0]}` is empty in {unnamed} row(s), which may belong to the name above them.")
    fields = []
    for index, (name, column) in enumerate(zip(names, columns, strict=True)):
        cells = [row[index] for row in data]
        values = [column.values.get(cell.removesuffix(MERGED)) for cell in cells]
        fields.append(_Field(name, column, values))
        if column.kind == "number" and (again := sum(cell.endswith(MERGED) for cell in cells)):
            fields.append(_Field(_free_name(name + ONCE, taken), column, list(map(column.values.get, cells))))
            fields.append(_Field(_free_name(name + EACH_ROW, taken), column, values))
            notes.append(
                f"`{name}` repeats a merged number in {again} cell(s). A sum takes only its top row."
            )
        if faults := ", and ".join(_faults(column, cells)):
            fields.append(_Field(_free_name(f"{name}_text", taken), _TEXT, cells))
            notes.append(f"`{name}` {faults}. `{fields[-1].name}` has its cells as written.")
    _create(db, table.name, fields)
    kinds = [_kind_in_words(field.column, field.values) for field in fields]
    return table._replace(rows=len(data), columns=[field.name for field in fields], kinds=kinds, notes=notes)


def _free_name(wanted: str, taken: set[str]) -> str:
    """Takes a name for a column, with a number after it if another has that name."""
    names = (f"{wanted}_{number}" if number > 1 else wanted for number in count(1))
    name = next(name for name in names if name.lower() not in taken)
    taken.add(name.lower())
    return name


def _faults(column: Column, cells: list[str]) -> Iterator[str]:
    if odd := column.misfits(cell.removesuffix(MERGED) for cell in cells):
        yield f"has {len(odd)} cell(s) that are no {column.kind} and count as empty ({examples(odd)})"
    if ", " in column.unit:
        yield f"mixes units ({column.unit}), which must not be added together"
    if column.doubt:
        yield column.doubt


def _kind_in_words(column: Column, values: Sequence[Value]) -> str:
    if column.kind != "text":
        return f"{column.kind} in {column.unit}" if column.unit else column.kind
    distinct = [str(value) for value in dict.fromkeys(values) if value]
    return (
        f"text: {examples(distinct)}"
        if len(distinct) <= MAX_EXAMPLES
        else f"text like {examples(distinct, 1)}"
    )


def _shown(rows: list[list[str]], positions: list[int]) -> str:
    return examples((" | ".join(filter(None, rows[position])) for position in positions), 3)


def _create(db: sqlite3.Connection, table: str, fields: list[_Field]) -> None:
    columns = ", ".join(f"{quoted(field.name)} {_TYPES[field.column.kind]}" for field in fields)
    db.execute(f"CREATE TABLE {table} ({columns})")
    rows = zip(*(field.values for field in fields), strict=True)
    db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(fields))})", rows)
