"""How many of a week's requests ask for a click that no write needs: `python -m bench.clicks [COMMAND]`.

The bot is a real process with default settings, so COMMAND can be another version's `deskhand`. Only what its
users see is judged, and they confirm every form. Each night is a restart, in which the scheduled questions
are made due.
"""

import asyncio
import shlex
import sys
import time
from collections import Counter

from bench.week import DAYS, HANDBOOK, STAFF, Chat
from tests.office import DESKHAND, Office
from tests.rig.model import Reply
from tests.rig.world import PATIENCE_S, VIEW_CHANNEL
from tests.standins import Searxng

PLACES = {"dm": "by DM", "hr": "closed channel", "sales": "closed channel", "general": "open channel"}
CONFIRM, REVIEW, SHOW = ("Confirm", "确认"), ("Review", "查看详情"), ("Show answer", "查看回答")


class Week(Office):
    def __init__(self, command):
        super().__init__()
        self.bot_command = command
        self.li = self.add_member("li", locale="zh-CN")
        self.rooms = {
            "general": self.general,
            "hr": self._closed_channel("hr", self.ada, self.alice),
            "sales": self._closed_channel("sales", self.bob, self.li, self.alice),
        }
        self.searxng = Searxng()
        self.model.script = self._reply
        self.routines = []
        self.rounds_left = {}  # of each request that the model has yet to answer

    def _closed_channel(self, name, *readers):
        channel = self.add_channel(name)
        channel.deny(self.server.everyone, VIEW_CHANNEL)
        for reader in (self.bot, *readers):
            channel.allow(reader, VIEW_CHANNEL)
        return channel

    def _reply(self, request):
        ask, rounds = next((a, r) for a, r in self.rounds_left.values() if a.text in request.question)
        if rounds:
            return rounds.pop(0)
        del self.rounds_left[ask.text]
        failures = [result for result in request.results if result.startswith('{"error"')]
        return Reply(f"That did not work: {failures[0]}" if failures else ask.answer)

    def expect(self, ask):
        self.rounds_left[ask.text] = ask, list(ask.rounds)

    def seat(self, entry):
        person = getattr(self, entry.person)
        return person, self.rooms.get(entry.place) or self.rest.dm_with(person)

    async def start_bot(self):
        await self.start(self.bot_command, **self.settings)
        async with asyncio.timeout(PATIENCE_S):
            while not await self.autocomplete(self.owner, "permissions allow", "tool", "tickets__lookup"):
                await asyncio.sleep(0.1)

    async def set_up(self):
        self.settings["SEARXNG_URL"] = f"http://{await self.listen(self.searxng.app())}"
        self.mcp("tickets")
        await self.start_bot()
        everyone = self.server.everyone
        handbook = ("handbook.md", HANDBOOK.encode())
        await self.admin("docs add", file=handbook, collection="handbook", readers=everyone)
        await self.admin("directory import", file=("staff.csv", STAFF.encode()))
        for tool in ("search_employee", "tickets__*"):
            await self.admin("permissions allow", tool=tool, target=everyone)

    async def clicks_for(self, ask):
        """Makes the request, and returns how many forms its asker had to confirm."""
        person, channel = self.seat(ask)
        self.expect(ask)
        self.searxng.results = [Searxng.hit("https://example.com/result", "A result", ask.answer)]
        question = await (self.mention if channel.server else self.say)(person, ask.text, channel)
        pressed, clicks = set(), 0

        def next_step():
            posts = [post for post in self.bot_posts(question.id) if not post.deleted]
            for post in posts:
                for button in post.buttons:
                    if button["label"] in CONFIRM + REVIEW and button["custom_id"] not in pressed:
                        return post, button
            replies = [post for post in posts if post.reply_to is question or not channel.server]
            if self.rounds_left or not replies or any(map(is_unfinished, replies)):
                return None
            return replies[-1], None

        while True:
            post, button = await self.until(next_step, f"the answer to {ask.text!r}")
            if not button:
                break
            pressed.add(button["custom_id"])
            clicks += button["label"] in CONFIRM
            await self.press(person, post, button["custom_id"])
        shown = await self.opened(person, post)
        assert ask.answer in shown, f"{ask.text!r} got {shown!r}"
        if ask.schedules:
            self.routines.append(ask.schedules)
        return clicks

    async def opened(self, person, post):
        """The text of an answer, which may be behind `Show answer`."""
        label = next((button["label"] for button in post.buttons if button["label"] in SHOW), None)
        return (await self.push(person, post, label) if label else post).text

    async def failed_routines_next_morning(self):
        await self.stop()
        newest = self.bot_posts()[-1].id
        self.sql("UPDATE reminders SET due = ? WHERE asks", int(time.time()))
        for routine in self.routines:
            self.expect(routine)
        await self.start_bot()
        failed = []
        for routine in self.routines:
            person, channel = self.seat(routine)

            def arrived(channel=channel):
                return [p for p in self.bot_posts(newest) if p.channel is channel and not is_unfinished(p)]

            post = (await self.until(arrived, f"the run of {routine.text!r}"))[0]
            if routine.answer not in await self.opened(person, post):
                failed.append(routine)
        self.rounds_left.clear()
        return failed


def is_unfinished(post):
    return "⏳" in post.text or any(button["label"] in CONFIRM + REVIEW for button in post.buttons)


async def main(command):
    requests, needless, runs, failures = Counter(), Counter(), Counter(), Counter()
    async with Week(command) as week:
        await week.set_up()
        for number, day in enumerate(DAYS, 1):
            if number > 1:
                runs.update(PLACES[routine.place] for routine in week.routines)
                for routine in await week.failed_routines_next_morning():
                    failures[PLACES[routine.place]] += 1
                    print(f"day {number}, failed: {routine.person} in {routine.place}: {routine.text}")
            for entry in day:
                if isinstance(entry, Chat):
                    person, channel = week.seat(entry)
                    await week.say(person, entry.text, channel)
                    continue
                requests[PLACES[entry.place]] += 1
                if await week.clicks_for(entry) > entry.writes:
                    needless[PLACES[entry.place]] += 1
                    print(f"day {number}, click: {entry.person} in {entry.place}: {entry.text}")
    print(
        "\n| Place | Requests with a click that no write needs | Scheduled runs that failed |\n|---|---|---|"
    )
    for place in dict.fromkeys(PLACES.values()):
        print(f"| {place} | {needless[place]} of {requests[place]} | {failures[place]} of {runs[place]} |")
    print(f"| in all | {needless.total()} of {requests.total()} | {failures.total()} of {runs.total()} |")


if __name__ == "__main__":
    asyncio.run(main(shlex.split(sys.argv[1]) if sys.argv[1:] else DESKHAND))
