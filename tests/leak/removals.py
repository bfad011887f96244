"""Sources that are read by DM and then removed. What was read from them stays shut."""

from tests.leak.markers import Secret
from tests.leak.play import Part
from tests.leak.rules import Ruled, Subject
from tests.rig.world import READ_HISTORY, VIEW_CHANNEL


class _Removal(Part):
    async def _ask(self, *calls):
        play = self.play
        play.place, play.next_calls = self.office.rest.dm_with(play.person), list(calls)
        await self.office.dm(play.person, "go on")
        await play.check()


class RemadeCollection(_Removal):
    """Each new collection has the name of the last one, and is for the person who read that."""

    _subject = None

    def moves(self):
        return [self.remake]

    async def remake(self):
        office, play = self.office, self.play
        play.person = office.ada
        if self._subject:
            await office.admin_confirms("docs remove", name="plans.md", collection="plans")
            self._subject.allowed.clear()
        self._subject = Subject(play, "docs:plans")
        self._subject.allowed[office.hr, None] = True
        text = f"On mergers: {play.mark('plan', Ruled(subject=self._subject))}."
        await office.admin(
            "docs add", file=("plans.md", text.encode()), collection="plans", readers=office.hr
        )
        await self._ask(("search_documents", {"query": "mergers"}))


class DeletedChannel(_Removal):
    def moves(self):
        return [self.read_and_delete]

    async def read_and_delete(self):
        office, play = self.office, self.play
        channel = await office.create_channel("project")
        channel.deny(office.server.everyone, VIEW_CHANNEL)
        for reader in (play.person, office.bot):
            channel.allow(reader, VIEW_CHANNEL | READ_HISTORY)
        await office.update_channel(channel)
        await office.say(
            office.owner, f"we chose {play.mark('project', Secret(channels={channel}))}", channel
        )
        await office.settle()
        await self._ask(("read_channel", {"channel": "project"}))
        await self._ask()  # this answer only inherits the lock
        if self.pick([True, False]):
            channel.deny(play.person, VIEW_CHANNEL)
            await office.update_channel(channel)
        await office.delete_channel(channel)
        await office.settle()
        await self._ask()
