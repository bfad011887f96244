"""Looks people up by their number, a term of the index, or their exact name. Nothing here guesses."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bot.features.directory.terms import FIELDS_SQL, Employee, code, numbers_in, squash, turns, words
from bot.store.database import Database
from tools.text import has_han

_BRACKETS = re.compile(r"[(（<]([^()（）<>]+)[)）>]")


@dataclass(frozen=True)
class Roster:
    """The rows of one import. Once it is replaced they go, so a reader checks that it is still live."""

    db: Database
    import_id: int

    async def entries(self, terms: Sequence[str]) -> dict[str, bytes]:
        rows = await self.db.scan(
            "SELECT term, entry FROM staff_terms "
            "WHERE import_id = ? AND term IN (SELECT value FROM json_each(?))",
            (self.import_id, json.dumps(terms)),
        )
        return dict(rows)

    async def entries_starting(self, starts: Sequence[str]) -> list[bytes]:
        rows = await self.db.scan(
            "SELECT entry FROM json_each(?) CROSS JOIN staff_terms "
            "WHERE import_id = ? AND term BETWEEN value AND value || char(0x10ffff)",
            (json.dumps(starts), self.import_id),
        )
        return [entry for (entry,) in rows]

    async def one_of_each(self, field: str, limit: int) -> list[Employee]:
        """Returns one person for each value of a field, the commonest first, from the index alone."""
        rows = await self.db.scan(
            "SELECT substr(entry, 1, 4) FROM staff_terms WHERE import_id = ? AND term BETWEEN ? AND ? "
            "ORDER BY length(entry) DESC LIMIT ?",
            (self.import_id, f"{field}:", f"{field};", limit),
        )
        numbers = numbers_in(first for (first,) in rows)
        people = await self.people(list(numbers))
        return [people[number] for number in numbers if number in people]

    async def people(self, numbers: Sequence[int]) -> dict[int, Employee]:
        """Reads rows by their numbers."""
        if not numbers:
            return {}
        rows = await self.db.scan(
            f"SELECT number, {FIELDS_SQL} FROM staff_people "
            "WHERE import_id = ? AND number IN (SELECT value FROM json_each(?))",
            (self.import_id, json.dumps(numbers)),
        )
        return {number: Employee(*fields) for number, *fields in rows}

    async def named(self, text: str) -> dict[int, Employee]:
        """Finds whom a text names, or all namesakes. "Ann Lee (E12)" is tried whole, then in parts."""
        for part in dict.fromkeys([text, *_BRACKETS.findall(text), _BRACKETS.sub("", text)]):
            if not (parts := words(part)):
                continue
            terms = [f"{kind}:{whole}" for kind in ("name", "other_name") for whole in turns(parts)]
            entries = await self.entries([f"code:{code(part)}", *terms])
            people = await self.people(list(numbers_in(entries.values())))
            for found in _surest_first(part, people):
                if found:
                    return found
            # Only the index knows that 王伟, who is called David, is David Wang.
            by_other_name = numbers_in([entries.get(f"other_name:{squash(part)}", b"")])
            if found := {number: people[number] for number in by_other_name if number in people}:
                return found
        return {}

    async def reports_of(self, number: int, person: Employee) -> set[int]:
        """Finds those whose manager's cell names this person and no namesake."""
        whole = {*names_of(person), *turns(words(person.name)), code(person.id), code(person.email)}
        parts = (code(person.id), squash(person.other_name))  # of "Ann Lee (E12)" and "David Wang"
        terms = [f"manager:{text}" for text in whole if text] + [
            f"manager word:{text}" for text in parts if text
        ]
        candidates = numbers_in((await self.entries(terms)).values())
        people = await self.people(list(candidates))
        cells = {one.manager for one in people.values()}
        theirs = {cell for cell in cells if list(await self.named(cell)) == [number]}
        return {n for n, one in people.items() if one.manager in theirs and n != number}


def _surest_first(text: str, people: Mapping[int, Employee]) -> Iterator[dict[int, Employee]]:
    """Yields those whom the text names by code, by name, by a number without its zeros, and by any name."""
    as_code, wholes = code(text), set(turns(words(text)))
    yield {n: one for n, one in people.items() if as_code in (code(one.id), code(one.email))}
    yield {n: one for n, one in people.items() if squash(one.name) == squash(text)}
    yield {n: one for n, one in people.items() if as_code == code(one.id).lstrip("0")}
    yield {n: one for n, one in people.items() if wholes & set(names_of(one))}


def names_of(person: Employee) -> list[str]:
    """Returns the name, the other name and the Chinese part of one like 王伟 (David), without spaces."""
    chinese = filter(has_han, words(person.name))
    return [name for name in (squash(person.name), squash(person.other_name), *chinese) if name]
