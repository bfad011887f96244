"""What the model is told of a document's tables."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from bot.text.passages import Passage
from bot.text.tables import from_table
from tools.base import Json

MAX_DESCRIPTION_CHARACTERS = 3000  # of all the tables in one result


class TableOutline(NamedTuple):
    """Describes one table. It travels and is stored as JSON."""

    number: int
    heading: str
    first: int  # the position of its first passage
    passages: int
    rows: int
    columns: list[str]
    kinds: Sequence[str] = ()  # of a spreadsheet's columns
    notes: Sequence[str] = ()  # on what was left out of a spreadsheet's sums, or is in doubt

    @property
    def name(self) -> str:
        return f"t{self.number}"


def by_table(passages: Sequence[Passage]) -> Iterator[tuple[TableOutline, list[str]]]:
    """Yields each table as its passages show it, with their texts."""
    positions: dict[int, list[int]] = {}
    for position, passage in enumerate(passages):
        if passage.table:
            positions.setdefault(passage.table, []).append(position)
    for number, held in positions.items():
        texts = [passages[position].text for position in held]
        top = _header_lines(texts)
        rows = sum(text.count("\n") + 1 - top for text in texts)
        header, _ = from_table(texts[0])
        yield TableOutline(number, passages[held[0]].heading, held[0], len(held), rows, header), texts


def _header_lines(texts: list[str]) -> int:
    """Counts the lines that each passage repeats, as a header may have several rows."""
    pairs = zip(texts[0].split("\n")[:-1], texts[-1].split("\n"), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs))) if len(texts) > 1 else 2


def described(tables: Iterable[tuple[TableOutline, Json]]) -> list[Json | str]:
    """Describes each table, with more fields of its own, in as much detail as there is room for."""
    descriptions: list[Json | str] = []
    room = MAX_DESCRIPTION_CHARACTERS
    for table, more in tables:
        brief = {"table": table.name, "heading": table.heading, "row_count": table.rows, **more}
        columns = dict(zip(table.columns, table.kinds, strict=False)) or table.columns
        choices = [
            brief | {"columns": shown} for shown in (columns, table.columns, [*table.columns[:20], "…"])
        ]
        if not (fitting := [one for one in choices if _size(one) <= room]):
            return [*descriptions, "There are more tables."]
        descriptions.append(fitting[0])
        room -= _size(fitting[0])
    return descriptions


def _size(description: Json) -> int:
    return len(json.dumps(description, ensure_ascii=False))
