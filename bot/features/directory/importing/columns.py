"""Which row is the header, and which of its columns hold what."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import islice, zip_longest

from bot.features.directory.importing.cells import is_identity_number, tidy
from bot.features.directory.importing.refusal import ImportRefused
from bot.features.directory.importing.sheets import HEADER_WITHIN_ROWS, Row
from bot.features.directory.importing.vocabulary import (
    CONTACTS,
    NAMES,
    Meaning,
    header_key,
    is_private,
    meaning,
    says,
)
from bot.features.directory.terms import Employee, fold, words

LEAVING = ("status", "active", "inactive", "left_on", "remarks")

_CHOOSABLE = (*Employee._fields, "first", "last", "status", "sheet")
_ALSO_OVERRULED = {"name": NAMES, "first": ("name",), "last": ("name",), "status": LEAVING}  # by a choice
_CHOICE = re.compile(r"(?:^|[,;，；])\s*(\w+)\s*[=＝]")
_BY_HAND = -1  # the rank of a column that the admin named
_SAMPLE_CELLS = 50
_FEWEST_ADDRESSES = 3  # that tell a company's domain from a family's
_FRENCH_PHONE_DIGITS = 9

_looks_like_data = re.compile(r"\w@\w|^[A-Za-z]{0,3}[\W\d]{3,}$").search
_is_guid = re.compile(r"[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-").match


def parse_choices(text: str) -> dict[str, str]:
    """Reads the admin's choices: `name=Last, First, phone=` names one column and drops one field."""
    before, *parts = _CHOICE.split(text.strip().rstrip(",;"))
    choices = {key.lower(): value.strip(" \"'“”") for key, value in zip(parts[::2], parts[1::2], strict=True)}
    if unknown := before or next((key for key in choices if key not in _CHOOSABLE), ""):
        raise ImportRefused("bad_choice", choice=unknown)
    return choices


@dataclass
class Header:
    """A row, read as the header of those below it."""

    position: int  # among the sheet's rows
    cells: list[str]
    meanings: dict[int, Meaning]  # by column
    private: set[int]

    @property
    def has_name(self) -> bool:
        return any(each.purpose in NAMES for each in self.meanings.values())

    @property
    def score(self) -> int:
        return len({each.purpose for each in self.meanings.values()}) + self.has_name

    def label(self, column: int) -> str:
        """Names a column for the report. Were a person's row the header, its figures would not show."""
        text = self.cells[column]
        return text if text and not _looks_like_data(text) else f"#{column + 1}"

    def columns_called(self, pattern: str) -> list[int]:
        return [column for column, cell in enumerate(self.cells) if says(pattern, header_key(cell))]


def find_header(rows: list[Row], choices: dict[str, str]) -> Header:
    """Finds the header: the first of the top rows that names the most purposes."""
    best = Header(0, [], {}, set())
    cells_by_number = dict(rows[:HEADER_WITHIN_ROWS])
    for position, (number, cells) in enumerate(rows[:HEADER_WITHIN_ROWS]):
        above = cells_by_number.get(number - 1, [])
        header = _as_header(position, list(map(tidy, cells)), list(map(tidy, above)), choices)
        if header.score > best.score and not _is_somebody(header, rows):
            best = header
    return best


def _is_somebody(header: Header, rows: list[Row]) -> bool:
    """Says whether a row is a person's, whose cells only read like headers: "Employee", "Manager"."""
    names = {column: each for column, each in header.meanings.items() if each.purpose in NAMES}
    if header.score > 4 or not all(each.vague for each in names.values()):
        return False
    around = [rows[at][1] for at in (header.position - 1, header.position + 1) if 0 <= at < len(rows)]
    repeated = any(header.cells[column] in cells[column : column + 1] for column in names for cells in around)
    return repeated or any(map(_looks_like_data, header.cells))


def _as_header(position: int, cells: list[str], above: list[str], choices: dict[str, str]) -> Header:
    """Reads a row as a header. The row above may name groups of columns, and fills in blank headers."""
    if not any(above[1:]):  # a title
        above = []
    header, group, previous = Header(position, [], {}, set()), "", ""
    for column, (cell, over) in enumerate(zip_longest(cells, above[: len(cells)], fillvalue="")):
        group = over or group
        cell = cell or (over if meaning(over) else "")
        header.cells.append(cell)
        found = meaning(cell)
        is_contact = found and found.purpose in CONTACTS and not says("at_work", cell)
        if is_private(cell) or says("private_group", group) or (is_contact and says("relative", previous)):
            header.private.add(column)
        elif found:
            header.meanings[column] = found
        if not (is_contact and column in header.private):
            previous = cell
    if not header.has_name:  # then "English name" is the name
        for column, each in header.meanings.items():
            if each.purpose == "other_name":
                header.meanings[column] = Meaning(True, each.rank, "name")
    for purpose, wanted in choices.items():
        gone = (purpose, *_ALSO_OVERRULED.get(purpose, ()))
        header.meanings = {
            column: each
            for column, each in header.meanings.items()
            if each.purpose not in gone or each.rank == _BY_HAND
        }
        for column, cell in enumerate(header.cells):
            if wanted == f"#{column + 1}" or (header_key(wanted) and header_key(wanted) == header_key(cell)):
                header.meanings[column] = Meaning(False, _BY_HAND, purpose)
    return header


def choose_columns(header: Header, body: list[Row], choices: dict[str, str]) -> dict[str, list[int]]:
    """Chooses the columns, if any, for each purpose. Of several, a person's first filled one counts."""
    _check_choices(header, choices)
    candidates = defaultdict(list)
    for column, found in sorted(header.meanings.items(), key=lambda item: item[1]):
        if found.rank == _BY_HAND or _is_believable(header, column, body):
            candidates[found.purpose].append(column)
    chosen: dict[str, list[int]] = defaultdict(list)
    for purpose, columns in candidates.items():
        firm = [column for column in columns if not header.meanings[column].vague]
        if purpose in LEAVING:
            chosen[purpose] = columns
            continue
        _check_twins(header, columns, body)
        if purpose == "name" and not firm and {"first", "last"} <= candidates.keys():
            chosen["display"] = columns[:1]  # for those who have neither
        elif firm and purpose in (*NAMES, *CONTACTS, "other_name", "discord"):
            chosen[purpose] = firm
        else:
            chosen[purpose] = columns[:1]
    if not chosen["email"] and "email" not in choices:
        unknown = sorted(set(range(len(header.cells))) - header.meanings.keys() - header.private)
        names = [column for purpose in (*NAMES, "display") for column in chosen[purpose]]
        chosen["email"] = [column for column in unknown if _holds_work_emails(header, column, names, body)][
            :1
        ]
    return chosen


def _holds_work_emails(header: Header, column: int, names: list[int], body: list[Row]) -> bool:
    """Says whether all its addresses are at one company's domain, and most bear their own row's name."""
    if not says("any_mail", header.cells[column]) or says("other_meaning", header.cells[column]):
        return False
    rows = [cells for _, cells in body if "@" in cells[column]]
    domains = {fold(tidy(cells[column])).partition("@")[2] for cells in rows}
    if len(rows) < _FEWEST_ADDRESSES or len(domains) > 1 or says("public_mail", domains.pop()):
        return False

    def is_own(cells: list[str]) -> bool:
        mailbox = fold(cells[column]).partition("@")[0]
        return any(len(word) > 1 and word in mailbox for name in names for word in words(cells[name]))

    return sum(map(is_own, rows)) * 2 > len(rows)


def _check_choices(header: Header, choices: dict[str, str]) -> None:
    named = {each.purpose: column for column, each in header.meanings.items() if each.rank == _BY_HAND}
    for purpose, wanted in choices.items():
        if wanted and purpose not in named:
            raise ImportRefused("no_such_column", header=wanted)
        if wanted and named[purpose] in header.private:
            raise ImportRefused("private_column", header=header.label(named[purpose]))


def _check_twins(header: Header, columns: list[int], body: list[Row]) -> None:
    """Refuses two columns that have the same header and different cells."""
    best, *others = columns
    for other in others:
        twins = header_key(header.cells[other]) == header_key(header.cells[best])
        if twins and any(cells[best] != cells[other] for _, cells in body):
            field = header.meanings[best].purpose
            raise ImportRefused(
                "ambiguous", header=header.label(best), one=best + 1, other=other + 1, field=field
            )


def _is_believable(header: Header, column: int, body: list[Row]) -> bool:
    """Says whether the column holds anything, and mostly what its header promises."""
    sample = list(islice(filter(None, (tidy(cells[column]) for _, cells in body)), _SAMPLE_CELLS))
    found = header.meanings[column]
    has_address = any(says("address", cell) for cell in header.cells)

    def is_something_else(text: str) -> bool:
        match found.purpose:
            case "id":
                return is_identity_number(text) or bool(_is_guid(text))
            case "title":
                return says("honorific", text)
            case "manager":
                return not text.isdigit() and (says("yes", text) or says("no", text))
            case "email":
                return found.vague and "@" not in text
            case "phone" if header_key(header.cells[column]) == "fixe":  # also a salary, or a line at home
                return has_address or sum(map(str.isdigit, text)) < _FRENCH_PHONE_DIGITS
            case "location":
                return found.vague and has_address
        return False

    return sum(map(is_something_else, sample)) * 2 < len(sample)


def type_column(header: Header, column: int) -> int | None:
    """Finds the "Phone 1 - Type" that says, row by row, whether "Phone 1 - Value" is private."""
    stem = re.sub("(value|number|address)$", "", header_key(header.cells[column]))
    labels = (f"{stem}type", f"{stem}label", f"{stem}类型")
    return next((other for other, cell in enumerate(header.cells) if header_key(cell) in labels), None)
