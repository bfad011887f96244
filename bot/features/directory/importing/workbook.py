"""An XLSX workbook as its owner sees it: merged cells filled in, and 42 shown as 00042."""

import io
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import ParseError, fromstring
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bot.features.directory.importing.refusal import MAX_UNPACKED_BYTES, MB, ImportRefused
from bot.features.directory.importing.sheets import Sheet, filled_rows

_MAX_CELLS = 30_000_000
_FIRST_ROUNDED_NUMBER = 1e15  # a spreadsheet keeps 15 digits, and a Discord id has more
# A number format of digits and fixed text, such as 00000, "E"0000 or (000) 000-0000.
_DIGIT_FORMAT = re.compile(r'(?=.*00)(?:[0#() +-]|\\.|"[^"]*")+')
_FORMAT_PARTS = re.compile(r'([0#])|\\(.)|"([^"]*)"|(.)')


def read_workbook(data: bytes) -> list[Sheet]:
    try:
        archive = ZipFile(io.BytesIO(data))
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ImportRefused("unpacks_too_large", limit=MAX_UNPACKED_BYTES // MB)
        if "xl/workbook.xml" not in archive.namelist():
            raise ImportRefused("not_a_table")
        if archive.testzip():  # also catches a member that is larger than it claims
            raise ImportRefused("damaged")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = []
        for about in book.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
                formats = _digit_formats(archive, about.name)
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
                sheets.append(Sheet(about.name, filled_rows(_rows(sheet, formats))))
    except (BadZipFile, CalamineError, ParseError, KeyError, RuntimeError, EOFError, zlib.error) as error:
        raise ImportRefused("too_much_memory" if "Cell limit" in str(error) else "damaged") from None
    return sheets


def _rows(sheet: CalamineSheet, formats: dict[int, list[tuple[int, str]]]) -> Iterator[list[str]]:
    """Yields the rows as text. A merged cell is repeated down its first column, but not in empty rows."""
    last_row, last_column = sheet.end or (0, 0)
    if last_row * last_column > _MAX_CELLS:
        raise ImportRefused("too_much_memory")
    merges = defaultdict(list)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        merges[top].append((bottom, left, right))
    running: list[tuple[int, int, str]] = []  # the last row, column and text of merges that reach this row
    for number, values in enumerate(sheet.to_python(skip_empty_area=False)):
        cells = [value if isinstance(value, str) else _text(value) for value in values]
        for column, pattern in formats.get(number, ()):
            if column < len(cells) and cells[column].isdigit() and not cells[column].startswith("0"):
                cells[column] = _formatted(cells[column], pattern)
        for bottom, left, right in merges.get(number, ()):
            if left < len(cells):
                if right - left > 1 and sum(map(bool, cells)) == 1:
                    cells[left] = cells[left] and f"{cells[left]}:"  # a banner, which reads as a note
                running.append((bottom, left, cells[left]))
        running = [merge for merge in running if merge[0] >= number]
        if any(cells):
            for _, column, text in running:
                cells[column] = text
        yield cells


def _text(value: object) -> str:
    if isinstance(value, float) and value >= _FIRST_ROUNDED_NUMBER:
        return f"{value:.14E}"
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _formatted(digits: str, pattern: str) -> str:
    """Shows digits as a number format does, filling its places from the right."""
    parts = _FORMAT_PARTS.findall(pattern)
    places, shown = sum(bool(place) for place, *_ in parts), ""
    for place, *fixed in reversed(parts):
        if place:
            places -= 1
            taken = digits[-1:] if places else digits
            digits = digits.removesuffix(taken)
            shown = (taken or place.strip("#")) + shown
        else:
            shown = "".join(fixed) + shown
    return shown


def _digit_formats(archive: ZipFile, sheet_name: str) -> dict[int, list[tuple[int, str]]]:
    """Finds, by row, the columns with a format of digits. Calamine reads none, and openpyxl is too slow."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = fromstring(archive.read("xl/styles.xml"))
    codes = {each.get("numFmtId"): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")}
    patterns = {
        str(style).encode(): pattern
        for style, each in enumerate(styles.iterfind("{*}cellXfs/*"))
        if _DIGIT_FORMAT.fullmatch(pattern := codes.get(each.get("numFmtId"), "").removesuffix(";@"))
    }
    if not patterns:
        return {}
    cell = re.compile(rb'[<:]c(?=[^>]* s="(%b)")[^>]* r="([A-Z]+)(\d+)"' % b"|".join(patterns))
    formats = defaultdict(list)
    for style, letters, row in cell.findall(archive.read(_sheet_path(archive, sheet_name))):
        column = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))
        formats[int(row) - 1].append((column - 1, patterns[style]))
    return formats


def _sheet_path(archive: ZipFile, name: str) -> str:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    links = {each.get("name"): value for each in sheets for key, value in each.items() if key.endswith("}id")}
    relations = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {each.get("Id"): each.get("Target", "") for each in relations}[links[name]]
    return target[1:] if target.startswith("/") else f"xl/{target}"
