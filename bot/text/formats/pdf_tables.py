"""A PDF's tables. One with rules round its cells is read from those rules, which also show what is merged."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from liteparse.types import AnnotationRect, LayoutBlock, LayoutCell, ParsedPage

from bot.text.formats.pdf_letters import NEAR, Box, Letters, Ruling, rules_of
from tools.text import is_year

MAX_LONE_CELL_CHARACTERS = 40  # longer pieces side by side are columns of prose

_NUMBER = re.compile(r"\W*\d[\d\W]*")

RuledCells = dict[Box, str]  # the text of each cell


class OpenTable(NamedTuple):
    """A table that ends a page, and may go on over the next."""

    header: list[str]
    last_row: list[str]

    def goes_on_with(self, row: list[str]) -> bool:
        """Says whether a row is more of this table, and not a header: words over its numbers would be one."""
        if len(row) != len(self.header) or row == self.header:
            return False
        if _holds_data(self.header):
            return False  # the table has no header
        below = [cell for cell, above in zip(row, self.last_row, strict=True) if re.search(r"\d", above)]
        return not any(below) or any(re.search(r"\d", cell) for cell in below)


def _holds_data(cells: list[str]) -> bool:
    """Says whether a cell is a number other than a year, which no header would be."""
    return any(_NUMBER.fullmatch(cell) and not is_year(cell) for cell in cells)


def rows_of(table: LayoutBlock) -> list[list[LayoutCell]]:
    return [row for row in [table.header, *(table.rows or [])] if row]


def with_grids(
    blocks: list[LayoutBlock], page: ParsedPage, letters: Letters, columns: int
) -> list[LayoutBlock]:
    """Puts one table in the place of the blocks inside each grid.

    So that diagrams do not become tables, liteparse must have seen a table there, or the grid must have the
    `columns` of the table that ended the page before.
    """
    if not columns and not any(block.rows for block in blocks):
        return blocks
    for grid in _grids(page, letters):
        outline = Box.around(grid)
        xs, ys = _distinct(box.left for box in grid), _distinct(box.top for box in grid)
        walls = _distinct(rule.at for rule in rules_of(page)[1] if rule.start < ys[0] + NEAR < rule.end)
        if len(xs) < columns == len(walls) - 1:  # a column is empty on this page
            xs, outline = walls[:-1], outline._replace(left=walls[0], right=walls[-1])
        touched = [
            block for block in blocks if block.bbox and Box.of(block.bbox).overlaps(outline.grown(-NEAR))
        ]
        rows_seen = sum(len(block.rows or []) for block in touched)
        is_table = len(xs) > 1 and (len(xs) == columns or (len(ys) > 1 and 0 < rows_seen < 2 * len(ys)))
        covered = [Box.of(block.bbox) for block in touched]
        in_cells = sum(len("".join(text.split())) for text in grid.values())
        is_whole = in_cells == sum(
            any(box.holds(*spot) for box in [outline, *covered]) for spot in letters.spots.values()
        )
        if touched and is_table and is_whole:
            blocks = _replaced(blocks, touched, _blocks_of(grid, outline, xs, ys))
    return blocks


def _grids(page: ParsedPage, letters: Letters) -> list[RuledCells]:
    """Finds the cells that hold letters. A letter's cell ends at the nearest rule on each side."""
    level, upright = rules_of(page)
    if not upright:
        return []
    for start, end in {(rule.start, rule.end) for rule in upright}:  # a table's sides are often left open
        if crossed := [rule for rule in level if start - NEAR < rule.at < end + NEAR]:
            sides = min(rule.start for rule in crossed), max(rule.end for rule in crossed)
            upright += [Ruling(side, start, end) for side in sides]
    edges = {round(rule.at) for rule in upright}
    level = [rule for rule in level if any(abs(rule.start - x) < NEAR for x in edges)]  # and not underlines
    cells: RuledCells = {}
    box = None
    for word in re.finditer(r"\S\s*", letters.text):
        x, y = letters.spots[word.start()]
        if not (box and box.holds(x, y)):
            walls = _nearest([rule.at for rule in upright if rule.start < y < rule.end], x)
            floors = walls and _nearest([rule.at for rule in level if rule.start < x < rule.end], y)
            box = Box(walls[0], floors[0], walls[1], floors[1]) if walls and floors else None
        if box:
            cells[box] = cells.get(box, "") + word[0]
    grids: list[RuledCells] = []
    bottom = 0.0
    for box in sorted(cells, key=lambda box: box.top):
        is_joined = box.top < bottom + NEAR or any(rule.start < bottom + NEAR < rule.end for rule in upright)
        if not (grids and is_joined):
            grids.append({})
        grids[-1][box], bottom = cells[box], max(bottom, box.bottom)
    return grids


def _nearest(places: list[float], to: float) -> tuple[int, int] | None:
    before, after = [at for at in places if at <= to], [at for at in places if at > to]
    return (round(max(before)), round(min(after))) if before and after else None


def _distinct(edges: Iterable[float]) -> list[float]:
    kept: list[float] = []
    for edge in sorted(edges):
        if not kept or edge - kept[-1] > NEAR:
            kept.append(edge)
    return kept


def _blocks_of(grid: RuledCells, outline: Box, xs: list[float], ys: list[float]) -> Iterator[LayoutBlock]:
    """Yields a grid's title, if it has one, and its table. A merged cell stands wherever it reaches."""
    cells = {box: LayoutCell(" ".join(text.split()), rect_of(box)) for box, text in grid.items()}
    rows = []
    for top, bottom in zip(ys, [*ys[1:], outline.bottom], strict=True):
        crossed = [box for box in cells if box.top <= top + NEAR < box.bottom]
        row = []
        for left, right in zip(xs, [*xs[1:], outline.right], strict=True):
            empty = LayoutCell("", rect_of(Box(left, top, right, bottom)))
            row.append(next((cells[box] for box in crossed if box.left <= left + NEAR < box.right), empty))
        is_title = row[0] is row[-1]
        rows.append([row[0], *[LayoutCell("")] * (len(row) - 1)] if is_title else row)
    if len(rows) > 2 and rows[0][1].bbox is None:
        title = rows.pop(0)[0]
        yield LayoutBlock("paragraph", title.text, bbox=title.bbox)
    yield LayoutBlock("table", rows=rows, bbox=rect_of(outline._replace(top=ys[-len(rows)])))


def mend_rows(blocks: list[LayoutBlock], page: ParsedPage, letters: Letters) -> None:
    """Reads a table line by line if it lost numbers, as liteparse then takes its rows for wrapped lines."""
    for table in blocks:
        if table.rows and table.bbox:
            outline = Box.of(table.bbox).grown(NEAR)
            if any(outline.overlaps(box) for _, box in letters.dropped_numbers):
                lines = lines_of(page, letters, outline)
                if all(len(line) == len(table.rows[0]) for line in lines):
                    table.header, table.rows = None, lines


def with_last_rows(
    blocks: list[LayoutBlock], page: ParsedPage, letters: Letters, table: OpenTable, top: float
) -> list[LayoutBlock]:
    """Makes a table of the lines from `top` that end the table before, and are too few for liteparse."""

    def is_row(line: list[LayoutCell]) -> bool:
        is_short = all(len(cell.text) <= MAX_LONE_CELL_CHARACTERS for cell in line)
        return len(line) > 1 and is_short and table.goes_on_with([cell.text for cell in line])

    rows = list(takewhile(is_row, lines_of(page, letters, Box(0, top, page.width, page.height))))
    bottom = max((Box.of(cell.bbox).bottom for row in rows for cell in row), default=top)
    outline = Box(0, top, page.width, bottom)
    touched = [block for block in blocks if block.bbox and outline.overlaps(Box.of(block.bbox).grown(-1))]
    if not (rows and touched):
        return blocks
    rest = outline._replace(top=outline.bottom, bottom=max(Box.of(block.bbox).bottom for block in touched))
    words = " ".join(cell.text for line in lines_of(page, letters, rest) for cell in line)
    made = [LayoutBlock("table", rows=rows, bbox=rect_of(outline))]
    return _replaced(
        blocks, touched, [*made, LayoutBlock("paragraph", words, bbox=rect_of(rest))] if words else made
    )


def lines_of(page: ParsedPage, letters: Letters, *within: Box) -> list[list[LayoutCell]]:
    """Returns the pieces of text in some parts of the page, line by line."""
    pieces = [(item.text.strip(), Box.of(item)) for item in page.text_items] + letters.dropped_numbers
    lines: list[list[LayoutCell]] = []
    bottom = 0.0
    for text, box in sorted(pieces, key=lambda piece: piece[1].top):
        middle = (box.top + box.bottom) / 2
        if text and any(part.holds(box.left, middle) for part in within):
            if middle > bottom or not lines:
                lines.append([])
                bottom = box.bottom
            lines[-1].append(LayoutCell(text, rect_of(box)))
    return [sorted(line, key=lambda cell: Box.of(cell.bbox).left) for line in lines]


def _replaced(
    blocks: list[LayoutBlock], old: list[LayoutBlock], new: Iterable[LayoutBlock]
) -> list[LayoutBlock]:
    at = blocks.index(old[0])
    return [*blocks[:at], *new, *(block for block in blocks[at:] if block not in old)]


def rect_of(box: Box) -> AnnotationRect:
    return AnnotationRect(box.left, box.top, box.right - box.left, box.bottom - box.top)


def with_joined_header(rows: list[list[str]]) -> list[list[str]]:
    """Joins the first two rows where a name spans several columns, which the second row tells apart."""
    if len(rows) < 3:
        return rows
    first, second, *body = rows
    spans = any(name and name == first[n] and second[n] != second[n + 1] for n, name in enumerate(first[1:]))
    if not spans or _holds_data(first + second):
        return rows
    return [[" ".join(dict.fromkeys(names)).strip() for names in zip(first, second, strict=True)], *body]
