"""Finds where each table of a sheet begins and ends, and which of its rows is the header."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from bot.text.formats.grids import NUMBER, Bold, Grid, Merged, has_column_names_below
from bot.text.tables import NO_VALUE
from tools.text import is_year

TOP_ROWS = 30  # the rows of a table that are looked at to judge it

# Usual names of columns. A detail tells more of what stands to its left, and so begins no table.
_DETAIL = re.compile(
    "(?i)e-?mail|phone|telephone|mobile|extension|address|notes?|comments?|remarks?|description"
    "|邮箱|电话|手机|分机|地址|备注|说明|描述"
)
_COLUMN_NAME = re.compile(
    f"{_DETAIL.pattern}|website|status|owner|contact|role|title|type|category|priority|location|purpose"
    "|responsible|approver|answer|definition|name|person|team|department|city|country|region|site|room|item"
    "|supplier|vendor|customer|system|tool|task|topic|question|term|day|date|holiday|language"
    "|状态|负责人|联系人|职位|职务|类型|类别|地点|位置|用途"
    "|姓名|名称|部门|团队|城市|地区|会议室|物品|供应商|客户|系统|任务|问题|日期"
)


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
        if names_numbers(grid, number, grid[last]) or _names_words(grid, number, grid[header]):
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
    has_names = all(map(_COLUMN_NAME.fullmatch, words(grid[first])[1:]))
    return first if first < last and has_names else None


def names_numbers(grid: Grid, number: int, above: list[str]) -> bool:
    """Says whether a row is a header by having only names, where the rows around it have numbers."""
    row = grid[number]
    below = next(filter(_is_full, grid[number + 1 : number + 3]), None)
    numbers = list(filter(NUMBER.fullmatch, row))
    if not below or (numbers and not are_years(numbers)) or any(map(NO_VALUE.fullmatch, row)):
        return False
    return any(NUMBER.fullmatch(other[column]) for other in (above, below) for column in _used(row))


def _names_words(grid: Grid, number: int, header: list[str]) -> bool:
    """Says whether a row is a header though no numbers show it: it repeats one, or has usual names in bold.

    Bold type is not enough, as a table in sections may have it for the first row of each.
    """
    row, below = grid[number], next(filter(_is_full, grid[number + 1 : number + 3]), None)
    are_names = [cell in header or bool(_COLUMN_NAME.fullmatch(cell)) for cell in words(row)]
    has_names = all(are_names[1:]) and sum(are_names) > 1
    return below is not None and (row == header or (has_names and _is_bold(row) and not _is_bold(below)))


def _is_bold(row: list[str]) -> bool:
    return all(isinstance(cell, Bold) for cell in words(row))


def are_years(numbers: list[str]) -> bool:
    """Says whether the numbers are years that follow one another."""
    if len(numbers) < 2 or not all(map(is_year, numbers)):
        return False
    return all(abs(int(one) - int(other)) == 1 for one, other in pairwise(numbers))


def _side_by_side(grid: Grid) -> list[Grid]:
    """Cuts a table at empty columns, if each part has names at its left and the parts end in different rows.

    Parts that are equally long cannot be told from one table with an empty column between its halves.
    """
    runs = [list(run) for is_used, run in groupby(zip(*grid, strict=True), any) if is_used]
    if len(runs) < 2 or any(len(run) < 2 or any(map(NUMBER.fullmatch, run[0])) for run in runs):
        return [grid]
    parts = [[list(row) for row in zip(*run, strict=True)] for run in runs]
    if any(_DETAIL.fullmatch(part[header_row(part)][0]) for part in parts[1:]):
        return [grid]
    last = max((n for part in parts for n, row in enumerate(part) if _is_full(row)), default=0)
    return [grid] if all(any(map(any, part[last:])) for part in parts) else parts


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
