"""anydoc's blocks as Markdown. Its own Markdown leaves merged cells empty, and is full of escapes."""

from collections.abc import Iterable, Iterator, Mapping
from io import BytesIO
from itertools import groupby
from zipfile import ZipFile

import anydoc

from bot.text.formats import grids
from bot.text.formats.marks import STRUCK, as_prose, link
from bot.text.limits import Unreadable
from bot.text.tables import to_table

_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


class Converter:
    """Has anydoc read a file, given as its bytes or as the parts of its archive."""

    def __init__(self, file: bytes | Mapping[str, bytes | str], kind: anydoc.Format) -> None:
        try:
            self._document = anydoc.to_document(file if isinstance(file, bytes) else _zipped(file), kind)
        except anydoc.EncryptedError:
            raise Unreadable("unreadable.encrypted") from None
        except anydoc.ResourceLimitError:
            raise Unreadable("unreadable.too_complex") from None
        self._note_numbers: dict[str | None, int] = {}  # by id, of the notes whose marks have been written

    def sheets(self) -> Iterator[tuple[str, grids.Grid]]:
        """Yields each sheet of a workbook with its name, which anydoc gives only if there are several."""
        name = ""
        for block in self._document.blocks:
            if block.table:
                yield name, self._grid(block.table)
            else:
                name = "".join(inline.text or "" for inline in block.content or [])

    def markdown(self) -> str:
        """Writes the text, and then its notes. A note whose mark is hidden or deleted is left out."""
        parts = list(self._each(self._document.blocks))
        for note in self._document.notes:
            if number := self._note_numbers.get(note.id):
                parts.append(f"[^{number}]: {self._plain(note.blocks)}")
        return "\n\n".join(parts).strip()

    def _grid(self, table: anydoc.Table) -> grids.Grid:
        """Returns a table's cells as text. A merged cell's text stands in each place that it covers."""
        rows: grids.Grid = []
        for slots in table.grid:
            rows.append(row := [])
            for slot in slots:
                if cell := slot.cell:
                    text = self._plain(cell.blocks)
                    row.append(grids.Merged(text) if cell.col_span > 1 or cell.row_span > 1 else text)
                else:
                    row.append(rows[slot.origin_row or 0][slot.origin_col or 0])
        return rows

    def _each(self, blocks: Iterable[anydoc.Block]) -> Iterator[str]:
        for block in blocks:
            if block.table:
                yield from self._table(block.table)
            elif block.kind == "heading":
                yield f"{'#' * (block.level or 1)} {' '.join(self._words(block.content).split())}"
            elif block.kind == "code_block":
                yield f"```\n{(block.text or '').rstrip()}\n```"
            elif block.list:
                yield "\n".join(self._items(block.list))
            elif block.blocks:
                yield "\n\n".join(self._each(block.blocks))
            elif words := (block.text or self._words(block.content)).strip():
                yield as_prose(words)

    def _plain(self, blocks: Iterable[anydoc.Block]) -> str:
        """Writes a cell or a note, in which headings and code need no marks."""
        return "\n".join(
            block.text or self._words(block.content).strip() or "\n".join(self._each([block]))
            for block in blocks
        ).strip()

    def _table(self, table: anydoc.Table) -> Iterator[str]:
        cells = [slot.cell for slots in table.grid for slot in slots if slot.cell]
        if len(cells) == 1 or any(block.table for cell in cells for block in cell.blocks):  # only a frame
            yield from self._each(block for cell in cells for block in cell.blocks)
            return
        titles, rows = grids.with_one_header(self._grid(table))
        yield from titles
        if rows:
            yield to_table(rows).rstrip()

    def _items(self, items: anydoc.List) -> Iterator[str]:
        for number, item in enumerate(items.items, items.start):
            text = "\n".join(self._each(item.blocks)).replace("\n", "\n  ")
            yield f"{item.marker_label or _marker(items.marker, number)} {text}"

    def _words(self, inlines: list[anydoc.Inline] | None) -> str:
        runs = groupby(inlines or [], lambda inline: bool(inline.style and inline.style.strike))
        return "".join(STRUCK if is_struck else "".join(map(self._word, run)) for is_struck, run in runs)

    def _word(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "link":
                return link(self._words(inline.content), inline.target.value if inline.target else "")
            case "note_ref":
                return f"[^{self._note_numbers.setdefault(inline.note_id, len(self._note_numbers) + 1)}]"
            case "checkbox":
                return "☑ " if inline.checked else "☐ "
            case "line_break":
                return "\n"
        return inline.text or inline.alt or ""


def _zipped(parts: Mapping[str, bytes | str]) -> bytes:
    with ZipFile(buffer := BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def _marker(kind: str, number: int) -> str:
    """Writes the number of a list's item as the document shows it."""
    if kind == "bullet":
        return "-"
    label = str(number)
    if kind.endswith("alpha") and 1 <= number <= 26:
        label = chr(ord("a") + number - 1)
    elif kind.endswith("roman") and 1 <= number < 40:
        label = "x" * (number // 10) + _ROMAN_UNITS[number % 10]
    return f"{label.upper() if kind.startswith('upper') else label}."
