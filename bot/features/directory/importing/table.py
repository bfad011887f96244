"""The rows under one header, as people. Only the chosen columns are read from them."""

from collections import Counter

from bot.features.directory.importing.cells import (
    discord_id,
    has_part,
    has_passed,
    is_identity_number,
    joined_name,
    manager_name,
    number,
    person_name,
    tidy,
    zone,
)
from bot.features.directory.importing.columns import Header, choose_columns, type_column
from bot.features.directory.importing.managers import with_managers_named
from bot.features.directory.importing.refusal import ImportRefused
from bot.features.directory.importing.report import ImportReport
from bot.features.directory.importing.sheets import Row, Sheet
from bot.features.directory.importing.vocabulary import NAMES, is_name_header, says
from bot.features.directory.terms import Employee
from tools.text import has_han

_BLANK = dict.fromkeys(Employee._fields, "")
# A column's purpose, and the pattern that there marks somebody who has left.
_SIGNS_OF_LEAVING = (
    ("status", "left"),
    ("active", "left"),
    ("active", "no"),
    ("inactive", "left"),
    ("inactive", "yes"),
    ("remarks", "left_remark"),
    ("department", "left_remark"),
)


class StaffTable:
    """Reads one sheet's people, and notes in the report what it skips and which columns it uses."""

    def __init__(self, sheet: Sheet, header: Header, choices: dict[str, str], report: ImportReport) -> None:
        self._header, self._report = header, report
        self._body = sheet.rows[header.position + 1 :]
        self._line_up()
        self._columns = choose_columns(header, self._body, choices)
        contacts = self._columns["phone"] + self._columns["email"]
        self._types = {
            column: found for column in contacts if (found := type_column(header, column)) is not None
        }
        # "Name" is the first name beside a surname alone, and the surname beside a first name alone.
        self._name_is_first = self._columns["last"] and not self._columns["first"]
        self._name_is_last = not self._columns["last"] and all(
            set(self._columns[purpose]).intersection(header.columns_called(f"bare_{purpose}"))
            for purpose in ("name", "first")
        )
        names = [column for purpose in NAMES for column in self._columns[purpose]]
        self._name_column = names[0] if names else 0
        self._fields = [field for field in Employee._fields if self._columns[field] and field != "name"]
        self._has_two_names = any(len(self._columns[purpose]) > 1 for purpose in NAMES)
        self._signs = [
            (column, sign) for purpose, sign in _SIGNS_OF_LEAVING for column in self._columns[purpose]
        ]
        self._used: set[int] = set()  # the columns from which something is kept

    def _line_up(self) -> None:
        """Pads short rows. Refuses a long one: it has slipped, and pay could land in the phone column."""
        width = len(self._header.cells)
        last_may_be_blank = any(len(cells) == width and not cells[-1] for _, cells in self._body)
        for row, cells in self._body:
            if len(cells) <= width:
                cells += [""] * (width - len(cells))
            elif any(map(str.strip, cells[width:])) or (last_may_be_blank and cells[width - 1]):
                raise ImportRefused("long_row", row=row)

    def people(self) -> list[Employee]:
        people: list[Employee] = []
        rows: list[Row] = []
        seen: set[Employee] = set()
        for row in self._body:
            person = self._person(row)
            if isinstance(person, str):
                self._report.note(person, row[0])
            elif person in seen and (person.id or person.email or person.phone):  # else maybe a namesake
                self._report.note("repeated", row[0])
            else:
                people.append(person)
                rows.append(row)
                seen.add(person)
        self._report.rows += len(self._body)
        self._describe()
        self._check_accounts(people, rows)
        return with_managers_named(people, rows, self._header, self._columns["manager"])

    def _check_accounts(self, people: list[Employee], rows: list[Row]) -> None:
        if any(meaning.purpose == "discord" for meaning in self._header.meanings.values()):
            self._report.has_discord_column = True
            claims = Counter(person.discord for person in people)
            for person, (row, _) in zip(people, rows, strict=True):
                if person.discord and not discord_id(person.discord):
                    self._report.note("username", row)
                elif person.discord and claims[person.discord] > 1:
                    self._report.note("shared_account", row)

    def _person(self, row: Row) -> Employee | str:
        """Returns the row's person, or the name of the reason why it is skipped."""
        cells = row[1]
        name = self._name(cells)
        if says("vacant", name):
            return "vacant"
        if self._is_note(name, cells):
            return "note"
        if not name:
            return "no_name"
        if self._has_left(name, cells):
            return "left"
        fields = _BLANK | {field: self._field(field, row) for field in self._fields}
        if self._columns["department"] and not fields["department"]:
            self._report.note("no_department", row[0])
        if self._has_two_names and not fields["other_name"]:
            fields["other_name"] = self._in_another_script(name, cells)
        if fields["other_name"] == name:
            fields["other_name"] = ""
        return Employee(**fields | {"name": name})

    def _value(self, purpose: str, cells: list[str]) -> str:
        """Returns the first filled cell for a purpose, unless its row marks it as private."""
        for column in self._columns[purpose]:
            text = tidy(cells[column])
            if text and not (column in self._types and says("private", cells[self._types[column]])):
                self._used.add(column)
                return text
        return ""

    def _name(self, cells: list[str]) -> str:
        whole = self._value("name", cells)
        if not whole:
            joined = joined_name(self._value("first", cells), self._surname(cells))
            return joined or person_name(self._value("display", cells) or self._value("other_name", cells))
        if self._name_is_first and not has_part(whole, last := self._surname(cells)):
            return joined_name(whole, last)
        if self._name_is_last and not has_part(whole, first := self._value("first", cells)):
            return joined_name(first, whole)
        return person_name(whole)

    def _surname(self, cells: list[str]) -> str:
        return f"{self._value('last', cells)} {self._value('second_last', cells)}".strip()

    def _in_another_script(self, name: str, cells: list[str]) -> str:
        """Finds the name in the other script, where a file has both 姓名 and Name, or both in parts."""
        pairs = zip(self._columns["first"], self._columns["last"], strict=False)
        for columns in [*((column,) for column in self._columns["name"]), *pairs]:
            texts = [tidy(cells[column]) for column in columns]
            other = joined_name(*texts) if len(texts) > 1 else person_name(texts[0])
            if other and bool(has_han(other)) != bool(has_han(name)) and not is_identity_number(other):
                self._used.update(columns)
                self._report.kept.setdefault("other_name", [list(map(self._header.label, columns))])
                return other
        return ""

    def _field(self, field: str, row: Row) -> str:
        text: str | None = self._value(field, row[1])
        if not text or (len(text) <= 8 and field != "other_name" and says("nothing_but_a_name", text)):
            return ""
        if field in ("id", "phone", "discord") and (text := number(text)) is None:
            return self._left_blank("rounded", row)
        if field == "discord" and (account := discord_id(text)):
            return account
        if is_identity_number(text):
            return self._left_blank("identity_number", row)
        if (field == "email" and "@" not in text) or (field == "phone" and not any(map(str.isdigit, text))):
            return self._left_blank("no_contact", row)
        if field == "timezone":
            return zone(text) or self._left_blank("no_zone", row)
        if field == "manager":
            return "" if says("vacant", text) else manager_name(text)
        return text

    def _left_blank(self, cause: str, row: Row) -> str:
        self._report.note(cause, row[0])
        return ""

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
        if says("left_remark", name) or any(says(sign, tidy(cells[column])) for column, sign in self._signs):
            return True
        dates = (tidy(cells[column]) for column in self._columns["left_on"] + self._columns["inactive"])
        # Somebody who came back keeps the date of leaving.
        statuses = (tidy(cells[column]) for column in self._columns["status"])
        return any(map(has_passed, dates)) and not any(says("working", status) for status in statuses)

    def _describe(self) -> None:
        """Notes in the report which columns were kept, and which were dropped."""

        def used(purpose: str) -> list[str]:
            return [self._header.label(each) for each in self._columns[purpose] if each in self._used]

        for field in Employee._fields:
            choices = [[label] for label in used(field)]
            if field == "name" and (parts := used("first")[:1] + used("last")[:1] + used("second_last")):
                is_part = self._name_is_first or self._name_is_last
                choices = [used("name")[:1] + parts] if is_part else [*choices, parts]
            if field == "name":
                choices += [[label] for label in used("display")]
            if choices:
                self._report.kept.setdefault(field, choices)
        for column, cell in enumerate(self._header.cells):
            label = self._header.label(column)
            if cell and column not in self._used and label not in self._report.dropped:
                self._report.dropped.append(label)
