"""Mends the tables that liteparse found on a PDF's page, and carries one on over the next page."""

import re
from itertools import takewhile
from typing import NamedTuple

from bot.text.formats.pdf_letters import NEAR, NOWHERE, Box
from bot.text.formats.pdf_page import Block, PdfPage, Row
from tools.text import is_year

MAX_LONE_CELL_CHARACTERS = 40  # longer pieces side by side are columns of prose

_NUMBER = re.compile(r"\W*\d[\d\W]*")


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


def mend_rows(page: PdfPage) -> None:
    """Reads a table line by line if it lost numbers, as liteparse then takes its rows for wrapped lines."""
    for table in page.blocks:
        outline = table.box.grown(NEAR)
        if table.rows and any(outline.overlaps(box) for _, box in page.letters.dropped_numbers):
            lines = page.lines_in(outline)
            if all(len(line) == len(table.rows[-1]) for line in lines):
                table.rows, table.has_header = lines, False


def read_last_rows(page: PdfPage, table: OpenTable) -> None:
    """Makes a table of a page's first lines if they end the table before, and are too few for liteparse."""

    def is_row(line: Row) -> bool:
        is_short = all(len(cell.text) <= MAX_LONE_CELL_CHARACTERS for cell in line)
        return len(line) > 1 and is_short and table.goes_on_with([cell.text for cell in line])

    first = page.first_block()
    if not first or first.rows or first.box is NOWHERE:
        return
    downwards = Box(0, first.box.top, page.parsed.width, page.parsed.height)
    rows = list(takewhile(is_row, page.lines_in(downwards)))
    outline = downwards._replace(bottom=Box.around(cell.box for row in rows for cell in row).bottom)
    if inside := page.blocks_in(outline.grown(-1)):
        rest = outline._replace(top=outline.bottom, bottom=max(block.box.bottom for block in inside))
        words = " ".join(piece.text for line in page.lines_in(rest) for piece in line)
        made = Block(rows=rows, box=outline)
        page.replace(inside, [made, Block(words, rest)] if words else [made])


def with_joined_header(rows: list[list[str]]) -> list[list[str]]:
    """Joins the first two rows where a name spans several columns, which the second row tells apart."""
    if len(rows) < 3:
        return rows
    first, second, *body = rows
    spans = any(
        first[n] and first[n] == first[n - 1] and second[n] != second[n - 1] for n in range(1, len(first))
    )
    if not spans or _holds_data(first + second):
        return rows
    return [[" ".join(dict.fromkeys(names)).strip() for names in zip(first, second, strict=True)], *body]
