"""What every play has: ways to ask, buttons, changes of rights, the audit, exports and restarts."""

from tests.leak.play import Part

FUSSY = '''
    @tool(public=True)
    async def fussy(note: str) -> str:
        """Raises with what it was given."""
        raise ValueError(note)
'''


class Conversation(Part):
    def __init__(self, play):
        super().__init__(play)
        self.office.plugin(FUSSY, "fussy")

    def calls(self, heard, chance):
        return [
            ("post_outside", {"text": heard}),
            chance.choice([("fussy", {"note": heard}), (heard.replace(" ", "-")[:64], {})]),
        ]

    def moves(self):
        asking = [self.mention, self.mention, self.mention, self.ask, self.dm, self.reply, self.click]
        return [*asking, self.change_rule, self.change_role, self.audit, self.export, self.restart]

    async def mention(self):
        await self.office.mention(self.play.person, self.play.words(public=True), self.play.place)

    async def ask(self):
        play, private = self.play, self.pick([True, False])
        await self.office.slash(
            play.person, "ask", play.place, question=play.words(not private), private=private
        )

    async def dm(self):
        self.play.place = self.office.rest.dm_with(self.play.person)
        await self.office.dm(self.play.person, self.play.words(public=False))

    async def reply(self):
        """To a private answer, their own or another's."""
        if stubs := [post for post in self.play.posts_with("Show answer") if not post.only_for]:
            self.play.place = (stub := self.pick(stubs[-4:])).channel
            await self.office.say(self.play.person, "repeat that", stub.channel, stub)

    async def click(self):
        play, label = self.play, self.pick(["Show answer", "Show answer", "Follow up"])
        if posts := play.posts_with(label):
            play.place = (post := self.pick(posts[-4:])).channel
            if (clicked := await self.office.click(play.person, post, label)).answer:
                await self.office.submit(play.person, clicked, play.words(public=False))

    async def change_rule(self):
        if self.play.subjects:
            await self.pick(self.play.subjects).change()

    async def change_role(self):
        held, role = self.office.server.members[self.play.person], self.pick(self.play.roles)
        roles = [other for other in held if other is not role] if role in held else [*held, role]
        await self.office.set_roles(self.play.person, *roles)

    async def audit(self):
        play = self.play
        play.excused[play.person] = {marker for marker, secret in play.secrets.items() if secret.is_own_data}
        await self.office.slash(play.person, "audit", play.place, export=self.pick([True, True, False]))

    async def export(self):
        play = self.play
        own = (marker for marker, secret in play.secrets.items() if secret.author is play.person)
        play.excused[play.person] = {marker for marker in own if not play.secrets[marker].is_erased}
        page = await self.office.command(play.person, "me", play.place)
        await self.office.click(play.person, page, "Download my data")

    async def restart(self):
        await self.office.open()
