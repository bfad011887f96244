"""Files people under their search terms, which terms.py describes."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from bot.features.directory.importing.cells import person_name
from bot.features.directory.importing.pinyin import readings, sounds
from bot.features.directory.terms import NUMBERS, SOUNDS, Employee, code, codes, pieces, spelt_out, words
from tools.text import has_han


def build_index(people: list[Employee]) -> Iterator[tuple[str, bytes]]:
    """Yields the terms and their entries, in the order in which the database stores them."""
    numbers: dict[str, list[int]] = defaultdict(list)
    spellings: set[str] = set()

    def terms(kind: str, text: str) -> set[str]:
        wholes, parts = _spell(text, is_name=kind in ("name", "other_name", "manager"))
        spellings.update(wholes, parts)
        return {f"{kind}:{whole}" for whole in wholes} | {f"{kind} word:{part}" for part in parts}

    shared_terms = cache(terms)
    managers = _managers(people)

    @cache
    def manager_terms(text: str) -> set[str]:
        """Files a team under its manager's name, email and number, whichever the file has."""
        manager = managers.get(text)
        handles = (text, manager.id, manager.email) if manager else (text,)
        by_name = terms("manager", manager.name if manager else text) if manager or "@" not in text else set()
        return by_name | {f"manager:{code(each)}" for each in handles if each}

    for number, person in enumerate(people):
        for group in (
            terms("name", person.name),
            {term for name in _other_names(person) for term in terms("other_name", name)},
            {f"code:{each}" for each in codes(person)},
            shared_terms("title", person.title),
            shared_terms("department", person.department),
            shared_terms("location", person.location),
            manager_terms(person.manager),
        ):
            for term in group:
                numbers[term].append(number)

    texts = _by_length(spellings)
    if any(has_han(person.name) for person in people):
        texts[SOUNDS] = sounds()
    for term in sorted([*numbers, *texts]):
        yield term, texts[term].encode() if term in texts else array(NUMBERS, numbers[term]).tobytes()


def _spell(text: str, is_name: bool) -> tuple[set[str], set[str]]:
    """Returns the spellings of the whole text, and those of its words."""
    runs = words(text)
    wholes, parts = {"".join(runs)}, {run for run in runs if not has_han(run)}
    for run in () if text.isascii() else filter(has_han, runs):
        parts.update(run, pieces(run))
        if is_name:
            wholes.add(run)  # of "张三 (Sam)"
            for surname, given_name in readings(run):
                wholes.add(surname + given_name)
                parts.update((surname, given_name))
    if is_name and len(runs) > 2:
        wholes.add(runs[0] + runs[-1])  # without middle names
    if (spelt := spelt_out(text)) != text:
        more_wholes, more_parts = _spell(spelt, is_name)
        wholes, parts = wholes | more_wholes, parts | more_parts
    return wholes - {""}, parts - {""}


def _other_names(person: Employee) -> list[str]:
    """Adds the surname to another name: 王伟, called David, is David Wang, and Bob is Bob Lee."""
    if not person.other_name:
        return []
    runs = words(person.name)
    if runs and has_han(runs[0]):
        surnames = {surname for surname, _ in readings(runs[0])}
    else:
        surnames = {runs[-1]} if len(runs) > 1 else set()
    is_given_name = len(words(person.other_name)) == 1 and not has_han(person.other_name)
    return [person.other_name, *(f"{person.other_name} {surname}" for surname in surnames if is_given_name)]


def _managers(people: list[Employee]) -> dict[str, Employee]:
    """Finds who each manager's cell stands for, where that is one person."""
    cells = {person.manager for person in people} - {""}
    keys = {cell: person_name(cell).casefold() for cell in cells}
    wanted = set(keys.values())
    found = defaultdict(list)
    for person in people:
        for key in wanted.intersection(map(str.casefold, (person.id, person.email, person.name))):
            found[key].append(person)
    return {cell: found[key][0] for cell, key in keys.items() if len(found[key]) == 1}


def _by_length(spellings: set[str]) -> dict[str, str]:
    lists = defaultdict(list)
    for spelling in filter(str.isalpha, spellings):
        lists[f"length:{len(spelling)}"].append(spelling)
    return {term: "\n".join(alike) for term, alike in lists.items()}
