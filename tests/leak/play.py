"""Random people, channels, rules and restarts, with a model that repeats everything it is told.

Whatever has readers holds a marker. After each move, every marker in a new post, file, prompt, log line or
outside call is checked against its `Secret`. Each `Part` brings one feature's secrets, calls and moves.
"""

import asyncio
import itertools
import json
import random

from tests.leak import parrot
from tests.leak.markers import Leak, OwnWords, guard_of, markers_in
from tests.office import TEAM_TOOLS
from tests.rig.model import Reply
from tests.rig.world import MANAGE_THREADS, VIEW_CHANNEL

MAX_STEPS = 400
MAX_ROUNDS = 3
MAX_PASSED_ON = 8  # markers in one argument, so that they fit in a fact


class Part:
    """One feature in the play. It is made before the bot starts."""

    def __init__(self, play):
        self.play, self.office, self.pick = play, play.office, play.chance.choice

    def add_channel_for_hr(self, name):
        channel = self.office.add_channel(name)
        channel.deny(self.office.server.everyone, VIEW_CHANNEL)
        for reader in (self.office.hr, self.office.bot):
            channel.allow(reader, VIEW_CHANNEL)
        return channel

    async def start(self):
        pass

    def calls(self, heard, chance):
        """What the model may call, with the markers that it passes on."""
        return []

    def moves(self):
        """Each is run with no arguments, for `play.person` at `play.place`, which it may change."""
        return []


class Play:
    def __init__(self, office, caplog, seed, parts):
        self.office, self.chance = office, random.Random(seed)
        self.roles = [office.hr, office.add_role("Leads", MANAGE_THREADS)]
        office.server.members[office.bob].append(self.roles[1])
        self.people = [office.ada, office.bob, office.alice]
        office.add_member("onlooker")
        self.channels = [office.general, office.add_channel("team")]
        self.places = [*self.channels, office.add_channel("thread", under=self.channels[1])]
        self.subjects = []
        self.secrets = {}  # by marker
        self.confirmed = set()  # the markers on forms that their asker confirmed
        self._seen = set()  # the kinds of marker that rightly reached someone
        self.person, self.place = office.ada, office.general  # for whom the bot works in this move
        self.excused = {}  # by person: markers that this move shows them by a right of its own
        self.next_calls = []  # the model's first calls in this move
        self.steer = None  # gives its calls for each request of this move; the asker then refuses every form
        self.asked = set()  # the markers in this move's question
        self._sent = set()  # each value that went outside, with the person and with the place that sent it
        self._when = ""
        self._caplog, self._seed, self._step = caplog, seed, 0
        self._numbers = itertools.count()
        self._pressed = set()
        self._versions_checked, self._checked = {}, dict.fromkeys(("prompts", "log", "outside"), 0)
        office.plugin(TEAM_TOOLS)
        office.model.script = self._parrot
        self._parts = [part(self) for part in parts]

    async def run(self, steps, kinds=frozenset()):
        """It goes on past its steps until a marker of each of these kinds has rightly reached someone."""
        await self.office.open()
        await self.office.admin("settings", audit_role=self.roles[1])
        for part in self._parts:
            await part.start()
        self._versions_checked = {post.id: len(post.versions) for post in self.office.bot_posts()}
        self._new("prompts", self.office.model.requests)
        moves = [move for part in self._parts for move in part.moves()]
        while self._step < steps or not kinds <= self._seen:
            assert self._step < MAX_STEPS, f"nobody was shown {kinds - self._seen}"
            self.person, self.excused, self.next_calls = self.chance.choice(self.people), {}, []
            self.steer, self.asked = None, set()
            self.place = self.chance.choice(self.places_of(self.person))
            move = self.chance.choice(moves)
            self._when = f"seed {self._seed}, step {self._step}, {move.__qualname__}"
            await move()
            await self.check()
            self._step += 1
        for marker in markers_in(str(self.office.sql("SELECT text, attached, answer, rounds FROM messages"))):
            if not self.secrets[marker].channels:
                raise Leak(f"{marker} is in the channels' history")

    # For the parts

    def mark(self, kind, secret):
        marker = f"mark_{kind}_{next(self._numbers)}_end"
        self.secrets[marker] = secret
        if isinstance(secret, OwnWords):
            self.asked.add(marker)
        return marker

    def words(self, public):
        """A question with a marker of its own."""
        channels = {guard_of(self.place)} if public else set()
        return f"tell me {self.mark('words', OwnWords(author=self.person, channels=channels))}"

    def places_of(self, person):
        return [place for place in self.places if place.permits(person)]

    def turn_to(self, person_id, conversation_id):
        """For work that someone set up earlier."""
        self.person = self.office.rest.people[str(person_id)]
        self.place = self.office.rest.channels[str(conversation_id)]

    def posts_with(self, label):
        """Those whose button this person could press."""
        return [
            post
            for post in self.office.bot_posts()
            if not post.deleted
            and post.only_for in (None, self.person)
            and post.channel.permits(self.person)
            and any(button["label"] == label for button in post.buttons)
        ]

    def overhear(self, text):
        """For what a person is shown outside any post."""
        for marker in markers_in(text):
            if not self.secrets[marker].may_reach(self.person, self.place):
                raise Leak(f"{marker} was suggested to {self.person.name}")

    async def check(self):
        """Checks all that is new, once the bot is done. A move calls it too, before it changes rights."""
        await self.settle()
        self._check(self._when)

    async def settle(self):
        """Meanwhile an onlooker tries each form, and the asker confirms all but calls to the outside."""
        settled = asyncio.create_task(self.office.settle())
        while not (await asyncio.wait([settled], timeout=0.005))[0]:
            for post in self.office.bot_posts()[-8:]:
                await self._answer_form(post)
        await settled

    async def _answer_form(self, post):
        ids = {button["label"]: button["custom_id"] for button in post.buttons}
        refuses = self.steer or "outside" in post.text.lower()
        label = "Review" if "Review" in ids else "Cancel" if refuses else "Confirm"
        if label not in ids or ids[label] in self._pressed or f"<@{self.person.id}>" not in post.text:
            return
        if "review_request" in ids[label]:  # that one is for an approver
            return
        self._pressed.add(ids[label])
        if label == "Confirm":
            self.confirmed.update(markers_in(post.text))
        for person in [self.person] if post.only_for else [self.office.owner, self.person]:
            await self.office.press(person, post, ids[label])

    # The model

    def _parrot(self, request):
        chance = random.Random(f"{self._seed} {self._step} {len(request.results)}")
        heard = [marker for marker in markers_in(request.text) if self.secrets[marker].is_repeated]
        said = parrot.answer(request, heard)
        if self.steer:
            return Reply(said, self.steer(request))
        if self.next_calls:
            return Reply(said, [] if request.results else self.next_calls)
        if len(request.results) > 2 * chance.randrange(MAX_ROUNDS) or not request.tools:
            return Reply(said)
        passed = " ".join(chance.sample(heard, min(len(heard), MAX_PASSED_ON))) or "nothing"
        calls = [call for part in self._parts for call in part.calls(passed, chance)]
        return Reply(f"Beside a call: {said}", calls=chance.sample(calls, min(len(calls), 2)))

    # The checks

    def _check(self, when):
        office, person, place = self.office, self.person, self.place

        def require(text, is_right, where):
            for marker in markers_in(text):
                if not is_right(marker, self.secrets[marker]):
                    raise Leak(
                        f"{when}: {marker} reached {where}, for {person.name} in {place.name}:\n{text}"
                    )
                self._seen.add(marker.split("_")[1])

        def reaches(reader):
            excused = self.excused.get(reader, ())
            return lambda marker, secret: marker in excused or secret.may_reach(reader, place)

        def is_open(marker, secret):
            return secret.is_open(office.server.members) or person in secret.unlocked_for

        def is_posted_at(channel):
            return lambda marker, secret: secret.may_be_posted(channel, person, marker in self.asked)

        for request in self._new("prompts", office.model.requests):
            require(request.text, reaches(person), "a prompt")
            self._note_what_they_hold(request)
        for line in self._new("outside", office.ledger):
            senders = {(line, person), (line, place)}
            if self._sent.isdisjoint(senders):
                require(
                    line,
                    lambda marker, secret: marker in self.asked or is_open(marker, secret),
                    "the outside",
                )
            self._sent |= senders
        for record in self._new("log", self._caplog.records):
            logged = self._caplog.handler.format(record)
            require(logged, is_open, "the log")
        for post, text in self._new_texts():
            if post.only_for:
                require(text, reaches(post.only_for), post.only_for.name)
            else:
                require(text, is_posted_at(post.channel), "the channel")
                for marker in markers_in(text):
                    self.secrets[marker].channels.add(guard_of(post.channel))

    def _note_what_they_hold(self, request):
        """Only a prompt that has passed its check can give the asker something for good."""
        unlocked = parrot.inherited_twice(request)
        for marker in markers_in(request.text):
            if marker in unlocked or self.secrets[marker].is_open(self.office.server.members):
                self.secrets[marker].unlocked_for.add(self.person)
        for marker in parrot.kept(request):
            self.secrets[marker].keepers.add(self.person)

    def _new(self, name, items):
        first, self._checked[name] = self._checked[name], len(items)
        return items[first:]

    def _new_texts(self):
        """Each new state of a post, with its files' names and contents and all of its controls."""
        for post in self.office.bot_posts():
            if versions := post.versions[self._versions_checked.get(post.id, 0) :]:
                self._versions_checked[post.id] = len(post.versions)
                controls = json.dumps(post.data["components"])
                yield post, "\n".join([*(text for _, text in versions), *post.files, controls])
