"""Times a search of all channels, and what its index adds to recording: `python -m bench.channels [N]`."""

import asyncio
import itertools
import random
import statistics
import sys
import time
from contextlib import closing

import psutil
from sqlcipher3 import dbapi2 as sqlite3

from bot.clock import DAY_S, id_at
from tests.office import Office, call
from tests.rig.model import Reply
from tests.rig.world import VIEW_CHANNEL

CHANNELS = 200
RECORDED = 10_000
THREADS = 100
RUNS = 5

# As in real text, the nth word is n times rarer than the first. One message in five is Chinese.
ENGLISH = [f"word{n}" for n in range(30_000)]
CHINESE = [chr(0x4E00 + n * 7 % 3000) + chr(0x4E00 + n * 13 % 2999) for n in range(30_000)]
WEIGHTS = list(itertools.accumulate(1 / n for n in range(1, 30_001)))
SEARCHES = {
    "the commonest word": {"query": "word0"},
    "two common words": {"query": "word0 word1"},
    "a common word and a rare one": {"query": "word0 word20000"},
    "five words that no message has all of": {"query": "word3 word40 word500 word6000 word25000"},
    "three Chinese words": {"query": CHINESE[0] + CHINESE[50] + CHINESE[900]},
    "the commonest word, by one author": {"query": "word0", "author": "person7"},
    "the commonest word, by nobody": {"query": "word0", "author": "nobody"},
    "no hit": {"query": "absent"},
}


def sentence(chance):
    words, space = (CHINESE, "") if chance.random() < 0.2 else (ENGLISH, " ")
    return space.join(chance.choices(words, cum_weights=WEIGHTS, k=chance.randrange(2, 25)))


def fill(office, channels, count):
    chance, now, server = random.Random(0), time.time(), int(office.server.id)

    def row(n):
        channel, author = int(chance.choice(channels).id), chance.randrange(200)
        at = id_at(now - 60 - 29 * DAY_S * (1 - n / count))
        return server, channel, channel, at, author, f"@person{author}", sentence(chance)

    # Marked as asked by /ask, or the bot would find that Discord has no such messages, and erase them.
    columns = "server_id, conversation_id, channel_id, id, author_id, speaker, text, slash"
    with closing(sqlite3.connect(office.home / "deskhand.db")) as db, db:
        db.execute("PRAGMA cache_size = -200000")
        db.executemany(f"INSERT INTO messages ({columns}) VALUES (?,?,?,?,?,?,?,1)", map(row, range(count)))


async def indexed(office):
    while office.sql("SELECT 1 FROM unindexed_messages LIMIT 1"):
        await asyncio.sleep(0.5)


async def search_ms(office, person, arguments):
    """The whole call, as the audit has it."""
    mark = f"END{time.time_ns()}"
    office.will(call("search_server", **arguments), Reply(mark))
    await office.dm(person, "find it")
    await office.shown(mark, 60)
    outcome, ms = office.sql("SELECT outcome, ms FROM audit ORDER BY id DESC LIMIT 1")[0]
    assert outcome == "OK", outcome
    return ms


async def searching(count):
    async with Office() as office:
        channels = [office.add_channel(f"room{n}") for n in range(CHANNELS)]
        for channel in channels[3:]:
            channel.deny(office.bob, VIEW_CHANNEL)
        await office.launch()
        await office.stop()
        fill(office, channels, count)
        await office.launch()
        began = time.perf_counter()
        waited = await search_ms(office, office.ada, SEARCHES["no hit"])
        await indexed(office)
        print(f"Indexing {count:,} messages: {time.perf_counter() - began:.0f} s")
        print(f"A search meanwhile: {waited} ms")
        print(f"The file: {(office.home / 'deskhand.db').stat().st_size / 1e6:.0f} MB")
        print(f"{'Search, in ms':42}{CHANNELS} channels   3 of them")
        for name, arguments in SEARCHES.items():
            medians = [
                statistics.median([await search_ms(office, person, arguments) for _ in range(RUNS)])
                for person in (office.ada, office.bob)
            ]
            print(f"{name:42}{medians[0]:12}{medians[1]:12}")
        print(f"Erasing {THREADS} deleted threads: {await deleting_threads_s(office, channels[0]):.1f} s")


async def deleting_threads_s(office, channel):
    def stored():
        sql = "SELECT count(*) FROM messages WHERE server_id = ? AND channel_id = ?"
        return office.sql(f"{sql} AND channel_id != conversation_id", office.server.id, channel.id)[0][0]

    threads = [await office.create_thread("thread", channel) for _ in range(THREADS)]
    for thread in threads:
        await office.say(office.ada, "word0 word1", thread)
    await office.until(lambda: stored() == THREADS, "the messages")
    await indexed(office)
    began = time.perf_counter()
    for thread in threads:
        await office.delete_channel(thread)
    await office.until(lambda: not stored(), "the erasure", 60)
    await indexed(office)
    return time.perf_counter() - began


async def recording_us(with_index):
    """The CPU time of the bot's process for one message, until it is stored and indexed."""
    async with Office() as office:
        chance, channels = random.Random(1), [office.add_channel(f"room{n}") for n in range(CHANNELS)]
        await office.launch()
        await office.until(lambda: "Ready as" in office.log, "the bot")
        await asyncio.sleep(1)
        if not with_index:
            office.sql("DROP TRIGGER message_added")
        process = psutil.Process(office.process.pid)
        before = sum(process.cpu_times()[:2])
        for number in range(RECORDED):
            await office.say(office.ada, sentence(chance), chance.choice(channels))
            if number % 10 == 0:
                await asyncio.sleep(0.01)
        while office.sql("SELECT count(*) FROM messages") != [(RECORDED,)]:
            await asyncio.sleep(0.1)
        await indexed(office)
        return (sum(process.cpu_times()[:2]) - before) / RECORDED * 1e6


async def main(count):
    plain, whole = await recording_us(with_index=False), await recording_us(with_index=True)
    print(
        f"Recording a message: {whole:.0f} µs of CPU, or {plain:.0f} with no index ({whole / plain - 1:+.0%})"
    )
    await searching(count)


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000))
