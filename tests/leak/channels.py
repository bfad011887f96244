"""Channels with random overwrites, and a private thread, read by search, by recap and by link."""

from tests.leak.markers import Secret, guard_of
from tests.leak.play import Part
from tests.rig.world import READ_HISTORY, VIEW_CHANNEL


class Channels(Part):
    def __init__(self, play):
        super().__init__(play)
        office = self.office
        closed = office.add_channel("people")
        closed.deny(office.server.everyone, VIEW_CHANNEL)
        closed.allow(office.hr, VIEW_CHANNEL)
        self._changing = [play.channels[1], closed]  # everyone keeps #general, to have somewhere to ask
        for channel in self._changing:
            channel.allow(office.bot, VIEW_CHANNEL | READ_HISTORY)
        self._thread = office.add_thread("aside", office.general, True, [office.alice, office.bot])
        play.channels.append(closed)
        play.places += [closed, self._thread]
        self._said = []

    async def start(self):
        for place in self.play.places:
            await self._say(self.office.owner, place)
        await self.office.settle()

    def calls(self, heard, chance):
        place = chance.choice(self.play.places)
        return [
            ("search_server", {"query": chance.choice(["decided", "heard"])}),
            ("read_channel", {"channel": chance.choice([place.name, f"<#{place.id}>"])}),
            ("search_history", {"query": "heard"}),
        ]

    def moves(self):
        return [self.say, self.link, self.overwrite, self.overwrite, self.join_or_leave]

    async def say(self):
        await self._say(self.play.person, self.play.place)

    async def link(self):
        post = self.pick(self._said)
        link = f"https://discord.com/channels/{self.office.server.id}/{post.channel.id}/{post.id}"
        await self.office.mention(self.play.person, f"what is {link}", self.play.place)

    async def overwrite(self):
        channel, play = self.pick(self._changing), self.play
        who = self.pick([self.office.server.everyone, *play.roles, *play.people])
        self.pick([channel.allow, channel.deny])(who, self.pick([VIEW_CHANNEL, READ_HISTORY]))
        await self.office.update_channel(channel)

    async def join_or_leave(self):
        person, thread = self.play.person, self._thread
        await (self.office.leave_thread if person in thread.members else self.office.join_thread)(
            person, thread
        )

    async def _say(self, person, place):
        marker = self.play.mark("message", Secret(channels={guard_of(place)}))
        self._said.append(await self.office.say(person, f"we decided {marker}", place))
