"""Reads a PDF's table from the rules round its cells, which also show what is merged."""

import re
from collections.abc import Iterable
from itertools import pairwise

from bot.text.formats.pdf_letters import NEAR, NOWHERE, Box, Ruling
from bot.text.formats.pdf_page import Block, Cell, PdfPage, Row

Grid = dict[Box, str]  # the text of each cell that holds any


def read_grids(page: PdfPage, open_columns: int) -> None:
    """Puts one table in the place of the blocks inside each grid.

    So that diagrams do not become tables, liteparse must have seen a table there, or the grid must have the
    `open_columns` of the table that ended the page before.
    """
    if not page.upright_rules or not (open_columns or any(block.rows for block in page.blocks)):
        return
    for grid in _grids(page):
        outline = Box.around(grid)
        lefts, tops = _distinct(box.left for box in grid), _distinct(box.top for box in grid)
        walls = _distinct(rule.at for rule in page.upright_rules if rule.passes(tops[0] + NEAR))
        if len(lefts) < open_columns == len(walls) - 1:  # a column is empty on this page
            lefts, outline = walls[:-1], outline._replace(left=walls[0], right=walls[-1])
        inside = page.blocks_in(outline.grown(-NEAR))
        rows_seen = sum(len(block.rows) - block.has_header for block in inside)
        was_seen = len(tops) > 1 and 0 < rows_seen < 2 * len(tops)
        is_table = len(lefts) > 1 and (was_seen or len(lefts) == open_columns)
        if inside and is_table and _has_every_letter(page, grid, [outline, *(one.box for one in inside)]):
            page.replace(inside, _title_and_table(_rows(grid, outline, lefts, tops), outline, tops))


def _grids(page: PdfPage) -> list[Grid]:
    """Groups the cells into grids. A new one begins under a gap that no upright rule crosses."""
    upright = _with_open_sides(page)
    cells = _cells(page, upright)
    grids: list[Grid] = []
    bottom = 0.0
    for box in sorted(cells, key=lambda box: box.top):
        is_joined = box.top < bottom + NEAR or any(rule.passes(bottom + NEAR) for rule in upright)
        if not (grids and is_joined):
            grids.append({})
        grids[-1][box] = cells[box]
        bottom = max(bottom, box.bottom)
    return grids


def _with_open_sides(page: PdfPage) -> list[Ruling]:
    """Returns the upright rules, and one at each side of a table, as those are often not drawn."""
    upright = list(page.upright_rules)
    for top, bottom in {(rule.start, rule.end) for rule in upright}:
        if crossed := [rule for rule in page.level_rules if top - NEAR < rule.at < bottom + NEAR]:
            sides = min(rule.start for rule in crossed), max(rule.end for rule in crossed)
            upright += [Ruling(side, top, bottom) for side in sides]
    return upright


def _cells(page: PdfPage, upright: list[Ruling]) -> Grid:
    """Finds the cells that hold letters. A letter's cell ends at the nearest rule on each side."""
    edges = {round(rule.at) for rule in upright}
    # An underline begins at no upright rule.
    level = [rule for rule in page.level_rules if any(abs(rule.start - x) < NEAR for x in edges)]
    cells: Grid = {}
    box = NOWHERE
    for letter in re.finditer(r"\S\s*", page.letters.text):
        x, y = page.letters.spots[letter.start()]
        if not box.holds(x, y):
            walls = _either_side(x, [rule.at for rule in upright if rule.passes(y)])
            floors = walls and _either_side(y, [rule.at for rule in level if rule.passes(x)])
            box = Box(walls[0], floors[0], walls[1], floors[1]) if walls and floors else NOWHERE
        if box is not NOWHERE:
            cells[box] = cells.get(box, "") + letter[0]
    return cells


def _either_side(place: float, rules: list[float]) -> tuple[int, int] | None:
    before, after = [at for at in rules if at <= place], [at for at in rules if at > place]
    return (round(max(before)), round(min(after))) if before and after else None


def _distinct(edges: Iterable[float]) -> list[float]:
    kept: list[float] = []
    for edge in sorted(edges):
        if not kept or edge - kept[-1] > NEAR:
            kept.append(edge)
    return kept


def _has_every_letter(page: PdfPage, grid: Grid, areas: list[Box]) -> bool:
    """Says whether each letter in those areas has found a cell."""
    in_cells = sum(len("".join(text.split())) for text in grid.values())
    return in_cells == sum(any(area.holds(*spot) for area in areas) for spot in page.letters.spots.values())


def _rows(grid: Grid, outline: Box, lefts: list[float], tops: list[float]) -> list[Row]:
    """Lays the cells out in rows and columns. A merged cell stands wherever it reaches."""
    cells = [Cell(" ".join(text.split()), box) for box, text in grid.items()]
    rows: list[Row] = []
    for top, bottom in pairwise([*tops, outline.bottom]):
        crossed = [cell for cell in cells if cell.box.top <= top + NEAR < cell.box.bottom]
        rows.append([])
        for left, right in pairwise([*lefts, outline.right]):
            here = (cell for cell in crossed if cell.box.holds(left + NEAR, top + NEAR))
            rows[-1].append(next(here, Cell("", Box(left, top, right, bottom))))
    return rows


def _title_and_table(rows: list[Row], outline: Box, tops: list[float]) -> list[Block]:
    """Makes a grid's blocks. A cell across a whole row is said once, and at the top it is a title."""
    said_once = [[row[0], *(Cell("") for _ in row[1:])] if row[0] is row[-1] else row for row in rows]
    first = rows[0][0]
    if len(rows) > 2 and first is rows[0][-1]:
        return [Block(first.text, first.box), Block(rows=said_once[1:], box=outline._replace(top=tops[1]))]
    return [Block(rows=said_once, box=outline)]
