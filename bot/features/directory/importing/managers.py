"""A manager's cell may hold an account name or a post's number, which the directory does not keep."""

from collections import Counter, defaultdict

from bot.features.directory.importing.cells import number, tidy
from bot.features.directory.importing.columns import Header
from bot.features.directory.importing.sheets import Row
from bot.features.directory.importing.vocabulary import says
from bot.features.directory.terms import Employee


def with_managers_named(
    people: list[Employee], rows: list[Row], header: Header, manager_columns: list[int]
) -> list[Employee]:
    """Replaces such a cell with the manager's name or, for a namesake, their staff number or email."""
    posts = header.columns_called("post_number")
    # Where the manager's header names posts, nothing else counts: a post's number may equal a staff number.
    is_by_post = posts and any(says("by_post", header.cells[column]) for column in manager_columns)
    handle_columns = posts if is_by_post else header.columns_called("account_name") + posts
    cells = {person.manager for person in people} - {""}
    if not is_by_post:
        cells.difference_update(text for person in people for text in (person.name, person.id, person.email))
    if not cells:
        return people
    holders, mailboxes = defaultdict(set), defaultdict(set)
    for person, (_, row) in zip(people, rows, strict=True):
        for handle in filter(None, (tidy(row[column]) for column in handle_columns)):
            holders[_key(handle)].add(person)
            holders[_key(handle.partition("@")[0])].add(person)
        if person.email and not is_by_post:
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
