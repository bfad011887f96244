"""Reads a column of cells as numbers, dates or text, and says what it had to choose or leave out."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Literal, NamedTuple

from bot.text.amounts import match_amount
from bot.text.tables import NO_VALUE
from tools.text import shorten

Value = float | str | None
MAX_EXAMPLES = 5

_BLANK = frozenset({"", "-", "--", "–", "—", "$-", "$ -", "£ -", "¥ -", "€ -", "- €"})
_PLAIN = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?P<decimals>\.[0-9]{1,2})?")  # most cells, so it goes first
_CODE = re.compile(r"0[0-9]+|[0-9]{16,}|\+[0-9 ]{9,}")  # it would lose its zeros, its last digits or its plus
_GROUPED = r"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{0}'’ ][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})"
_WITH_POINT = re.compile(_GROUPED.format(",") + r"(?:\.[0-9]+)?")
_WITH_COMMA = re.compile(r"(?:[0-9]*|[1-9][0-9]{0,2}(?:[.'’ ][0-9]{3})+)(?:,[0-9]+)?")
_SAME_UNITS = {
    "EUR": "€",
    "GBP": "£",
    "USD": "$",
    "day": "days",
    "hour": "hours",
    "hr": "hrs",
} | dict.fromkeys(["元", "人民币", "RMB", "CNY"], "¥")
_SCALES = {None: 1, "万": 10**4, "亿": 10**8}

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = r"(?:[ T](?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)? ?(?P<half>[ap]m)?Z?)?"
_DATES = [
    re.compile(day + _TIME, re.IGNORECASE)
    for day in (
        r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4}|(?<=\d\d\.\d\d\.)\d\d)",
        r"(?P<first>\d\d?)[-/](?P<other>\d\d?)[-/](?P<year>\d{4}|(?<=/)\d\d)",
        r"(?P<day>\d\d?)[- ](?P<month>[a-z]{3})[a-z]*\.?[- ](?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3})[a-z]*\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]


class _Readings(NamedTuple):
    """A cell's value with a decimal point or the month first, and with a decimal comma or the day first."""

    american: Value
    european: Value
    unit: str = ""


class Column(NamedTuple):
    kind: Literal["number", "date", "text"]
    values: Mapping[str, Value]  # by the cell's text; one that is blank or does not fit is missing
    unit: str = ""
    doubt: str = ""
    is_european: bool = False

    def misfits(self, cells: Iterable[str]) -> list[str]:
        return [cell for cell in cells if cell not in self.values and cell not in _BLANK]


def read_columns(table: Sequence[Sequence[str]]) -> list[Column]:
    """Reads each column's cells. One that is ambiguous follows the others' decimal commas or dates."""
    columns = [_read_column(cells) for cells in table]
    european = {column.kind for column in columns if column.is_european}
    return [
        _read_column(cells, leans_european=True)
        if column.doubt and european & {"number", column.kind}
        else column
        for cells, column in zip(table, columns, strict=True)
    ]


def _read_column(cells: Sequence[str], leans_european: bool = False) -> Column:
    """Gives a column the kind that at least half of its filled cells have."""
    counts = Counter(cell for cell in cells if cell not in _BLANK)
    for cell in list(filter(NO_VALUE.fullmatch, counts)):  # however many, they do not make numbers text
        del counts[cell]
    if counts and not any(map(_CODE.fullmatch, counts)):
        if numbers := _read_all(counts, _number):
            return _settled("number", numbers, leans_european)
        if dates := _read_all(counts, _date):
            return _settled("date", dates, leans_european)
    return Column("text", {cell: cell for cell in set(cells) if cell})


def examples(cells: Iterable[str], most: int = MAX_EXAMPLES) -> str:
    return ", ".join(f"'{shorten(cell, 60)}'" for cell in islice(dict.fromkeys(cells), most))


def _read_all(counts: Counter[str], read: Callable[[str], _Readings | None]) -> dict[str, _Readings]:
    """Reads each distinct cell, or returns nothing once more than half of the cells have failed."""
    found, may_fail = {}, counts.total() // 2
    for cell, count in counts.items():
        if readings := read(cell):
            found[cell] = readings
        elif (may_fail := may_fail - count) < 0:
            return {}
    return found


def _settled(kind: Literal["number", "date"], found: dict[str, _Readings], leans_european: bool) -> Column:
    """Reads a cell that has two readings, such as 1,200 or 3/4/2026, as the column's other cells are read."""
    only_american = sum(one.european is None for one in found.values())
    only_european = sum(one.american is None for one in found.values())
    is_european = only_european + leans_european > only_american
    values = {
        cell: european if american is None or (is_european and european is not None) else american
        for cell, (american, european, _) in found.items()
    }
    doubt = ""
    if bool(only_american) == bool(only_european):
        for cell, (american, european, _) in found.items():
            if None not in (american, european) and american != european:
                taken, other = (european, american) if is_european else (american, european)
                doubt = f"is ambiguous: cells like '{cell}' were read as {taken}, but could be {other}"
                break
    units = {_SAME_UNITS.get(one.unit, one.unit) for cell, one in found.items() if values[cell]}
    if "%" in units and "" in units:  # 0.2 among percentages may be 20%
        units.add("no unit")
    return Column(kind, values, ", ".join(sorted(units - {""})), doubt, is_european)


def _number(cell: str) -> _Readings | None:
    if plain := _PLAIN.fullmatch(cell):
        return _Readings(float(cell), None if plain["decimals"] else float(cell))
    if not (found := match_amount(cell)):
        return None
    digits, signs = found["digits"], found["before"] + found["after"]
    if signs.count("(") != signs.count(")"):
        return None
    factor = _SCALES[found["scale"]] * (-1 if "-" in signs or "(" in signs else 1)

    def value(pattern: re.Pattern[str], decimal_mark: str) -> float | None:
        if not pattern.fullmatch(digits):
            return None
        whole, _, fraction = digits.partition(decimal_mark)
        return factor * float(f"{re.sub('[^0-9]', '', whole)}.{fraction}0{found['exponent'] or ''}")

    readings = value(_WITH_POINT, "."), value(_WITH_COMMA, ",")
    return (
        None if readings == (None, None) else _Readings(*readings, found["prefix"] or found["suffix"] or "")
    )


def _date(cell: str) -> _Readings | None:
    if not (found := next(filter(None, (pattern.fullmatch(cell) for pattern in _DATES)), None)):
        return None
    parts = found.groupdict()
    if "first" in parts:
        readings = _iso(parts, parts["first"], parts["other"]), _iso(parts, parts["other"], parts["first"])
    else:
        readings = (iso := _iso(parts, parts["month"], parts["day"])), iso
    return _Readings(*readings) if any(readings) else None


def _iso(parts: Mapping[str, str], month: str, day: str) -> str | None:
    year, hour = int(parts["year"]), int(parts["hour"] or 0)
    if year < 100:
        year += 2000 if year < 50 else 1900
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].lower() == "pm" else 0)
    with suppress(ValueError):
        number = int(month) if month.isdecimal() else _MONTHS.index(month.lower()) + 1
        moment = datetime(year, number, int(day), hour, int(parts["minute"] or 0), int(parts["second"] or 0))
        return moment.isoformat(" ").removesuffix(" 00:00:00")
    return None
