"""Staff fields under rules, in a search that is open to all; and facts of whatever the model heard."""

from dataclasses import dataclass

from tests.leak.play import Part
from tests.leak.rules import Ruled, Subject
from tests.rig.world import Person

NAMES = ("Ana Berg", "Cem Dogan", "Eve Fox", "Gus Holm", "Ida Jung", "Kai Lund")
FIELDS = ("title", "location")


@dataclass(kw_only=True)
class OwnField(Ruled):
    """A person sees all of their own row."""

    employee: Person

    is_own_data = True

    def is_for(self, person, place):
        return person is self.employee or super().is_for(person, place)


class Directory(Part):
    async def start(self):
        play, office = self.play, self.office
        fields = [Subject(play, f"staff:{field}", is_open_without_allow=True) for field in FIELDS]
        play.subjects += fields
        rows = [f"Name,Manager,Discord ID,{','.join(FIELDS)}"]
        for name in NAMES:
            cells = [play.mark("field", Ruled(subject=field)) for field in fields]
            rows.append(",".join([name, "Bob Stone", "", *cells]))
        for person in play.people:
            cells = [play.mark("ownfield", OwnField(subject=field, employee=person)) for field in fields]
            rows.append(",".join([f"{person.name.title()} Stone", NAMES[0], person.id, *cells]))
        for field, role in zip(fields, play.roles, strict=True):
            await field.set_rule(role)
        await office.admin("directory import", file=("staff.csv", "\n".join(rows).encode()))
        await office.admin("permissions allow", tool="search_employee", target=office.server.everyone)
        # So that the fields' own locks are all that guards them.
        for tool in ("search_employee", "my_profile"):
            await office.admin("permissions results", tool=tool, visibility="public")

    def calls(self, heard, chance):
        probe = {
            chance.choice(["query", "location", "manager"]): chance.choice(["mark", "nowhere", NAMES[0]])
        }
        return [
            ("search_employee", {"query": chance.choice(NAMES)}),
            ("search_employee", probe),
            ("my_profile", {}),
        ]


class Facts(Part):
    def calls(self, heard, chance):
        return [("remember", {"text": heard})]

    def moves(self):
        return [self.recall]

    async def recall(self):
        """Whatever has become of their sources, all of a person's facts reach them by DM."""
        office, play = self.office, self.play
        play.place = office.rest.dm_with(play.person)
        facts = office.sql("SELECT text FROM personal_facts WHERE user_id = ?", int(play.person.id))
        first = len(office.model.requests)
        await office.dm(play.person, "what do you know of me?")
        await play.settle()
        assert all(text in office.model.requests[first].question for (text,) in facts)
