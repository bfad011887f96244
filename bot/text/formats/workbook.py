"""An Excel workbook's sheets as grids of what their cells show.

anydoc writes each cell as Excel would, but refuses a long sheet or one with a far cell, and leaves out the
rows behind a filter. So it is given the cells in batches, and they are put back in their places here.
"""

import re
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from typing import Any
from xml.sax.saxutils import escape, quoteattr

from lxml import etree  # type: ignore[import-untyped]

from bot.text.formats import ooxml
from bot.text.formats.blocks import Converter
from bot.text.formats.grids import Bold, Grid, Merged
from bot.text.formats.marks import STRUCK
from bot.text.limits import Unreadable

BOOK = "xl/workbook.xml"
CELLS_AT_ONCE = 100_000
MAX_PLACES = 20_000_000  # a sheet's rows times its columns, of those that hold anything

_NAMESPACE = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_ADDRESS = re.compile(r"([A-Z]+)\$?(\d+)")
_YES = ("1", "true")

Cells = dict[int, dict[int, str]]  # by row, then by column
Value = tuple[str, str, str]  # a cell's style, type and content, as the file has them


class Workbook:
    def __init__(self, parts: dict[str, bytes]) -> None:
        self._parts = parts
        self._links = ooxml.linked(self._parts, BOOK)
        for name in self._links.values():
            if "sharedstrings" in name.lower():
                parts[name] = ooxml.mended(parts[name])
        styles = ooxml.parse(parts.get("xl/styles.xml", b"<none/>"))
        self._struck, self._bold = _styles_with(styles, "strike"), _styles_with(styles, "b")

    def sheets(self) -> Iterator[tuple[str, Grid]]:
        for sheet in ooxml.parse(self._parts[BOOK]).iterfind("{*}sheets/{*}sheet"):
            path = self._links.get(sheet.xpath("string(@*[local-name()='id'])"))
            if path and sheet.get("state", "visible") == "visible":
                yield sheet.get("name", ""), self._grid(path)

    def _grid(self, path: str) -> Grid:
        sheet, values, hidden_rows = _read(self._parts[path])
        texts = self._shown(path, list({value for row in values.values() for value in row.values()}))
        cells = {
            number: {column: texts[value] for column, value in row.items() if texts[value]}
            for number, row in values.items()
        }
        self._add_tick_boxes(path, sheet, cells)
        _spread_merged(sheet, cells)
        for filtered in self._filtered_rows(path, sheet):
            hidden_rows = {number for number in hidden_rows if number not in filtered}
        hidden_columns = {
            column
            for group in sheet.iterfind("{*}cols/{*}col")
            if group.get("hidden") in _YES or group.get("width") == "0"
            for column in range(int(group.get("min")), int(group.get("max")) + 1)
        }
        rows_shown = _places({number for number, row in cells.items() if row}, hidden_rows)
        columns = _places(set().union(*cells.values()), hidden_columns)
        if len(rows_shown) * len(columns) > MAX_PLACES:
            raise Unreadable("unreadable.too_complex")
        return [[row.get(column, "") for column in columns] for row in (cells.get(n, {}) for n in rows_shown)]

    def _filtered_rows(self, path: str, sheet: Any) -> Iterator[range]:
        """Yields the rows of each filter that is on, whether it is the sheet's or a table's."""
        linked = ooxml.linked(self._parts, path).values()
        for part in [sheet, *(ooxml.parse(self._parts[name]) for name in linked if "/tables/" in name)]:
            yield from (
                _area(one.get("ref", "A1"))[0] for one in part.iterfind("{*}autoFilter[{*}filterColumn]")
            )

    def _shown(self, path: str, values: list[Value]) -> dict[Value, str]:
        """Returns the text that Excel shows for each value."""
        texts = {}
        for start in range(0, len(values), CELLS_AT_ONCE):
            batch = values[start : start + CELLS_AT_ONCE]
            grid = self._converted(path, "".join(f"<row>{_cell(*value)}</row>" for value in batch))
            shown = [row[0] for row in grid[1:]]
            shown += [""] * (len(batch) - len(shown))
            for value, text in zip(batch, shown, strict=True):
                if text and value[0] in self._struck:
                    texts[value] = STRUCK
                else:
                    texts[value] = Bold(text) if value[0] in self._bold else text
        return texts

    def _add_tick_boxes(self, path: str, sheet: Any, cells: Cells) -> None:
        if sheet.find("{*}legacyDrawing") is None:
            return
        for number, row in enumerate(self._converted(path, "", with_tick_boxes=True), 1):
            for column, text in enumerate(row, 1):
                if box := text.removeprefix("A1").strip():
                    place = cells.setdefault(number, {})
                    place[column] = f"{place.get(column, '')} {' '.join(box.split())}".strip()

    def _converted(self, path: str, rows: str, with_tick_boxes: bool = False) -> Grid:
        """Has anydoc read one sheet with other rows. They follow a cell A1, at which its grid then starts."""
        rows = f"<row>{_cell('0', 'str', 'A1')}</row>{rows}"
        sheet = f'<worksheet xmlns="{_NAMESPACE}"><sheetData>{rows}</sheetData></worksheet>'
        others = {
            name: f'<worksheet xmlns="{_NAMESPACE}"/>' for name in self._links.values() if "sheets/" in name
        }
        # anydoc finds a sheet's tick boxes by its links, and writes them into the cells below them.
        kept = ooxml.links_of(path) if with_tick_boxes else ""
        unlinked = {ooxml.links_of(name) for name in [*others, path]} - {kept}
        parts = {name: part for name, part in self._parts.items() if name not in unlinked}
        document = Converter({**parts, **others, path: sheet}, "xlsx")
        return next((grid for _, grid in document.sheets()), [])


def _styles_with(styles: Any, effect: str) -> set[str]:
    """Returns the numbers of the cells' styles whose font has an effect."""
    fonts = {
        str(n) for n, font in enumerate(styles.iterfind("{*}fonts/{*}font")) if ooxml.is_on(font, effect)
    }
    return {str(n) for n, one in enumerate(styles.iterfind("{*}cellXfs/{*}xf")) if one.get("fontId") in fonts}


def _read(part: bytes) -> tuple[Any, dict[int, dict[int, Value]], set[int]]:
    """Returns a sheet's XML without its cells, the cells that hold something, and the hidden rows."""
    values: dict[int, dict[int, Value]] = {}
    hidden, number = set(), 0
    rows = etree.iterparse(
        BytesIO(ooxml.mended(part) if b"rPr>" in part else part), tag="{*}row", resolve_entities=False
    )
    for _, row in rows:
        number, column = int(row.get("r", number + 1)), 0
        if row.get("hidden") in _YES:
            hidden.add(number)
        for cell in row:
            column = _column(cell.get("r", "").rstrip("0123456789")) or column + 1
            if content := _content(cell):
                values.setdefault(number, {})[column] = cell.get("s", "0"), cell.get("t", "n"), content
            elif len(cell) and cell[0].tag.endswith("}f") and cell.get("t") != "str":  # saved by a script
                values.setdefault(number, {})[column] = "0", "str", "[formula with no saved result]"
        row.clear()
    return rows.root, values, hidden


def _content(cell: Any) -> str:
    for child in cell:
        if child.tag.endswith("}v") and child.text:
            return str(child.text)
        if child.tag.endswith("}is"):
            return "".join(text.text or "" for text in child.iter("{*}t"))
    return ""


def _cell(style: str, kind: str, content: str) -> str:
    inside = f"<is><t>{escape(content)}</t></is>" if kind == "inlineStr" else f"<v>{escape(content)}</v>"
    return f"<c s={quoteattr(style)} t={quoteattr(kind)}>{inside}</c>"


def _spread_merged(sheet: Any, cells: Cells) -> None:
    """Puts a merged cell's text in each place that it covers, as far as the sheet holds anything."""
    last_row, last_column = max(cells, default=0), max(set().union(*cells.values()), default=0)
    for merged in sheet.iterfind("{*}mergeCells/{*}mergeCell"):
        rows, columns = _area(merged.get("ref", "A1"))
        text = Merged(cells.get(rows.start, {}).get(columns.start, ""))
        for number in range(rows.start, min(rows.stop, last_row + 1)) if text else ():
            covered = range(columns.start, min(columns.stop, last_column + 1))
            cells.setdefault(number, {}).update(dict.fromkeys(covered, text))


def _places(used: set[int], hidden: set[int]) -> list[int]:
    """Lists the rows or columns to show: those in use, and one empty one for each gap."""
    return sorted((used | {place + 1 for place in used}) - hidden)


def _area(reference: str) -> tuple[range, range]:
    """Returns the rows and the columns of a reference such as `A2:C9`."""
    corners = _ADDRESS.findall(reference) or [("A", "1")]
    (left, top), (right, bottom) = corners[0], corners[-1]
    return range(int(top), int(bottom) + 1), range(_column(left), _column(right) + 1)


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
