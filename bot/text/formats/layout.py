"""Finds where each table of a sheet begins and ends, and which of its rows is the header."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise, takewhile

from bot.text.formats.grids import NUMBER, Bold, Grid, Merged, has_column_names_below
from bot.text.tables import NO_VALUE
from tools.text import is_year

TOP_ROWS = 30  # the rows of a table that are looked at to judge it

# Usual names of columns. A detail tells more of what stands to its left, and a subject can begin a table.
_DETAILS = (
    "e-?mail|phone|telephone|mobile|extension|address|website|status|notes?|comments?|remarks?|description"
    "|owner|contact|role|title|type|category|priority|location|purpose|responsible|approver|answer|definition"
    "|邮箱|电话|手机|分机|地址|状态|备注|说明|描述|负责人|联系人|职位|职务|类型|类别|地点|位置|用途"
)
_SUBJECTS = (
    "name|person|team|department|city|country|region|site|room|item|supplier|vendor|customer"
    "|system|tool|task|topic|question|term|day|date|holiday|language"
    "|姓名|名称|部门|团队|城市|地区|会议室|物品|供应商|客户|系统|任务|问题|日期"
)
_DETAIL = re.compile(rf"(?i){_DETAILS}|manager|supplier|vendor|经理|供应商")
_COLUMN_NAME = re.compile(rf"(?i){_DETAILS}|{_SUBJECTS}")


def tables_in(grid: Grid) -> list[Grid]:
    return [table for stacked in _stacked(grid) for table in _side_by_side(stacked)]


def words(row: list[str]) -> list[str]:
    """Returns what a row's cells say, and that of a merged cell once."""
    pairs = pairwise(["", *row])
    return [cell for before, cell in pairs if cell and not (cell is before and isinstance(cell, Merged))]


def _is_full(row: list[str]) -> bool:
    """Says whether a row has several cells, unlike a title or a note."""
    return len(words(row)) > 1


def _used(*rows: list[str]) -> set[int]:
    return {column for row in rows for column, cell in enumerate(row) if cell}


def _stacked(grid: Grid) -> Iterator[Grid]:
    """Cuts a sheet where a new header follows an empty row or a title."""
    start, header = 0, None
    for last, number in pairwise(n for n, row in enumerate(grid) if _is_full(row)):
        if last == number - 1:
            continue
        if header is None:
            header = _header_before(grid, start, last)
        if header is None:
            continue
        gap = next((n for n in range(last + 1, number) if not any(grid[n])), last + 1)
        if grid[number] == grid[header] and not any(map(any, grid[gap:number])):
            continue  # the header is only repeated
        if names_numbers(grid, number, grid[last]) or _names_words(grid, header, last, number):
            yield grid[start:gap]
            start, header = gap, None
    if any(map(any, grid[start:])):
        yield grid[start:]


def _header_before(grid: Grid, start: int, last: int) -> int | None:
    """Finds the header of the rows from `start` to `last`, unless they only lead in to a table below."""
    top = grid[start : start + TOP_ROWS]
    header = start + header_row(top)
    if header < last:
        return header
    # Over a wider table, a narrow one is told from lines such as `Prepared by, Ann` by its columns' names.
    first = next(n for n in range(start, last + 1) if _is_full(grid[n]))
    is_bold = _is_bold(grid[first]) and not _is_bold(grid[last])
    has_names = is_bold or any(map(_COLUMN_NAME.fullmatch, words(grid[first])[1:]))
    return first if first < last and has_names else None


def names_numbers(grid: Grid, number: int, above: list[str]) -> bool:
    """Says whether a row is a header by having only names, where the rows around it have numbers."""
    row = grid[number]
    below = next(filter(_is_full, grid[number + 1 : number + 3]), None)
    numbers = list(filter(NUMBER.fullmatch, row))
    if not below or (numbers and not are_years(numbers)) or any(map(NO_VALUE.fullmatch, row)):
        return False
    return any(NUMBER.fullmatch(other[column]) for other in (above, below) for column in _used(row))


def _names_words(grid: Grid, header: int, last: int, number: int) -> bool:
    """Says whether a row is a header, though no numbers show it. The table above ends with the row `last`.

    One strong sign is enough. A weak one, which a table in sections may also have, needs a second.
    """
    row, below = grid[number], list(takewhile(_is_full, grid[number + 1 : number + TOP_ROWS]))
    above = grid[header + 1 : min(last + 1, header + TOP_ROWS)]
    is_like_data = any(cell and cell == other[n] for other in above + below for n, cell in enumerate(row))
    if not below or is_like_data or any(map(NUMBER.fullmatch, row)):
        return False
    strong = [
        _is_bold(row) and not _is_bold(below[0]),
        (_used(row) & _used(below[0])) - _used(grid[header], *above),  # it has new columns
    ]
    weak = [
        number - last > 2 and all(map(_is_full, above)),  # a title or a wide gap, and the first such
        set.intersection(*(_used(other) for other in above)) - _used(row, *below),  # a full column ends
        *(cell in grid[header] or _COLUMN_NAME.fullmatch(cell) for cell in words(row)),
    ]
    return any(strong) or sum(map(bool, weak)) > 1


def _is_bold(row: list[str]) -> bool:
    return all(isinstance(cell, Bold) for cell in words(row))


def are_years(numbers: list[str]) -> bool:
    """Says whether the numbers are years that follow one another."""
    if len(numbers) < 2 or not all(map(is_year, numbers)):
        return False
    return all(abs(int(one) - int(other)) == 1 for one, other in pairwise(numbers))


def _side_by_side(grid: Grid) -> list[Grid]:
    """Cuts a grid at each empty column that has a table of its own on either side."""
    runs = [list(run) for is_used, run in groupby(zip(*grid, strict=True), any) if is_used]
    if len(runs) < 2:
        return [grid]
    first, *others = [[list(row) for row in zip(*run, strict=True)] for run in runs]
    tables = [first]
    for part in others:
        if _are_two_tables(tables[-1], part):
            tables.append(part)
        else:
            tables[-1] = [[*left, "", *right] for left, right in zip(tables[-1], part, strict=True)]
    return tables


def _are_two_tables(left: Grid, right: Grid) -> bool:
    """Says whether the right part has rows of its own, and does not only go on with those of the left."""
    tops = header_row(left), header_row(right)
    left_rows, right_rows = (
        {n: row for n, row in enumerate(part[top:], top) if _is_full(row)}
        for part, top in zip((left, right), tops, strict=True)
    )
    if len(left_rows) < 2 or len(right_rows) < 2:
        return False
    (left_header, *left_body), (right_header, *right_body) = left_rows.values(), right_rows.values()
    names = [row[0] for row in right_body]
    begin_apart = tops[0] != tops[1] and not (_is_full(left[tops[1]]) and _is_full(right[tops[0]]))
    if begin_apart or left_header[0] == right_header[0] != "":
        return True
    if any(map(NUMBER.fullmatch, names)):
        return False
    if not any(left[max(right_rows)]):  # the right one is longer
        return True
    if _DETAIL.fullmatch(right_header[0]):
        return False
    if not any(right[max(left_rows)]):  # the left one is longer
        return True
    have_titles = all(any(map(any, part[: tops[0]])) for part in (left, right))
    have_amounts = all(NUMBER.fullmatch(body[0][-1]) for body in (left_body, right_body))
    are_alike = len(left_header) == len(right_header) and left_header[-1] == right_header[-1]
    have_own_names = len(set(names)) == len(names) == len(left_body)
    return have_own_names and (have_titles or have_amounts or are_alike)


def header_row(grid: Grid) -> int:
    """Finds the header, under any titles and lines such as `Prepared by: Ann`."""
    top = grid[:TOP_ROWS]
    counts = [len(words(row)) for row in top]
    widest = max(counts, default=0)
    for number, (row, below) in enumerate(pairwise([*top, []])):
        count = counts[number]
        if count == 0:
            continue
        lacks_first_name = count == widest - 1 and sorted(_used(row)) == sorted(_used(below))[1:]
        is_label = words(row)[0].endswith((":", "：")) or not any(below)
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


def notes_row(grid: Grid, header: int) -> int:
    """Finds where the notes begin: single cells, after an empty row, under the last row of several."""
    last = next((n for n in range(len(grid) - 1, header, -1) if _is_full(grid[n])), len(grid))
    return next((n for n in range(last, len(grid)) if not any(grid[n])), len(grid))
