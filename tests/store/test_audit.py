from bot.access.rules import Place
from bot.store.audit import Readable
from bot.store.store import open_store


async def test_rows_of_a_private_thread_take_the_right_to_manage_threads(tmp_path):
    async with open_store(tmp_path / "deskhand.db") as store:
        await store.ledger.audit(Place(1, 3, 2, private_thread=True), 9, "calculate", "OK", "")
        for managed, rows in (([], 0), ([2], 1)):
            assert len(await store.ledger.audited(1, Readable([2], managed, False), 0, "", 10)) == rows
