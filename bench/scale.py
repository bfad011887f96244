"""What a large server costs a plain mention, on the real process: `python -m bench.scale`."""

import asyncio
import random
from contextlib import AsyncExitStack

import psutil

from bench.many_tools import TOOL
from bench.timing import Timer, print_table
from tests.office import Office
from tests.rig.company import sentence
from tests.rig.world import VIEW_CHANNEL

CHANNELS, ROLES, TOOLS, RULES, DOCUMENTS, COLLECTIONS = 490, 200, 1000, 10_000, 10_000, 100
SIZES = {"a tenth": 10, "whole": 1}
ASKERS = 20
ROUNDS = 10


async def build(office, divisor):
    """Returns people with three roles each, and a channel for each of them."""
    chance = random.Random(0)
    roles = [office.add_role(f"role{n}") for n in range(ROLES // divisor)]
    channels = [office.add_channel(f"c{n}") for n in range(CHANNELS // divisor)]
    askers = [office.add_member(f"m{n}", *chance.sample(roles, 3)) for n in range(ASKERS)]
    for channel, asker in zip(channels[::2], askers[::2], strict=False):
        channel.deny(office.server.everyone, VIEW_CHANNEL)
        for reader in (asker, office.bot, *chance.sample(roles, 5)):
            channel.allow(reader, VIEW_CHANNEL)
    tools = range(TOOLS // divisor)
    office.plugin("".join(TOOL.format(n, sentence(chance), sentence(chance)) for n in tools))
    await office.launch()
    await office.stop()

    server_id, collections = int(office.server.id), range(1, COLLECTIONS // divisor + 1)
    subjects = [*(f"tool_{n}" for n in tools), *(f"docs:set{n}" for n in collections)]
    rules = {(f"docs:set{n}", server_id, server_id): True for n in collections[::2]}
    while len(rules) < RULES // divisor:
        scope = chance.choice([server_id, int(chance.choice(channels).id)])
        rules[chance.choice(subjects), scope, int(chance.choice(roles).id)] = chance.random() < 0.7
    rows = (
        f"({server_id}, '{name}', {scope}, 'role', {role}, {on})" for (name, scope, role), on in rules.items()
    )
    office.sql(
        f"INSERT INTO rules (server_id, tool, scope_id, kind, target_id, value) VALUES {', '.join(rows)}"
    )
    for number in collections:
        office.sql(
            "INSERT INTO collections (id, server_id, name) VALUES (?, ?, ?)",
            number,
            server_id,
            f"set{number}",
        )
    office.sql(
        """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
           INSERT INTO documents (server_id, state, collection_id, name, digest, pages, passages, added_at)
           SELECT ?, 'live', i % ? + 1, i || '.md', '', 0, 1, 0 FROM n""",
        *(DOCUMENTS // divisor, server_id, len(collections)),
    )
    await office.launch()
    return list(zip(askers, channels, strict=False))


async def cpu_of_a_round(office, seats):
    """In seconds for each mention."""
    process = psutil.Process(office.process.pid)
    before = sum(process.cpu_times()[:2])
    for person, channel in seats:
        question = await office.mention(person, "thanks", channel)
        await office.until(lambda asked=question: office.bot_posts(asked.id), "the answer")
        await asyncio.sleep(0.05)  # below the limit of 50 calls a second
    return (sum(process.cpu_times()[:2]) - before) / len(seats)


async def main():
    async with AsyncExitStack() as stack:
        timers = {size: Timer(await stack.enter_async_context(Office())) for size in SIZES}
        seats = {size: await build(timer.office, SIZES[size]) for size, timer in timers.items()}
        # They take turns, so that a busy moment costs them alike. The first round warms up.
        rounds = [
            [await cpu_of_a_round(timer.office, seats[size]) for size, timer in timers.items()]
            for _ in range(ROUNDS + 1)
        ]
        for timer, seconds in zip(timers.values(), zip(*rounds[1:], strict=True), strict=True):
            timer.note("CPU of a plain mention", sum(seconds) / ROUNDS * 1000)
    print_table({size: timer.figures for size, timer in timers.items()})


if __name__ == "__main__":
    asyncio.run(main())
