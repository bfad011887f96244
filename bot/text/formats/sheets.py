"""Finds the tables on a sheet or in a CSV file, each with its title and its own header."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from io import StringIO
from itertools import accumulate, groupby, islice, pairwise

from bot.text.amounts import match_amount
from bot.text.formats.grids import NUMBER, Grid, Merged, has_column_names_below, with_one_header
from bot.text.formats.marks import as_prose
from bot.text.limits import MAX_CHARACTERS
from bot.text.passages import MAX_HEADING_CHARACTERS, Page
from bot.text.tables import MERGED, NO_VALUE, to_table
from tools.text import is_year, shorten, with_newlines

TOP_ROWS = 30  # in which a header, or a file's separator, is looked for

_NAMED_SEPARATOR = re.compile(r"sep=(.)\n")


def csv_pages(text: str) -> list[Page]:
    return to_pages("", csv_grid(text))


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


def to_pages(name: str, grid: Grid) -> list[Page]:
    """Makes a page of each table, so that none stands under the title of another."""
    tables = (table for stacked in _stacked(grid) for table in _side_by_side(stacked))
    return [Page(None, "\n\n".join(_written(name, table)), goes_on=False, is_sheet=True) for table in tables]


def _written(name: str, grid: Grid) -> Iterator[str]:
    """Writes a table under the sheet's name and its title, with the notes that stand around it."""
    start = _header_row(grid)
    end = _notes_row(grid, start)
    above, below = (
        [" ".join(_words(row)) for row in rows if any(row)] for rows in (grid[:start], grid[end:])
    )
    columns = [column for column in zip(*grid[start:end], strict=True) if any(column)]
    titles, rows = with_one_header([list(row) for row in zip(*columns, strict=True)])
    above += titles
    title = " · ".join(above)
    yield from [f"# {shorten(name)}"] if name else []
    yield from [f"## {shorten(title, MAX_HEADING_CHARACTERS)}"] if title else []
    yield from map(as_prose, above if len(title) > MAX_HEADING_CHARACTERS else [])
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
    if not (has_groups and others and all(others[0][1:]) and _is_header(rows, 1, upper)):
        return rows
    groups: Iterator[str] = accumulate(upper, lambda left, right: right or left)
    return [[f"{group} {name}".strip() for group, name in zip(groups, others[0], strict=True)], *others[1:]]


def _words(row: list[str]) -> list[str]:
    """Returns what a row's cells say, and that of a merged cell once."""
    return [
        cell for before, cell in pairwise(["", *row]) if cell and (cell is not before or type(cell) is str)
    ]


def _used(row: list[str]) -> list[int]:
    return [column for column, cell in enumerate(row) if cell]


def _stacked(grid: Grid) -> Iterator[Grid]:
    """Cuts a sheet where a new header follows an empty row or a title."""
    start = 0
    last = None  # the last row of several cells
    for number, row in enumerate(grid):
        if len(_words(row)) < 2:
            continue
        if last is not None and last < number - 1 and last > start and _is_header(grid, number, grid[last]):
            gap = next((n for n in range(last + 1, number) if not any(grid[n])), last + 1)
            has_title = any(map(any, grid[gap:number]))
            if last > start + _header_row(grid[start : number + TOP_ROWS]) and (
                has_title or row != grid[start]
            ):
                yield grid[start:gap]
                start = gap
        last = number
    if any(map(any, grid[start:])):
        yield grid[start:]


def _is_header(grid: Grid, number: int, above: list[str]) -> bool:
    """Says whether a row has only names, where the rows around it have numbers or other columns."""
    row = grid[number]
    below = next((other for other in grid[number + 1 : number + 3] if len(_words(other)) > 1), None)
    numbers = list(filter(NUMBER.fullmatch, row))
    if not below or (numbers and not _are_years(numbers)) or any(map(NO_VALUE.fullmatch, row)):
        return False
    return any(NUMBER.fullmatch(other[column]) for other in (above, below) for column in _used(row))


def _are_years(numbers: list[str]) -> bool:
    are_years = len(numbers) > 1 and all(map(is_year, numbers))
    return are_years and all(abs(int(one) - int(other)) == 1 for one, other in pairwise(numbers))


def _is_data(first: list[str], others: Grid) -> bool:
    """Says whether a first row is like the next, and so no header. A header's numbers are a rising scale."""
    kinds = [[bool(NUMBER.fullmatch(cell)) for cell in row] for row in [first, *others[:1]]]
    numbers = list(filter(NUMBER.fullmatch, first))
    digits = [[int(part) for part in re.findall(r"\d{1,18}", number)] for number in numbers]
    is_scale = _are_years(numbers) or (len(digits) > 2 and all(a < b for a, b in pairwise(digits)))
    return bool(numbers) and all(first) and kinds[0] == kinds[-1] and bool(others) and not is_scale


def _side_by_side(grid: Grid) -> list[Grid]:
    """Cuts a table at empty columns, if each part is a table with names at its left and rows of its own."""
    runs = [list(run) for is_used, run in groupby(zip(*grid, strict=True), any) if is_used]
    if len(runs) < 2 or any(len(run) < 2 or any(map(NUMBER.fullmatch, run[0])) for run in runs):
        return [grid]
    parts = [[list(row) for row in zip(*run, strict=True)] for run in runs]
    heights = {max(number for number, row in enumerate(part) if any(row)) for part in parts}
    return parts if len(heights) > 1 else [grid]


def _header_row(grid: Grid) -> int:
    """Finds the header, under any titles and lines such as `Prepared by: Ann`."""
    top = grid[:TOP_ROWS]
    counts = [len(_words(row)) for row in top]
    widest = max(counts, default=0)
    for number, (row, below) in enumerate(pairwise([*top, []])):
        count = counts[number]
        if count == 0:
            continue
        lacks_first_name = count == widest - 1 and _used(row) == _used(below)[1:]
        is_label = _words(row)[0].endswith((":", "：")) or not any(below)
        is_short = count < widest and (count == 1 or count <= widest / 2 or is_label)
        has_names_later = any(
            counts[later] > count and not any(map(NUMBER.fullmatch, top[later][:2]))
            for later in range(number + 1, len(top))
        )
        if lacks_first_name or not (is_short and (count == 1 or has_names_later)):
            return number
        if count > 1 and any(below) and has_column_names_below(row, below):
            return number
    return 0


def _notes_row(grid: Grid, header: int) -> int:
    """Finds where the notes begin: single cells, after an empty row, under the last row of several."""
    last = next((n for n in range(len(grid) - 1, header, -1) if len(_words(grid[n])) > 1), len(grid))
    return next((n for n in range(last, len(grid)) if not any(grid[n])), len(grid))
