"""Writes the tables of a sheet or a CSV file, each with its title and its own header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from io import StringIO
from itertools import accumulate, islice, pairwise

from bot.text.amounts import match_amount
from bot.text.formats.grids import NUMBER, Grid, Merged, with_one_header
from bot.text.formats.layout import (
    TOP_ROWS,
    are_years,
    header_row,
    names_numbers,
    notes_row,
    tables_in,
    words,
)
from bot.text.formats.marks import as_prose
from bot.text.limits import MAX_CHARACTERS
from bot.text.passages import MAX_HEADING_CHARACTERS, Page
from bot.text.tables import MERGED, to_table
from tools.text import shorten, with_newlines

_NAMED_SEPARATOR = re.compile(r"sep=(.)\n")


def csv_grid(text: str) -> Grid:
    """Returns a CSV file's cells, with all rows as wide as the widest."""
    csv.field_size_limit(MAX_CHARACTERS)
    text = with_newlines(text)
    if named := _NAMED_SEPARATOR.match(text):
        separator, text = named[1], text[named.end() :]
    else:
        separator = max("\t;,|", key=lambda separator: _rows_alike(text, separator))
    try:
        rows = list(_rows(text, separator, strict=True))
    except csv.Error:  # a stray quote must not swallow the rows after it
        rows = [row for line in text.split("\n") for row in _rows(f"{line}\n", separator)]
    width = max(map(len, rows), default=0)
    return [[*map(str.strip, row), *[""] * (width - len(row))] for row in rows]


def _rows(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)


def _rows_alike(text: str, separator: str) -> int:
    """Counts the top rows that a separator cuts into the same number of cells."""
    widths = Counter(len(row) for row in islice(_rows(text[:100_000], separator), TOP_ROWS) if len(row) > 1)
    return max(widths.values(), default=0)


def to_pages(sheets: Iterable[tuple[str, Grid]]) -> list[Page]:
    """Makes a page of each table, so that none stands under the title of another."""
    texts = ("\n\n".join(_written(name, table)) for name, grid in sheets for table in tables_in(grid))
    return [Page(None, text, goes_on=False, is_sheet=True) for text in texts]


def _written(name: str, grid: Grid) -> Iterator[str]:
    """Writes a table under the sheet's name and its title, with the notes that stand around it."""
    start = header_row(grid)
    end = notes_row(grid, start)
    above, below = ([" ".join(words(row)) for row in rows if any(row)] for rows in (grid[:start], grid[end:]))
    columns = [column for column in zip(*grid[start:end], strict=True) if any(column)]
    titles, rows = with_one_header([list(row) for row in zip(*columns, strict=True)])
    above += titles
    title = " · ".join(above)
    if name:
        yield f"# {shorten(name)}"
    if title:
        yield f"## {shorten(title, MAX_HEADING_CHARACTERS)}"
    if len(title) > MAX_HEADING_CHARACTERS:
        yield from map(as_prose, above)
    if rows:
        header, *body = _with_groups_named(rows)
        if _is_data(header, body):
            header, body = [f"Column {number}" for number in range(1, len(header) + 1)], rows
        body = [row for row in body if row != header or len(row) == 1]
        yield to_table([header, *(list(map(_marked, *pair)) for pair in pairwise([header, *body]))])
    yield from map(as_prose, below)


def _marked(above: str, cell: str) -> str:
    """Marks a number that is merged with the cell above, as a sum must not count it again."""
    return cell + MERGED if cell is above and isinstance(cell, Merged) and match_amount(cell) else cell


def _with_groups_named(rows: Grid) -> Grid:
    """Joins a header of two rows, if the upper names groups of columns, each once."""
    upper, *others = rows
    has_groups = any(left and (left == right or not right) for left, right in pairwise(upper))
    if not (has_groups and others and all(others[0][1:]) and names_numbers(rows, 1, upper)):
        return rows
    groups: Iterator[str] = accumulate(upper, lambda left, right: right or left)
    return [[f"{group} {name}".strip() for group, name in zip(groups, others[0], strict=True)], *others[1:]]


def _is_data(first: list[str], others: Grid) -> bool:
    """Says whether a first row is like the next, and so no header. A header's numbers are a rising scale."""
    kinds = [[bool(NUMBER.fullmatch(cell)) for cell in row] for row in [first, *others[:1]]]
    numbers = list(filter(NUMBER.fullmatch, first))
    digits = [[int(part) for part in re.findall(r"\d{1,18}", number)] for number in numbers]
    is_scale = are_years(numbers) or (len(digits) > 2 and all(a < b for a, b in pairwise(digits)))
    return bool(numbers) and all(first) and kinds[0] == kinds[-1] and bool(others) and not is_scale
