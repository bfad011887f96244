"""Puts back what liteparse leaves out of a PDF page: short numbers, and a form's values and ticks."""

from liteparse.types import FormField

from bot.text.formats.pdf_letters import NEAR, NOWHERE, Box, Letters
from bot.text.formats.pdf_page import Block, Cell, PdfPage
from tools.text import shorten

MAX_LABEL_GAP = 30  # points from a tick box to the words after it

_TICKS = ("checkbox", "radio")


def put_back(page: PdfPage) -> None:
    fields = [(field, Box.of(field.rect)) for field in page.parsed.form_fields or [] if field.rect]
    if fields:
        _read_by_lines(page, [box._replace(left=0, right=page.parsed.width) for _, box in fields])
    for number, box in page.letters.dropped_numbers:
        _write(page, number, box)
    ticks = [box for field, box in fields if field.type in _TICKS]
    for field, box in fields:
        if field.type in _TICKS:
            value = "☒" if field.checked else "☐"
            is_written = _write_tick(page, value, box, ticks)
        else:
            value = shorten(field.value or ", ".join(field.selected_options))
            is_written = not value or _write(page, value, box)
        if not is_written:
            _add_paragraph(page, value, field)


def _read_by_lines(page: PdfPage, bands: list[Box]) -> None:
    """Reads a form line by line. liteparse would part a value from its name, and take it for a heading."""
    loose = {block for band in bands for block in page.blocks_in(band) if not block.rows}
    lines = [
        Block(" ".join(piece.text for piece in line), Box.around(piece.box for piece in line))
        for line in page.lines_in(*(block.box.grown(1) for block in loose))
    ]
    kept = [block for block in page.blocks if block not in loose]
    page.blocks = sorted(kept + lines, key=lambda block: block.box.top)


def _write(page: PdfPage, value: str, box: Box) -> bool:
    """Writes a value in its cell, or after the words to its left. Says whether it now stands there."""
    cell = _cell_at(page, box)
    there = [cell.text] if cell else [block.text for block in page.blocks_in(box)]
    if any(f" {value} " in f" {text} " for text in there):
        return True
    left, _ = _neighbours(page.letters, box, cell)
    if left is not None:
        page.letters.after[left] += f" {value}"
    elif cell:
        cell.text = f"{value} {cell.text}".strip()
    return left is not None or cell is not None


def _write_tick(page: PdfPage, tick: str, box: Box, ticks: list[Box]) -> bool:
    """Writes a tick at its words. They follow their boxes, unless the line's last box has none after it."""
    letters, cell = page.letters, _cell_at(page, box)
    last = max(other for other in ticks if other.top < box.middle < other.bottom + 1)
    _, after_last = _neighbours(letters, last, None)
    words_follow = after_last is not None and letters.spots[after_last][0] - last.right < MAX_LABEL_GAP
    left, right = _neighbours(letters, box, cell)
    if right is not None and (words_follow or left is None):
        letters.before[right] = f"{tick} {letters.before[right]}"
    elif left is not None:
        letters.after[left] += f" {tick};" if letters.text[left] in ":：" else f": {tick};"
    elif cell:
        cell.text = f"{tick} {cell.text}".strip()
    return left is not None or right is not None or cell is not None


def _neighbours(letters: Letters, box: Box, cell: Cell | None) -> tuple[int | None, int | None]:
    """Returns the nearest letters to the left of a box and to its right, within its cell if it has one."""
    line = {
        n: x
        for n, (x, y) in letters.spots.items()
        if box.top < y < box.bottom + 1 and (not cell or cell.box.holds(x, y))
    }
    left = max((n for n, x in line.items() if x < box.left), key=line.__getitem__, default=None)
    right = min((n for n, x in line.items() if x > box.right - 1), key=line.__getitem__, default=None)
    return left, right


def _cell_at(page: PdfPage, box: Box) -> Cell | None:
    """Finds the cell in the nearest row and column, since an empty cell may have no box of its own."""
    x, y = (box.left + box.right) / 2, box.middle
    for table in page.blocks:
        if table.box.grown(NEAR).holds(x, y):
            cells = [(cell.box, row, column) for row in table.rows for column, cell in enumerate(row)]
            if known := [each for each in cells if each[0] is not NOWHERE]:
                _, row, _ = min(known, key=lambda each: max(each[0].top - y, y - each[0].bottom))
                _, _, column = min(known, key=lambda each: max(each[0].left - x, x - each[0].right))
                return row[column]
    return None


def _add_paragraph(page: PdfPage, value: str, field: FormField) -> None:
    """Adds a value that has no words beside it under the block above it, which is likely to name it."""
    above = [n for n, block in enumerate(page.blocks, 1) if block.box.top < Box.of(field.rect).top]
    name = field.alternate_name or field.name
    page.blocks.insert(max(above, default=0), Block(f"{name}: {value}" if name else value))
