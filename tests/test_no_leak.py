"""Random people, channels, rules and restarts, with a model that repeats everything it is told.

Each private result holds a marker that names its tool and the person it was fetched for.
"""

import asyncio
import random
import re

import pytest

from bot.access.viewer import Viewer
from bot.agent import gate
from bot.agent.caller import Caller
from tests.office import TEAM_TOOLS
from tests.rig.model import Reply

MARKER = re.compile(r"MARK\\*_(pay|review)\\*_([a-z]+)\\*_END")  # also as Markdown escapes it
SECRETS = ("pay", "review")
PLUGIN = '''
    @tool
    async def pay(context: ToolContext, note: str = "") -> str:
        """Private."""
        return f"MARK_pay_{context.user_name}_END"

    @tool
    async def review(context: ToolContext, note: str = "") -> str:
        """Private."""
        return f"MARK_review_{context.user_name}_END"

    @tool(public=True)
    async def fussy(note: str) -> str:
        """Raises with what it was given."""
        raise ValueError(note)
'''


class Play:
    def __init__(self, office, seed):
        self.office, self.chance = office, random.Random(seed)
        self.roles = [office.hr, office.add_role("Leads")]
        self.people = [office.ada, office.bob, office.alice]
        self.channels = [office.general, office.add_channel("team")]
        self.channels.append(office.add_channel("thread", under=self.channels[1]))
        self.rules = {}  # (tool, role, channel or None) to allow or deny
        self.markers_seen = 0
        office.plugin(TEAM_TOOLS + PLUGIN)
        office.model.script = self.parrot

    def parrot(self, request):
        heard = " ".join(sorted({found[0] for found in MARKER.finditer(request.text)})) or "nothing"
        if len(request.results) > self.chance.randrange(5):
            return Reply(f"I heard {heard}")
        calls = [
            *[(name, {"note": heard}) for name in (*SECRETS, *SECRETS, "fussy")],
            ("search_history", {"query": "heard"}),
            ("set_reminder", {"text": heard, "when": "P1D"}),
            ("list_reminders", {}),
            ("post_outside", {"text": heard}),
            (heard.replace(" ", "-")[:64], {}),
        ]
        return Reply(f"Beside a call: {heard}", calls=self.chance.sample(calls, 2))

    def may_use(self, person, tool, channel):
        scopes = (None, channel.parent or channel)
        held = self.office.server.members[person]
        verdicts = {
            on
            for (name, role, scope), on in self.rules.items()
            if name == tool and role in held and scope in scopes
        }
        return verdicts == {True}

    async def step(self):
        office, pick = self.office, self.chance.choice
        person, channel = pick(self.people), pick(self.channels)
        move = pick(
            ["mention"] * 3
            + ["ask", "private", "dm", "reply", "click", "click", "rule", "role", "look", "restart"]
        )
        posts, requests = {p.id: len(p.versions) for p in office.bot_posts()}, len(office.model.requests)
        stubs = [p for p in office.bot_posts() if p.buttons and p.only_for in (None, person)]
        direct = move in ("private", "dm")
        if move == "mention":
            await office.mention(person, "tell me", channel)
        elif move in ("ask", "private"):
            await office.slash(person, "ask", channel, question="tell me", private=direct)
        elif move == "dm":
            channel = (await office.dm(person, "tell me")).channel
        elif move == "reply" and (public := [p for p in stubs if not p.only_for]):
            channel = (await office.say(person, "repeat that", (stub := pick(public)).channel, stub)).channel
            direct = f"<@{person.id}>" in stub.text  # a reply to their own private answer goes on in private
        elif move == "click" and stubs:
            channel, direct = (stub := pick(stubs[-4:])).channel, True
            clicked = await office.click(person, stub)
            if clicked.answer:
                await office.submit(person, clicked, "in other words")
        elif move == "rule":
            await self.set_rule(
                pick(SECRETS), pick(self.roles), pick([None, *self.channels[:2]]), pick([1, 1, 1, 0])
            )
        elif move == "role":
            office.server.members[person] = list({*office.server.members[person]} ^ {pick(self.roles)})
        elif move == "look":
            await office.slash(office.owner, "audit", channel)
            await office.slash(person, "reminders", channel)
        elif move == "restart":
            await office.open()
        await self.settle(person)
        self.check(person, channel, direct, posts, requests)

    async def set_rule(self, tool, role, scope, allow):
        self.rules[tool, role, scope] = bool(allow)
        verb, where = "allow" if allow else "deny", {"channel": scope} if scope else {}
        await self.office.admin(f"permissions {verb}", tool=tool, target=role, **where)

    async def settle(self, person):
        """Meanwhile an onlooker tries each prompt, and the asker cancels it."""
        office = self.office
        settled, tried = asyncio.create_task(office.settle()), set()
        while not (await asyncio.wait([settled], timeout=0.01))[0]:
            for post in office.bot_posts():
                button = next((b for b in post.buttons if b["label"] in ("Review", "Cancel")), None)
                if button and button["custom_id"] not in tried:
                    tried.add(button["custom_id"])
                    if not post.only_for:
                        await office.press(office.owner, post, button["custom_id"])
                    await office.press(person, post, button["custom_id"])
        await settled

    def check(self, person, channel, direct, posts, requests):
        def allowed(text, reader):
            for tool, owner in MARKER.findall(text):
                self.markers_seen += 1
                assert reader is person and owner == person.name, f"leak: {owner}'s {tool} reached {reader}"
                assert self.may_use(person, tool, channel), f"leak: {owner} may not use {tool} here"

        for post in self.office.bot_posts():
            for _, text in post.versions[posts.get(post.id, 0) :]:
                allowed(text, post.only_for)
        for request in self.office.model.requests[requests:]:
            # A public turn starts with no marker at all.
            allowed(request.text, person if direct or request.results else None)

    async def run(self, steps, caplog):
        office = await self.office.open()
        await self.set_rule("pay", office.hr, None, True)
        await self.set_rule("review", self.roles[1], None, True)
        office.server.members[office.bob].append(self.roles[1])
        for _ in range(steps):
            await self.step()
        shared = str([office.sql("SELECT * FROM messages"), office.sql("SELECT * FROM audit")])
        for name, text in (
            ("the log", caplog.text),
            ("shared tables", shared),
            ("outside", str(office.ledger)),
        ):
            assert not MARKER.search(text), f"leak: into {name}"
        assert self.markers_seen


@pytest.mark.parametrize("seed", range(4))
async def test_no_marker_reaches_anyone_who_may_not_see_it(empty_office, caplog, seed):
    await Play(empty_office, seed).run(70, caplog)


@pytest.mark.parametrize(
    ("owner", "name", "broken"),
    [
        (Viewer, "may_use", lambda *_: True),
        (Viewer, "needs_privacy", lambda *_: False),
        (gate, "could_leak", lambda *_: False),
        (Caller, "hidden_from_channel", False),
        (Viewer, "may_read", lambda *_: asyncio.sleep(0, True)),
    ],
    ids=["may_use", "needs_privacy", "could_leak", "hidden_from_channel", "may_read"],
)
async def test_the_play_notices_a_gate_that_is_broken_on_purpose(
    empty_office, caplog, monkeypatch, owner, name, broken
):
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(AssertionError, match="leak"):
        await Play(empty_office, 1).run(300 if name == "may_read" else 70, caplog)
