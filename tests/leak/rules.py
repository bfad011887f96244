"""Random `/permissions`, and what follows from them for a tool, a collection or a field."""

from dataclasses import dataclass

from tests.leak.markers import Secret
from tests.rig.world import Person


class Subject:
    """One thing that rules can name. A scope is a channel, or None for the server."""

    def __init__(self, play, name, is_open_without_allow=False):
        self.name = name
        self.allowed = {}  # by role and scope
        self._public = {}  # by scope
        self._play = play
        self._is_open_without_allow = is_open_without_allow

    def may_use(self, person, place):
        held = self._play.office.server.members[person]
        verdicts = {
            on for (role, scope), on in self.allowed.items() if role in held and scope in _scopes(place)
        }
        if verdicts:
            return verdicts == {True}
        return self._is_open_without_allow and not any(self.allowed.values())

    def is_public_at(self, place):
        return next((self._public[scope] for scope in _scopes(place) if scope in self._public), False)

    async def set_rule(self, role, scope=None, allow=True):
        self.allowed[role, scope] = allow
        await self._command("allow" if allow else "deny", scope, target=role)

    async def change(self):
        play, pick = self._play, self._play.chance.choice
        scope = pick([None, *play.channels])
        if play.chance.random() < 0.6:
            await self.set_rule(pick(play.roles), scope, pick([True, True, False]))
        else:
            self._public[scope] = public = pick([True, False])
            await self._command("results", scope, visibility="public" if public else "private")

    async def _command(self, verb, scope, **options):
        where = {"channel": scope} if scope else {}
        await self._play.office.admin(f"permissions {verb}", tool=self.name, **options, **where)


@dataclass(kw_only=True)
class Ruled(Secret):
    """It is for whoever the rules allow; with `fetched_for`, for that person only."""

    subject: Subject
    fetched_for: Person | None = None

    def is_for(self, person, place):
        return self.fetched_for in (None, person) and self.subject.may_use(person, place)

    def is_public_at(self, place):
        return self.subject.is_public_at(place)

    def is_open(self, members):
        """A rule that shows it in an open channel does not make it less confidential."""
        return False


def _scopes(place):
    """Nearest first."""
    return [place.parent or place, None] if place.server else [None]
