"""A stopwatch for the real process on the rig. Every figure is in milliseconds."""

import asyncio
import statistics
import sys
import time

from tests.office import DESKHAND
from tests.rig.bots import run_beside
from tests.rig.model import Reply

RUNS = 5
PATIENCE_S = 300


class Timer:
    """`ada` asks. Each timed step returns its seconds."""

    def __init__(self, office):
        self.office, self.figures = office, {}

    def note(self, row, figure):
        self.figures[row] = figure
        print(f"{row}: {figure:.1f}", file=sys.stderr, flush=True)

    async def time(self, row, step, *arguments, runs=RUNS, **options):
        self.note(row, statistics.median([await step(*arguments, **options) for _ in range(runs)]) * 1000)

    async def appears(self, found, after, what):
        """The first of the bot's messages since `after` that `found` accepts."""
        posts = self.office.bot_posts
        return await self.office.until(lambda: next(filter(found, posts(after)), None), what, PATIENCE_S)

    async def ask(self, text="q", slash=False, channel=None):
        """Returns the moment, and an id that is older than any reply."""
        office = self.office
        await asyncio.sleep(0.06)  # below the limit of 50 calls a second
        after, began = next(reversed(office.rest.posts), "0"), time.perf_counter()
        if slash:
            await office.slash(office.ada, "ask", channel, question=text)
        else:
            await office.mention(office.ada, text, channel)
        return began, after

    async def question(self, *calls, slash=False, channel=None):
        """Until the answer, or the button that opens it."""
        mark = f"END{time.time_ns()}"
        self.office.will(*calls, Reply(mark))
        began, after = await self.ask(slash=slash, channel=channel)
        post = await self.appears(lambda post: mark in post.text or offers(post, "Show answer"), after, mark)
        assert self.office.codes == [None] * len(calls), self.office.prompt.results
        return (post.seen_at(mark) or post.versions[-1][0]) - began

    async def command(self, person, path, **values):
        return await self.finished(self.office.slash(person, path, **values))

    async def acknowledged(self, person, path):
        asked = await self.office.slash(person, path)
        return asked.acknowledged - asked.began

    async def click(self, person, post, label):
        return await self.finished(self.office.click(person, post, label))

    async def finished(self, interacting, words=""):
        """Until its result shows, with those words."""
        await asyncio.sleep(0.03)
        asked = await interacting

        def shown_at():
            states = (
                at for at, text in asked.original.versions if at > asked.began and text and words in text
            )
            return next(states, None)

        return await self.office.until(shown_at, f"the result {words}", PATIENCE_S) - asked.began

    async def terminal(self, *arguments):
        began = time.perf_counter()
        await run_beside(self.office, [*DESKHAND, *map(str, arguments)], self.office.settings)
        return time.perf_counter() - began

    async def during(self, name, work):
        """The worst waits: for an acknowledgement, which needs only the event loop, and for an answer."""
        office, began = self.office, time.perf_counter()
        quiet = await office.create_channel("quiet")
        task, commands, answers = asyncio.create_task(work), [], []

        async def keep(waits, step, *arguments, **options):
            while not (waits and task.done()):
                waits.append(await step(*arguments, **options))
                await asyncio.wait([task], timeout=0.1)

        await asyncio.gather(
            keep(commands, self.acknowledged, office.alice, "tools"),
            keep(answers, self.question, channel=quiet),
        )
        await task
        self.note(f"{name}: in all", (time.perf_counter() - began) * 1000)
        self.note(f"{name}: slowest command meanwhile", max(commands) * 1000)
        self.note(f"{name}: slowest answer meanwhile", max(answers) * 1000)


def offers(post, label):
    return any(button.get("label") == label for button in post.buttons)


def print_table(columns):
    print(f"{'ms':56}" + "".join(f"{name:>12}" for name in columns))
    for row in dict.fromkeys(row for figures in columns.values() for row in figures):
        cells = (f"{figures[row]:12.1f}" if row in figures else f"{'-':>12}" for figures in columns.values())
        print(f"{row:56}" + "".join(cells), flush=True)
