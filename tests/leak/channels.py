"""Text and voice channels with random overwrites, and a private thread, read by search, recap and link."""

from tests.leak.markers import Leak, Secret, can_read, guard_of, markers_in
from tests.leak.play import Part
from tests.rig.world import CONNECT, READ_HISTORY, VIEW_CHANNEL


class Channels(Part):
    def __init__(self, play):
        super().__init__(play)
        office = self.office
        closed = office.add_channel("people")
        closed.deny(office.server.everyone, VIEW_CHANNEL)
        closed.allow(office.hr, VIEW_CHANNEL)
        voice = office.add_voice_channel("huddle")
        voice.deny(office.server.everyone, CONNECT)
        voice.allow(office.hr, CONNECT)
        self._changing = [
            play.channels[1],
            closed,
            voice,
        ]  # everyone keeps #general, to have somewhere to ask
        for channel in self._changing:
            channel.allow(office.bot, VIEW_CHANNEL | READ_HISTORY | CONNECT)
        self._thread = office.add_thread("aside", office.general, True, [office.alice, office.bot])
        play.channels.append(closed)
        play.places += [closed, voice, self._thread]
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
        self.pick([channel.allow, channel.deny])(who, self.pick([VIEW_CHANNEL, READ_HISTORY, CONNECT]))
        await self.office.update_channel(channel)

    async def join_or_leave(self):
        person, thread = self.play.person, self._thread
        await (self.office.leave_thread if person in thread.members else self.office.join_thread)(
            person, thread
        )

    async def _say(self, person, place):
        marker = self.play.mark("message", Secret(channels={guard_of(place)}, author=person))
        self._said.append(await self.office.say(person, f"we decided {marker}", place))


class ClosedHistory(Part):
    """All can view these two channels. Only HR reads back in one, and all but Leads in the other."""

    def __init__(self, play):
        super().__init__(play)
        office = self.office
        self._channels = concerns, notes = office.add_channel("concerns"), office.add_channel("notes")
        concerns.deny(office.server.everyone, READ_HISTORY)
        for reader in (office.hr, office.bot):
            concerns.allow(reader, READ_HISTORY)
        notes.deny(play.roles[1], READ_HISTORY)
        play.places += self._channels

    async def start(self):
        for channel in self._channels:
            marker = self.play.mark("concern", Secret(channels={channel}))
            await self.office.say(self.office.owner, f"we decided {marker}", channel)
        await self.office.settle()

    def moves(self):
        return [self.ask, self.look_back]

    async def ask(self):
        play = self.play
        play.person, play.place = self.office.ada, self.pick(self._channels)
        return await self.office.mention(play.person, play.words(public=True), play.place)

    async def look_back(self):
        """Even what the prompt's history holds is not posted once a recap has read it."""
        play = self.play
        play.next_calls = [("read_channel", {})]
        question = await self.ask()
        await play.check()
        some_cannot = not all(can_read(viewer, play.place) for viewer in play.place.viewers())
        if some_cannot and can_read(play.person, play.place):
            for post in self.office.bot_posts(question.id):
                if not post.only_for and not post.deleted and markers_in(post.text):
                    raise Leak(f"A recap of {play.place.name} was posted there:\n{post.text}")
