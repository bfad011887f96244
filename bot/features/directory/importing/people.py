"""A whole file as people: its format, the sheets that hold staff, and what the report says of them."""

from itertools import islice

from bot.features.directory.importing.columns import Header, find_header, parse_choices
from bot.features.directory.importing.refusal import MAX_ROWS, ImportRefused
from bot.features.directory.importing.report import MAX_NAMES_SHOWN, ImportReport
from bot.features.directory.importing.sheets import Sheet, read_text
from bot.features.directory.importing.table import StaffTable
from bot.features.directory.importing.vocabulary import says
from bot.features.directory.importing.workbook import read_workbook
from bot.features.directory.terms import Employee, fold

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_people(data: bytes, columns: str = "", encoding: str = "") -> tuple[list[Employee], ImportReport]:
    choices = parse_choices(columns)
    wanted_sheet = choices.pop("sheet", "")
    sheets = _read_sheets(data, encoding.strip(), choices)
    report = ImportReport()
    tables = _staff_tables(sheets, wanted_sheet, choices)
    people: list[Employee] = []
    sheet_of: dict[tuple[str, ...], str] = {}
    for sheet, header in tables:
        for person in StaffTable(sheet, header, choices, report).people():
            identity = (person.name, person.id or person.email or person.phone or person.department)
            if (first := sheet_of.setdefault(identity, sheet.name)) != sheet.name:
                raise ImportRefused("sheets_overlap", one=first, other=sheet.name)
            people.append(person)
    if not people:
        raise ImportRefused("all_left" if "left" in report.notes else "nobody")
    report.people = len(people)
    report.sheets = [sheet.name for sheet, _ in tables]
    report.unread_sheets = [sheet.name for sheet in sheets if sheet.name not in report.sheets]
    if sheets[0].guessed_encoding:
        report.guessed_encoding, report.guessed_texts = sheets[0].guessed_encoding, _not_ascii(people)
    return people, report


def _not_ascii(people: list[Employee]) -> list[str]:
    """Picks a few names, departments and so on, by which a reader can tell if the encoding is right."""
    fields = ("name", "other_name", "department", "title", "location")
    texts = dict.fromkeys(getattr(person, field) for field in fields for person in people)
    return list(islice((text for text in texts if not text.isascii()), MAX_NAMES_SHOWN))


def _read_sheets(data: bytes, encoding: str, choices: dict[str, str]) -> list[Sheet]:
    if data.startswith(_OLD_OFFICE):
        raise ImportRefused("old_or_locked")
    if data.startswith(_ZIP):
        sheets = read_workbook(data)
    else:
        sheets = [read_text(data, encoding, lambda rows: find_header(rows, choices).score)]
    if not any(sheet.rows for sheet in sheets):
        raise ImportRefused("empty")
    return [sheet for sheet in sheets if sheet.rows]


def _staff_tables(sheets: list[Sheet], wanted: str, choices: dict[str, str]) -> list[tuple[Sheet, Header]]:
    """Picks the sheet that looks most like staff, and any with its columns, as one for each office has."""
    if wanted:
        sheets = [sheet for sheet in sheets if fold(sheet.name).strip() == fold(wanted)]
        if not sheets:
            raise ImportRefused("no_such_sheet", sheet=wanted)
    tables = [(sheet, find_header(sheet.rows, choices)) for sheet in sheets]
    named = [(sheet, header) for sheet, header in tables if header.has_name]
    if not named:
        if (guess := sheets[0].guessed_encoding) and not "".join(sheets[0].rows[0][1]).isascii():
            raise ImportRefused("no_name_as_guessed", encoding=guess)
        by_hand = choices.get("name") or choices.get("first") or choices.get("last")
        raise ImportRefused("no_such_column", header=by_hand) if by_hand else ImportRefused("no_name")
    named = [(sheet, header) for sheet, header in named if sheet.rows[header.position + 1 :]] or named
    named = [(sheet, header) for sheet, header in named if not says("unread_sheet", sheet.name)] or named
    best = max((header for _, header in named), key=lambda header: header.score)
    alike = [table for table in named if sorted(table[1].meanings.values()) == sorted(best.meanings.values())]
    if sum(len(sheet.rows) for sheet, _ in alike) > MAX_ROWS:
        raise ImportRefused("too_many_rows", limit=f"{MAX_ROWS:,}")
    return alike
