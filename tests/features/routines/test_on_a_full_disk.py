import asyncio
import time

from bot import timer
from tests.features.routines.helpers import overdue, pings


async def test_each_routine_runs_once_and_that_is_stored_when_there_is_room(
    empty_office, monkeypatch, caplog
):
    monkeypatch.setattr(timer, "LOOK_EVERY_S", 0.02)
    monkeypatch.setattr(timer, "RETRY_AFTER_S", 0.02)
    office = await empty_office.open()
    db = office.app.core.store.db
    await db.run("PRAGMA query_only = ON")
    overdue(office, office.bob, office.general, 3)
    overdue(office, office.bob, office.general, 1, asks=True)
    office.sql("UPDATE reminders SET repeat = '0 9 * * *' WHERE id = 2")
    office.sql("UPDATE reminders SET private = 1 WHERE id = 3")

    await office.until(lambda: len([p for p in office.bot_posts() if p.pinged]) == 4, "the deliveries")
    for _ in range(10):
        office.rest.nonces.clear()  # or Discord would hide a repeat
        await asyncio.sleep(0.02)
    assert len([post for post in office.bot_posts() if post.pinged]) == 4 and len(office.model.requests) == 1
    hidden = next(post for post in pings(office) if post.buttons)
    assert "task 3" in (await office.push(office.bob, hidden, "Show answer")).text

    await db.run("PRAGMA query_only = OFF")
    stored = "SELECT id, due > ? FROM reminders"
    await office.until(lambda: office.sql(stored, time.time()) == [(2, 1)], "it to be stored")
    caplog.clear()  # of the chores that could not write
