"""Puts back what liteparse leaves out of a PDF page: short numbers, and a form's values and ticks."""

from liteparse.types import FormField, LayoutBlock, LayoutCell, ParsedPage

from bot.text.formats.pdf_letters import NEAR, Box, Letters
from bot.text.formats.pdf_tables import lines_of, rect_of, rows_of

MAX_LABEL_GAP = 30  # points from a tick box to the words after it

_TICKS = ("checkbox", "radio")


def with_form_lines(blocks: list[LayoutBlock], page: ParsedPage, letters: Letters) -> list[LayoutBlock]:
    """Reads a form line by line. liteparse would part a value from its name, and take it for a heading."""
    bands = [
        Box.of(field.rect)._replace(left=0, right=page.width)
        for field in page.form_fields or []
        if field.rect
    ]
    if not bands:
        return blocks
    kept, loose = [], []
    for block in blocks:
        if block.bbox and not block.rows and any(map(Box.of(block.bbox).overlaps, bands)):
            loose.append(Box.of(block.bbox).grown(1))
        else:
            kept.append(block)
    for line in lines_of(page, letters, *loose):
        box = Box.around(Box.of(piece.bbox) for piece in line)
        kept.append(LayoutBlock("paragraph", " ".join(piece.text for piece in line), bbox=rect_of(box)))
    return sorted(kept, key=lambda block: block.bbox.y if block.bbox else 0)


def put_back(blocks: list[LayoutBlock], page: ParsedPage, letters: Letters) -> None:
    for number, box in letters.dropped_numbers:
        _write(number, box, blocks, letters)
    fields = [field for field in page.form_fields or [] if field.rect]
    ticks = [Box.of(field.rect) for field in fields if field.type in _TICKS]
    for field in fields:
        box = Box.of(field.rect)
        if field.type in _TICKS:
            value = "☒" if field.checked else "☐"
            is_written = _write_tick(value, box, ticks, blocks, letters)
        else:
            value = " ".join((field.value or ", ".join(field.selected_options)).split())
            is_written = not value or _write(value, box, blocks, letters)
        if not is_written:
            _add_paragraph(value, field, blocks)


def _write(value: str, box: Box, blocks: list[LayoutBlock], letters: Letters) -> bool:
    """Writes a value in its cell, or after the words to its left. Says whether it now stands there."""
    cell = _cell_at(box, blocks)
    there = [cell] if cell else [block for block in blocks if block.bbox and box.overlaps(Box.of(block.bbox))]
    if any(f" {value} " in f" {each.text} " for each in there):
        return True
    left, _ = _neighbours(box, cell, letters)
    if left is not None:
        letters.after[left] = f"{letters.after.get(left, '')} {value}"
    elif cell:
        cell.text = f"{value} {cell.text}".strip()
    return left is not None or cell is not None


def _write_tick(tick: str, box: Box, ticks: list[Box], blocks: list[LayoutBlock], letters: Letters) -> bool:
    """Writes a tick at its words. They follow their boxes, unless the line's last box has none after it."""
    cell = _cell_at(box, blocks)
    last = max(other for other in ticks if other.top < (box.top + box.bottom) / 2 < other.bottom + 1)
    _, after_last = _neighbours(last, None, letters)
    words_follow = after_last is not None and letters.spots[after_last][0] - last.right < MAX_LABEL_GAP
    left, right = _neighbours(box, cell, letters)
    if right is not None and (words_follow or left is None):
        letters.before[right] = f"{tick} {letters.before.get(right, '')}"
    elif left is not None:
        letters.after[left] = (
            f"{letters.after.get(left, '')}{'' if letters.text[left] in ':：' else ':'} {tick};"
        )
    elif cell:
        cell.text = tick if not cell.text else f"{tick} {cell.text}"
    return left is not None or right is not None or cell is not None


def _neighbours(box: Box, cell: LayoutCell | None, letters: Letters) -> tuple[int | None, int | None]:
    """Returns the nearest letters to the left of a box and to its right, within its cell if it has one."""
    line = {n: x for n, (x, y) in letters.spots.items() if box.top < y < box.bottom + 1}
    if cell:
        line = {n: x for n, x in line.items() if cell.bbox and Box.of(cell.bbox).holds(*letters.spots[n])}
    left = max((n for n, x in line.items() if x < box.left), key=line.__getitem__, default=None)
    right = min((n for n, x in line.items() if x > box.right - 1), key=line.__getitem__, default=None)
    return left, right


def _cell_at(box: Box, blocks: list[LayoutBlock]) -> LayoutCell | None:
    """Finds the cell in the nearest row and column, since an empty cell may have no box of its own."""
    x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
    for table in blocks:
        if table.rows and table.bbox and Box.of(table.bbox).grown(NEAR).holds(x, y):
            rows = rows_of(table)
            known = [
                (Box.of(cell.bbox), row, column)
                for row in rows
                for column, cell in enumerate(row)
                if cell.bbox
            ]
            if known:
                _, row, _ = min(known, key=lambda each: max(each[0].top - y, y - each[0].bottom))
                _, _, column = min(known, key=lambda each: max(each[0].left - x, x - each[0].right))
                return row[column]
    return None


def _add_paragraph(value: str, field: FormField, blocks: list[LayoutBlock]) -> None:
    """Adds a value that has no words beside it under the block above it, which is likely to name it."""
    top = Box.of(field.rect).top
    above = [n for n, block in enumerate(blocks, 1) if block.bbox and block.bbox.y < top]
    name = field.alternate_name or field.name
    blocks.insert(max(above, default=0), LayoutBlock("paragraph", f"{name}: {value}" if name else value))
