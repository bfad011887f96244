"""Finds the titles, headers and tables in a grid of cells."""

import re

Grid = list[list[str]]

MAX_HEADER_ROWS = 3

NUMBER = re.compile(r"\W*(?:[A-Z]{3} )?\d[\d\W]*(?:[A-Z]{3}|元)?")


class Merged(str):
    """The text of a merged cell. All the places that the cell covers hold the same object."""


class Bold(str):
    """The text of a cell in bold type."""


def with_one_header(grid: Grid) -> tuple[list[str], Grid]:
    """Returns the titles that are merged across a table's top, and its rows under a header of one row."""
    rows = [row for row in grid if any(row)]
    titles = []
    while rows and len(rows[0]) > 1 and all(cell is rows[0][0] for cell in rows[0]) and _spans(rows[0]):
        titles.append(rows.pop(0)[0])
    depth = 1
    while depth < min(MAX_HEADER_ROWS, len(rows) - 1) and has_column_names_below(
        rows[depth - 1], rows[depth]
    ):
        depth += 1
    header = [" ".join(dict.fromkeys(filter(None, names))) for names in zip(*rows[:depth], strict=False)]
    return titles, [header, *map(_said_once, rows[depth:])] if rows else []


def _spans(row: list[str]) -> list[int]:
    """Returns the columns into which a merged cell goes on from the left."""
    return [n for n in range(1, len(row)) if row[n] and isinstance(row[n], Merged) and row[n] is row[n - 1]]


def has_column_names_below(row: list[str], below: list[str]) -> bool:
    """Says whether a header's merged cells have the names of their columns in the row below."""
    if not any(below[n] and below[n] is not below[n - 1] for n in _spans(row)):
        return False
    spanned = {column for n in _spans(row) for column in (n - 1, n)}
    beside = [(row[n], below[n]) for n in range(len(row)) if n not in spanned]
    return all(upper is lower or not (upper and lower) for upper, lower in beside) and bool(
        beside or not any(map(NUMBER.fullmatch, below))
    )


def _said_once(row: list[str]) -> list[str]:
    """Leaves a cell that is merged across the whole row, such as a note, in its first column alone."""
    return [row[0], *[""] * (len(row) - 1)] if row[0] is row[-1] and _spans(row) else row
