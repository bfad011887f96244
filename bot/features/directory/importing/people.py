"""A file's rows as people. Only the chosen columns are read from them."""

import re

from bot.features.directory.importing.cells import (
    has_passed,
    has_surname,
    is_identity_number,
    joined_name,
    manager_name,
    number,
    person_name,
    tidy,
)
from bot.features.directory.importing.columns import (
    Header,
    choose_columns,
    find_header,
    label_column,
    parse_choices,
)
from bot.features.directory.importing.refusal import MAX_ROWS, ImportRefused
from bot.features.directory.importing.report import ImportReport
from bot.features.directory.importing.sheets import Row, Sheet, read_text
from bot.features.directory.importing.vocabulary import NAMES, is_name_header, says
from bot.features.directory.terms import Employee, fold

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# Chinese, read as Windows-1252: no Western name has four of its extra characters in a row, or these signs.
_GARBLED = re.compile(r"[\x80-\xffŒœŠšŸŽžƒˆ˜†‡‰‹›™]{4}|[°-ÿ]{2}[¡-¿]|[¤¦¨¬¯¶¸ˆ˜]")


def read_people(data: bytes, columns: str = "") -> tuple[list[Employee], ImportReport]:
    choices = parse_choices(columns)
    wanted_sheet = choices.pop("sheet", "")
    sheets = _read_sheets(data, choices)
    report = ImportReport()
    tables = _staff_tables(sheets, wanted_sheet, choices)
    people: list[Employee] = []
    sheet_of: dict[tuple[str, ...], str] = {}
    for sheet, header in tables:
        for person in _Table(sheet, header, choices, report).people():
            if (first := sheet_of.setdefault(_identity(person), sheet.name)) != sheet.name:
                raise ImportRefused("sheets_overlap", one=first, other=sheet.name)
            if garbled := next(filter(_GARBLED.search, person), None):
                raise ImportRefused("garbled", text=garbled)
            people.append(person)
    if not people:
        raise ImportRefused("all_left" if "left" in report.notes else "nobody")
    report.people = len(people)
    report.sheets = [sheet.name for sheet, _ in tables]
    report.unread_sheets = [sheet.name for sheet in sheets if sheet.name not in report.sheets]
    return people, report


def _identity(person: Employee) -> tuple[str, ...]:
    return (person.name, person.id or person.email or person.phone or person.department)


def _read_sheets(data: bytes, choices: dict[str, str]) -> list[Sheet]:
    if data.startswith(_OLD_OFFICE):
        raise ImportRefused("old_or_locked")
    if data.startswith(_ZIP):
        from bot.features.directory.importing.workbook import read_workbook

        sheets = read_workbook(data)
    else:
        sheets = [read_text(data, lambda rows: find_header(rows, choices).score)]
    if not any(sheet.rows for sheet in sheets):
        raise ImportRefused("empty")
    return [sheet for sheet in sheets if sheet.rows]


def _staff_tables(sheets: list[Sheet], wanted: str, choices: dict[str, str]) -> list[tuple[Sheet, Header]]:
    """The sheet that looks most like staff, and any with the same columns, such as one for each office."""
    if wanted:
        sheets = [sheet for sheet in sheets if fold(sheet.name).strip() == fold(wanted)]
        if not sheets:
            raise ImportRefused("no_such_sheet", sheet=wanted)
    tables = [(sheet, find_header(sheet.rows, choices)) for sheet in sheets]
    named = [(sheet, header) for sheet, header in tables if header.has_name]
    if not named:
        by_hand = choices.get("name") or choices.get("first") or choices.get("last")
        raise ImportRefused("no_such_column", header=by_hand) if by_hand else ImportRefused("no_name")
    named = [(sheet, header) for sheet, header in named if sheet.rows[header.position + 1 :]] or named
    named = [(sheet, header) for sheet, header in named if not says("unread_sheet", sheet.name)] or named
    best = max((header for _, header in named), key=lambda header: header.score)
    alike = [table for table in named if sorted(table[1].meanings.values()) == sorted(best.meanings.values())]
    if sum(len(sheet.rows) for sheet, _ in alike) > MAX_ROWS:
        raise ImportRefused("too_many_rows", limit=f"{MAX_ROWS:,}")
    return alike


class _Table:
    def __init__(self, sheet: Sheet, header: Header, choices: dict[str, str], report: ImportReport) -> None:
        self._header, self._report = header, report
        self._body = sheet.rows[header.position + 1 :]
        self._line_up()
        self._columns = choose_columns(header, self._body, choices)
        self._labels = {
            column: label
            for column in self._columns.get("phone", []) + self._columns.get("email", [])
            if (label := label_column(header, column)) is not None
        }
        # Beside a surname and no first name, "Name" is the first name.
        self._name_is_first = "last" in self._columns and "first" not in self._columns
        names = [column for purpose in NAMES for column in self._columns.get(purpose, ())]
        self._name_column = names[0] if names else 0
        self._used: set[int] = set()

    def _line_up(self) -> None:
        """A row longer than the header has slipped, and its pay could land in the phone column."""
        width = len(self._header.cells)
        last_may_be_blank = any(len(cells) == width and not cells[-1] for _, cells in self._body)
        for row, cells in self._body:
            if len(cells) <= width:
                cells += [""] * (width - len(cells))
            elif any(map(str.strip, cells[width:])) or (last_may_be_blank and cells[width - 1]):
                raise ImportRefused("long_row", row=row)

    def people(self) -> list[Employee]:
        people: list[Employee] = []
        seen: set[Employee] = set()
        for row in self._body:
            person = self._person(row)
            if isinstance(person, str):
                self._report.note(person, row[0])
            elif person in seen and (person.id or person.email or person.phone):  # else maybe a namesake
                self._report.note("repeated", row[0])
            else:
                people.append(person)
                seen.add(person)
        self._report.rows += len(self._body)
        self._describe()
        return people

    def _person(self, row: Row) -> Employee | str:
        """Or why the row is skipped."""
        cells = row[1]
        name = self._name(cells)
        if self._is_note(name, cells):
            return "note"
        if not name:
            return "no_name"
        if self._has_left(name, cells):
            return "left"
        fields = {field: self._field(field, row) for field in Employee._fields if field != "name"}
        if "department" in self._columns and not fields["department"]:
            self._report.note("no_department", row[0])
        return Employee(name=name, **fields)

    def _value(self, purpose: str, cells: list[str]) -> str:
        for column in self._columns.get(purpose, ()):
            text = tidy(cells[column])
            if text and not (column in self._labels and says("private", cells[self._labels[column]])):
                self._used.add(column)
                return text
        return ""

    def _name(self, cells: list[str]) -> str:
        whole = self._value("name", cells)
        if not whole:
            joined = joined_name(self._value("first", cells), self._value("last", cells))
            return joined or person_name(self._value("display", cells))
        if self._name_is_first and not has_surname(whole, last := self._value("last", cells)):
            return joined_name(whole, last)
        return person_name(whole)

    def _field(self, field: str, row: Row) -> str:
        text: str | None = self._value(field, row[1])
        if not text or (len(text) <= 8 and says("nothing_but_a_name", text)):
            return ""
        if field in ("id", "phone") and (text := number(text)) is None:
            self._report.note("rounded", row[0])
            return ""
        if is_identity_number(text):
            self._report.note("identity_number", row[0])
            return ""
        return manager_name(text) if field == "manager" else text

    def _is_note(self, name: str, cells: list[str]) -> bool:
        opening = next(filter(None, map(tidy, cells)), "")
        if says("total", opening) or says("total", name):
            return True
        if not name:
            return says("note", opening)
        if says("note", name) or not any(map(str.isalpha, name)) or is_identity_number(name):
            return True
        if len(cells) > 1 and len(cells) - cells.count("") == 1:
            return says("lone_note", name)
        # The header again: on each page of a printed report, or in another language.
        return is_name_header(cells[self._name_column])

    def _has_left(self, name: str, cells: list[str]) -> bool:
        def marked(purpose: str, pattern: str) -> bool:
            return any(says(pattern, tidy(cells[column])) for column in self._columns.get(purpose, ()))

        if marked("status", "left") or marked("active", "no") or marked("active", "left"):
            return True
        if marked("inactive", "yes") or marked("inactive", "left") or says("left_remark", name):
            return True
        if marked("remarks", "left_remark") or marked("department", "left_remark"):
            return True
        # Somebody who came back keeps the date of leaving.
        columns = self._columns.get("left_on", []) + self._columns.get("inactive", [])
        dates = (tidy(cells[column]) for column in columns)
        return any(text and has_passed(text) for text in dates) and not marked("status", "working")

    def _describe(self) -> None:
        def used(purpose: str) -> list[str]:
            return [self._header.label(each) for each in self._columns.get(purpose, ()) if each in self._used]

        for field in Employee._fields:
            choices = [[label] for label in used(field)]
            if field == "name" and (parts := used("first")[:1] + used("last")[:1]):
                choices = [used("name")[:1] + parts] if self._name_is_first else [*choices, parts]
            if field == "name":
                choices += [[label] for label in used("display")]
            if choices:
                self._report.kept.setdefault(field, choices)
        for column, cell in enumerate(self._header.cells):
            label = self._header.label(column)
            if cell and column not in self._used and label not in self._report.dropped:
                self._report.dropped.append(label)
