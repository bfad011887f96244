"""Whom a text names exactly: a manager's cell, or what an admin typed. Nothing here guesses."""

import re
from collections.abc import Iterator, Mapping

from bot.features.directory.store import Directory
from bot.features.directory.terms import Employee, code, numbers_in, squash, turns, words
from tools.text import has_han

_BRACKETS = re.compile(r"[(（<]([^()（）<>]+)[)）>]")


async def named(staff: Directory, import_id: int, text: str) -> dict[int, Employee]:
    """Finds whom a text names, or all namesakes. "Ann Lee (E12)" is tried whole, then in parts."""
    for part in dict.fromkeys([text, *_BRACKETS.findall(text), _BRACKETS.sub("", text)]):
        if not (parts := words(part)):
            continue
        terms = [f"{kind}:{whole}" for kind in ("name", "other_name") for whole in turns(parts)]
        entries = await staff.entries(import_id, [f"code:{code(part)}", *terms])
        people = await staff.people(import_id, list(numbers_in(entries.values())))
        for found in _surest_first(part, people):
            if found:
                return found
        # Only the index knows that 王伟, who is called David, is David Wang.
        by_other_name = numbers_in([entries.get(f"other_name:{squash(part)}", b"")])
        if found := {number: people[number] for number in by_other_name if number in people}:
            return found
    return {}


def _surest_first(text: str, people: Mapping[int, Employee]) -> Iterator[dict[int, Employee]]:
    as_code, wholes = code(text), set(turns(words(text)))
    yield {n: one for n, one in people.items() if as_code in (code(one.id), code(one.email))}
    yield {n: one for n, one in people.items() if squash(one.name) == squash(text)}
    yield {n: one for n, one in people.items() if as_code == code(one.id).lstrip("0")}
    yield {n: one for n, one in people.items() if wholes & set(names_of(one))}


def names_of(person: Employee) -> list[str]:
    """Returns the name, the other name and the Chinese part of one like 王伟 (David), without spaces."""
    chinese = filter(has_han, words(person.name))
    return [name for name in (squash(person.name), squash(person.other_name), *chinese) if name]


async def reports_of(staff: Directory, import_id: int, number: int, person: Employee) -> set[int]:
    """Finds those whose manager's cell names this person and no namesake."""
    whole = {*names_of(person), *turns(words(person.name)), code(person.id), code(person.email)}
    parts = (code(person.id), squash(person.other_name))  # of "Ann Lee (E12)" and "David Wang"
    terms = [f"manager:{text}" for text in whole if text] + [f"manager word:{text}" for text in parts if text]
    candidates = numbers_in((await staff.entries(import_id, terms)).values())
    people = await staff.people(import_id, list(candidates))
    cells = {one.manager for one in people.values()}
    theirs = {cell for cell in cells if list(await named(staff, import_id, cell)) == [number]}
    return {n for n, one in people.items() if one.manager in theirs and n != number}
