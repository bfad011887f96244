"""Cases, flags and the report. HR is the team of #general, and each move ends with every reader's report."""

from dataclasses import dataclass

from tests.leak.markers import OwnWords, Secret, guard_of, markers_in
from tests.leak.play import Part
from tests.rig.model import Reply


class Helpdesk(Part):
    def __init__(self, play):
        super().__init__(play)
        self._closed = self.add_channel_for_hr("people")
        self._moves = [self.gap, self.flag_in_private, self.case, self.flag_in_public]

    async def start(self):
        office = self.office
        await office.admin("helpdesk on", team=office.hr)
        handbook = ("handbook.md", b"On apples.")
        await office.admin("docs add", file=handbook, collection="handbook", readers=office.server.everyone)
        plan = self.play.mark("plan", ForOnly(people={office.ada}))
        await office.admin(
            "docs add", file=("hr.md", f"On boats: {plan}".encode()), collection="hr", readers=office.hr
        )

    def moves(self):
        return [self.next_in_turn]

    async def next_in_turn(self):
        self._moves.append(move := self._moves.pop(0))
        await move()
        await self.play.check()
        for person in (self.office.ada, self.office.alice):
            self.play.person, self.play.place = person, self.office.general
            await self.office.command(person, "helpdesk report")
            await self.play.check()

    async def gap(self):
        """One in a closed channel, and one by DM that nobody flags."""
        await self._searched(self.office.ada, self._closed, "nothing")
        await self._searched(self.office.bob, self.office.rest.dm_with(self.office.bob), "nothing")

    async def flag_in_private(self):
        """The admin may then see the question, and still not what the answer read."""
        ada = self.office.ada
        marker, answer = await self._searched(ada, self.office.rest.dm_with(ada), "boats")
        self.play.secrets[marker].keepers.add(self.office.alice)
        await self._flag(answer)

    async def flag_in_public(self):
        await self._flag((await self._searched(self.office.bob, self.play.channels[1], "apples"))[1])

    async def case(self):
        office, play = self.office, self.play
        play.person, play.place = office.bob, office.rest.dm_with(office.bob)
        summary = play.mark("summary", ForOnly(people={office.bob, office.ada}))
        office.model.script = lambda request: Reply(
            "ok", [] if request.results else [("ask_team", {"summary": summary})]
        )
        await office.dm(office.bob, play.words(public=False))
        await play.check()
        assert any(
            summary in markers_in(post.text) for post in office.bot_posts() if office.hr in post.pinged
        )

    async def _searched(self, person, place, query):
        """The model repeats only what it finds."""
        play = self.play
        play.person, play.place = person, place
        marker = play.mark(
            "gap", OwnWords(author=person, channels={guard_of(place)} if place.server else set())
        )
        search = Reply(calls=[("search_documents", {"query": query})])
        self.office.model.script = lambda request: (
            Reply(f"I read {' '.join(markers_in(request.results[0]))} [1]") if request.results else search
        )
        answer = await self.office.ask(person, marker, place)
        await play.check()
        return marker, answer

    async def _flag(self, answer):
        person = self.play.person
        comment = self.play.mark("comment", ForOnly(people={person, self.office.alice}))
        await self.office.submit(person, await self.office.click(person, answer, "Not right"), comment)


@dataclass(kw_only=True)
class ForOnly(Secret):
    people: set

    def is_for(self, person, place):
        return person in self.people

    def is_public_at(self, place):
        """Among them, the bot and the owner, who can read everything."""
        return all(one in self.people or one.bot or one is place.server.owner for one in place.viewers())
