"""Who of the old directory is who of the new one: for the report, and so that links follow their people."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable

from bot.features.directory.importing.cells import discord_id
from bot.features.directory.importing.report import ImportReport
from bot.features.directory.links import LinkChanges
from bot.features.directory.roster import names_of
from bot.features.directory.terms import Employee, code, squash, words


def _staff_number(person: Employee) -> str:
    return code(person.id).lstrip("0")  # a spreadsheet may have dropped the zeros


def _email(person: Employee) -> str:
    return code(person.email)


def _discord_id(person: Employee) -> str:
    return person.discord and discord_id(person.discord)


_CODES = (_staff_number, _email, _discord_id)
_KEYS: tuple[Callable[[Employee], Hashable], ...] = (
    *_CODES,
    lambda person: squash(person.name),
    lambda person: (squash(person.name), person.department),
)


def compare(old: list[Employee], new: list[Employee], report: ImportReport) -> LinkChanges:
    """Notes in the report who came, left or changed, and returns what that does to the links."""
    moved = _follow(old, new)
    stayed = set(moved)
    report.replaced = len(old)
    if old:
        report.change("added", [one.name for number, one in enumerate(new) if number not in stayed])
        report.change("removed", [one.name for one, now in zip(old, moved, strict=True) if now is None])
        pairs = ((one, new[now]) for one, now in zip(old, moved, strict=True) if now is not None)
        report.change("changed", [after.name for before, after in pairs if before != after])
    before, after = _claims(old), _claims(new)
    unchanged = {user_id for user_id, number in before.items() if after.get(user_id, -1) == moved[number]}
    report.discord_ids = len(after)
    ended = [claim for claim in before.items() if claim[0] not in unchanged]
    begun = [claim for claim in after.items() if claim[0] not in unchanged]
    return LinkChanges(moved, ended if report.has_discord_column else [], begun)


def _claims(people: list[Employee]) -> dict[int, int]:
    """Returns the rows by the Discord id that they give. An id that two rows give links neither."""
    rows = _grouped(people, range(len(people)), _discord_id)
    return {int(str(user_id)): numbers[0] for user_id, numbers in rows.items() if len(numbers) == 1}


def _follow(old: list[Employee], new: list[Employee]) -> list[int | None]:
    """Finds each old row's new number. In doubt there is none: a wrong link would show another's row."""
    same = _grouped(new, reversed(range(len(new))), lambda person: person) if old else {}
    moved = [same[person].pop() if same.get(person) else None for person in old]
    unclaimed = set(range(len(new))) - set(moved)
    for key in _KEYS:
        lost = [number for number, now in enumerate(moved) if now is None]
        if not lost or not unclaimed:
            break
        candidates, namesakes = _grouped(new, unclaimed, key), Counter(key(old[number]) for number in lost)
        for number in lost:
            value = key(old[number])
            found = candidates.get(value, [])
            if len(found) == namesakes[value] == 1 and _is_same_person(old[number], new[found[0]]):
                moved[number] = found[0]
                unclaimed.remove(found[0])
    return moved


def _is_same_person(before: Employee, after: Employee) -> bool:
    """Says whether two signs agree. One could have passed to a successor, or to a namesake."""
    agree = [key(before) == key(after) for key in _CODES if key(before) and key(after)]
    if not any(agree):  # with nothing but a name to go by, that must do
        return not agree and squash(before.name) == squash(after.name)
    shared = {*words(before.name), *names_of(before)} & {*words(after.name), *names_of(after)}
    return sum(agree) + bool(shared) >= 2


def _grouped(
    people: list[Employee], numbers: Iterable[int], key: Callable[[Employee], Hashable]
) -> dict[Hashable, list[int]]:
    groups = defaultdict(list)
    for number in numbers:
        if value := key(people[number]):
            groups[value].append(number)
    return groups
