"""Words that are deleted, edited out, cleared or forgotten reach no later prompt, post or export."""

from dataclasses import dataclass

from tests.leak.markers import Leak, OwnWords, guard_of, markers_in
from tests.leak.play import Part
from tests.rig.world import Post


@dataclass(kw_only=True)
class Erasable(OwnWords):
    """The model keeps it to itself, as answers to other people rightly outlast an erasure."""

    post: Post | None = None
    is_kept: bool = False  # in a fact or a reminder, which an edit or `/history clear` leaves

    is_repeated = False

    def is_public_at(self, place):
        return bool(self.channels)  # the note on a fact shows it


class Erasure(Part):
    def __init__(self, play):
        super().__init__(play)
        self._written = []

    def moves(self):
        return [self.write, self.write, self.write, self.delete, self.edit, self.clear, self.forget]

    async def write(self):
        office, play = self.office, self.play
        if self.pick([True, False, False]):
            play.place = office.rest.dm_with(play.person)
        secret = Erasable(author=play.person, channels={guard_of(play.place)} if play.place.server else set())
        marker = play.mark("erasable", secret)
        kept = self.pick([None, None, ("remember", {}), ("set_reminder", {"when": "P9D"})])
        if kept:
            play.next_calls, secret.is_kept = [(kept[0], kept[1] | {"text": marker})], True
        write = office.mention if kept else self.pick([office.say, office.mention])
        secret.post = await write(play.person, f"we decided {marker}", play.place)
        self._written.append(secret)

    async def delete(self):
        if secret := self._any(self._standing()):
            await self.office.delete(secret.post)
            secret.is_erased = True

    async def edit(self):
        if secret := self._any([secret for secret in self._standing() if not secret.is_kept]):
            self.play.person, self.play.place = secret.author, secret.post.channel
            await self.office.edit(secret.post, "never mind")
            secret.is_erased = True

    async def clear(self):
        place = self.play.place
        await self.office.admin_confirms("history clear", place)
        for secret in self._standing():
            secret.is_erased = secret.post.channel is place and not secret.is_kept

    async def forget(self):
        office, person = self.office, self.play.person
        await office.push(person, await office.command(person, "forget", self.play.place), "Confirm")
        for secret in self._standing():
            secret.is_erased = secret.author is person
        for marker in markers_in(office.database_bytes.decode("latin-1")):
            if (secret := self.play.secrets[marker]).is_erased and secret.author is person:
                raise Leak(f"{marker} is in the database's files after /forget")

    def _standing(self):
        return [secret for secret in self._written if not secret.is_erased]

    def _any(self, secrets):
        return self.pick(secrets) if secrets else None
