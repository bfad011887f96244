from bot.access.rules import Place
from bot.store.audit import Readable


async def test_rows_of_a_private_thread_take_the_right_to_manage_threads(office):
    audit = office.app.core.store.audit
    await audit.record(Place(1, 3, 2, private_thread=True), 9, "calculate", "OK", "")
    for managed, rows in (([], 0), ([2], 1)):
        assert len(await audit.rows(1, Readable([2], managed, False), 0, "", 10)) == rows
