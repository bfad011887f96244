"""A manager's cell may hold an account name or a post's number, which the directory does not keep."""

from collections import Counter, defaultdict
from typing import NamedTuple

from bot.features.directory.importing.cells import number, tidy
from bot.features.directory.importing.columns import Header
from bot.features.directory.importing.sheets import Row
from bot.features.directory.importing.vocabulary import header_key, says
from bot.features.directory.terms import Employee


class Handles(NamedTuple):
    """The columns in which a manager's cell is looked up."""

    columns: list[int]
    are_posts: bool  # the manager's header says so, and a post's number may equal somebody's staff number


def handle_columns(header: Header, manager_columns: list[int]) -> Handles:
    def headed(pattern: str) -> list[int]:
        return [column for column, cell in enumerate(header.cells) if says(pattern, header_key(cell))]

    posts = headed("post_number")
    if posts and any(says("by_post", header.cells[column]) for column in manager_columns):
        return Handles(posts, True)
    return Handles(headed("account_name") + posts, False)


def with_managers_named(people: list[Employee], rows: list[Row], handles: Handles) -> list[Employee]:
    """Replaces such a cell with the manager's name or, for a namesake, their staff number or email."""
    cells = {person.manager for person in people} - {""}
    if not handles.are_posts:
        cells.difference_update(text for person in people for text in (person.name, person.id, person.email))
    if not cells:
        return people
    holders, mailboxes = defaultdict(set), defaultdict(set)
    for person, (_, row) in zip(people, rows, strict=True):
        for handle in filter(None, (tidy(row[column]) for column in handles.columns)):
            holders[_key(handle)].add(person)
            holders[_key(handle.partition("@")[0])].add(person)
        if person.email and not handles.are_posts:
            mailboxes[person.email.partition("@")[0].lower()].add(person)
    namesakes = Counter(person.name.casefold() for person in people)
    named = {}
    for cell in cells:
        # alee is alee@example.com, but "David" may be any David.
        if len(found := holders[_key(cell)] or mailboxes[cell]) == 1:
            (manager,) = found
            is_unique = namesakes[manager.name.casefold()] == 1
            named[cell] = manager.name if is_unique else manager.id or manager.email or manager.name
    return [one._replace(manager=named[one.manager]) if one.manager in named else one for one in people]


def _key(handle: str) -> str:
    """Returns a handle as it is compared: without case or a Windows domain."""
    return (number(handle) or handle).rpartition("\\")[2].casefold()
