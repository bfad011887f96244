"""Rows of the directory as one asker may see them, with the label and the audit's record of what was read."""

from collections.abc import Iterable, Mapping

from bot.access.labelled import Labelled, Returned
from bot.access.labels import PLAIN, Label, person_lock
from bot.access.viewer import Viewer
from bot.features.directory.fields import FieldAccess
from bot.features.directory.links import Linked
from bot.features.directory.roster import Roster
from bot.features.directory.search import EXACT, NEAR, QUERIED, Search, Tier
from bot.features.directory.terms import Employee, code, codes, squash
from tools.base import Json

PAGE_SIZE = 10
MAX_LISTED = 50  # departments, locations or reports

_LISTED_FIELDS = ("department", "location")


class Results:
    """Builds the result of one call, and notes which fields and people went into it."""

    def __init__(self, roster: Roster, viewer: Viewer) -> None:
        self._roster, self._access = roster, FieldAccess(viewer)
        self._fields_read: set[str] = set()
        self._returned: list[Returned] = []

    async def of_search(self, query: str, filters: Mapping[str, str], offset: int) -> Labelled[Json]:
        tiers = await Search(self._roster, self._access.closed).find(query, filters)
        result = await self._page(tiers, offset)
        self._fields_read.update(filters)
        if query and (offset or not tiers or "next_offset" in result):  # what matched may not be on this page
            self._fields_read.update(QUERIED, ("id", "email"))
        if closed := sorted(self._access.closed.intersection(filters)):
            result["note"] = f"This person may not search by {' or '.join(closed)}. Say so."
        elif not tiers:
            for field in [field for field in _LISTED_FIELDS if field in filters] or _LISTED_FIELDS:
                result |= await self._existing(field)
        return self._labelled(result)

    async def of_profile(self, own: Linked, user_id: int) -> Labelled[Json]:
        """Describes a person's own row in full. Of other people, rules on fields hold as in a search."""
        me = own.employee
        result: Json = {field: value for field, value in me._asdict().items() if value and field != "manager"}
        self._returned.append(Returned(me.name))
        managers = await self._roster.named(me.manager)
        if len(managers) == 1 and own.number not in managers:
            (result["manager"],) = self._introduced(managers.values())
        elif list(managers) != [own.number] and (name := await self._manager_shown(me.manager)):
            result["manager"] = {"name": name}  # not in the file, or one of several namesakes
        if "manager" not in self._access.closed:
            numbers = sorted(await self._roster.reports_of(own.number, me))
            reports = await self._roster.people(numbers[:MAX_LISTED])
            result["reports"] = self._introduced(reports.values())
            self._fields_read.add("manager")
            if len(numbers) > MAX_LISTED:
                result["total_reports"] = len(numbers)
        # Their own phone stays theirs alone under a rule, even where this tool's results are public.
        is_guarded = not self._access.ruled.isdisjoint(result)
        return self._labelled(result, Label.of(person_lock(user_id)) if is_guarded else PLAIN)

    def _labelled(self, result: Json, label: Label = PLAIN) -> Labelled[Json]:
        return Labelled(result, label | self._access.label(self._fields_read), self._returned)

    def _shown(self, person: Employee, fields: Iterable[str] = Employee._fields) -> dict[str, str]:
        closed = self._access.closed
        shown = {
            field: value for field in fields if field not in closed and (value := getattr(person, field))
        }
        self._fields_read.update(shown)
        self._returned.append(Returned(person.name))
        return shown

    def _introduced(self, people: Iterable[Employee]) -> list[dict[str, str]]:
        return [self._shown(person, ("name", "title")) for person in people]

    async def _manager_shown(self, cell: str) -> str:
        """Returns the cell, or only a name if it holds an email or a staff number that a rule guards."""
        if not cell or self._access.ruled.isdisjoint(("id", "email")):
            return cell
        managers = await self._roster.named(cell)
        if len(names := {manager.name for manager in managers.values()}) == 1:
            return names.pop()
        is_code = any(code(cell) in codes(manager) for manager in managers.values())
        return "" if is_code or "@" in cell or any(map(str.isdigit, cell)) else cell

    async def _page(self, tiers: list[Tier], offset: int) -> Json:
        """Shows the matches from `offset` on, across tiers. `total` counts only the best kind of match."""
        qualities: dict[int, str] = {}
        count = 0
        for quality, numbers in tiers:
            start, end = max(offset - count, 0), max(offset + PAGE_SIZE - count, 0)
            qualities |= dict.fromkeys(sorted(numbers)[start:end] if end else (), quality)
            count += len(numbers)
        people = await self._roster.people(list(qualities))
        matches = []
        for number, quality in qualities.items():
            if person := people.get(number):
                shown = self._shown(person._replace(manager=await self._manager_shown(person.manager)))
                matches.append(shown if quality == EXACT else shown | {"match": quality})
        total = sum(len(numbers) for quality, numbers in tiers if quality == tiers[0][0])
        result: Json = {"matches": matches, "total": total}
        if count > total:
            result["partial_matches"] = count - total
        if offset + PAGE_SIZE < count:
            result["next_offset"] = offset + PAGE_SIZE
        if NEAR in qualities.values():
            result["note"] = "Nobody matches exactly. Say so: these are only spelt or pronounced alike."
        return result

    async def _existing(self, field: str) -> Json:
        """Lists the largest departments or locations, so that the model can retry in the file's own words."""
        if field in self._access.closed:
            return {}
        # Twice as many, since München is filed under two spellings.
        people = await self._roster.one_of_each(field, 2 * MAX_LISTED + 1)
        values = list({squash(value): value for one in people if (value := getattr(one, field))}.values())
        if not values:
            return {}
        self._fields_read.add(field)
        return {f"{field}s": values[:MAX_LISTED]} | ({f"more_{field}s": True} if values[MAX_LISTED:] else {})
