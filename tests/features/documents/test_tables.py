import asyncio
import json

from bot.discord.incoming import attachments
from bot.features.documents import terms
from bot.store.sheets import jobs
from bot.text.reader import FileReader
from tests.features.documents.helpers import HANDBOOK, add, result_of
from tests.office import call
from tests.rig.model import Reply

ROWS = "".join(f'Laptop {n},{"spare" if n % 2 else "in use"},"$1,000.50"\n' for n in range(6000))
STOCK = f'Item,Status,Price\n{ROWS}Total,,"$6,003,000.00"\n'.encode()
SPARE = "SELECT count(*), sum(Price) FROM t1 WHERE Status = 'Spare' AND Item != 'qxwombat'"


def offered(office):
    return "query_table" in json.dumps(office.prompt.body["tools"])


async def test_a_closed_sheet_is_queried_cited_and_erased(office, monkeypatch):
    ada, bob = office.ada, office.bob
    await add(office, "handbook.md", HANDBOOK, "handbook", readers=office.server.everyone)
    await add(office, "stock.csv", STOCK, "it", readers=office.hr)
    assert (await result_of(office, bob, "query_table", document="stock.csv", sql=SPARE))[
        "code"
    ] == "NOT_FOUND"
    assert not offered(office)

    (table,) = (await result_of(office, ada, "search_documents", query="spare laptop"))["tables"]
    assert (table["table"], table["row_count"], [*table["columns"]]) == (
        "t1",
        6000,
        ["Item", "Status", "Price"],
    )
    assert offered(office)

    misspelt = call("query_table", document="stock", sql='SELECT sum("Prize") FROM t1')
    office.will(misspelt, call("query_table", document="stock.csv", sql=SPARE), Reply("3,000 [1]"))
    stub = await office.ask(ada, "how many are spare?")
    error, result = map(json.loads, office.prompt.results[-2:])
    assert "no such column: Prize" in error["message"] and '"Price": "number in $"' in error["message"]
    assert result["rows"] == [[3000, 3001500]] and "Total" in result["notes"][0]
    assert "3,000" not in stub.text

    await office.open()
    answer = await office.push(ada, stub, "Show answer")
    assert "[1] stock.csv" in answer.text
    assert SPARE in (await office.push(ada, answer, "Sources")).text

    search = call("search_documents", query="spare laptop")
    office.will(
        search, call("query_table", document="stock.csv", sql=SPARE), Reply("3,000 laptops are spare.")
    )
    uncited = await office.reply_to(await office.dm(ada, "and today?"))
    assert SPARE in (await office.push(ada, uncited, "Sources")).text

    monkeypatch.setattr(jobs, "MAX_QUERY_SECONDS", 0.3)
    endless = "WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n"
    assert (
        "too much time"
        in (await result_of(office, ada, "query_table", document="stock", sql=endless))["message"]
    )

    await office.admin_confirms("docs remove", name="stock.csv", collection="it")
    assert office.sql("SELECT * FROM document_sheets") == []
    assert "qxwombat" not in (await office.push(ada, answer, "Sources")).text


async def test_an_attached_sheet_is_queried_whole_and_the_query_goes_with_the_question(office):
    office.will(call("query_table", document="stock.csv", sql=SPARE), Reply("3,000 [1]"))
    question = await office.mention(office.bob, "how many are spare?", files={"stock.csv": STOCK})
    answer = await office.reply_to(question)
    prompt = json.dumps(office.prompt.body["messages"])
    assert offered(office) and "Excerpts of stock.csv" in prompt and 'row_count\\": 6000' in prompt
    assert json.loads(office.prompt.results[-1])["rows"] == [[3000, 3001500]]
    assert f"stock.csv**\n```sql\n{SPARE}" in (await office.push(office.ada, answer, "Sources")).text

    assert (await result_of(office, office.ada, "query_table", document="stock.csv", sql=SPARE))["error"]
    assert not offered(office)
    await office.delete(question)
    await office.settle()
    assert "not in my history" in (await office.push(office.ada, answer, "Sources")).text


async def test_slow_files_hold_up_only_their_own_member_who_sees_a_status(office, monkeypatch):
    read, go_on = FileReader.read, asyncio.Event()

    async def slowly(self, name, *arguments, **more):
        if name == "slow.txt":
            await go_on.wait()
        return await read(self, name, *arguments, **more)

    monkeypatch.setattr(FileReader, "read", slowly)
    monkeypatch.setattr(FileReader, "at_once", 2)
    monkeypatch.setattr(attachments, "STATUS_AFTER_S", 0.01)
    office.model.script = lambda request: Reply("Done with it")
    for _ in range(2):
        await office.mention(office.bob, "read this", files={"slow.txt": b"one"})
    await office.shown("Reading the file")
    await office.shown("Waiting to read the file")
    await office.until(lambda: len(office.sql("SELECT * FROM open_replies")) == 2, "notes for after a crash")
    await office.mention(office.ada, "and this", files={"quick.txt": b"two"})
    await office.shown("Done with it")
    go_on.set()
    await office.settle()
    assert [post.text for post in office.bot_posts()] == ["Done with it"] * 3
    assert not office.sql("SELECT * FROM open_replies")


async def test_a_document_that_is_read_again_keeps_its_date_and_with_the_same_text_its_passages(office):
    async def read_again():
        await add(office, "handbook.md", HANDBOOK, "handbook")
        return office.sql("SELECT id, added_at, reader_version FROM documents")

    await read_again()
    office.sql("UPDATE documents SET added_at = 5, reader_version = ''")
    assert await read_again() == [(1, 5, terms.READER_VERSION)]
    office.sql("UPDATE passages SET text = 'as an older reader had it'")
    assert await read_again() == [(2, 5, terms.READER_VERSION)]
    await add(office, "handbook.md", HANDBOOK + b"More.", "handbook")
    assert office.sql("SELECT added_at > 5 FROM documents") == [(1,)]


async def test_a_failed_query_of_a_closed_sheet_is_private_as_it_names_the_columns(office):
    await add(office, "bands.csv", b"Grade,Zebrapay\nA,1\nB,2\n", "hr", readers=office.hr)
    office.will(call("query_table", document="bands.csv", sql="SELECT misspelt FROM t1"))
    await office.ask(office.ada, "look it up")
    assert "Zebrapay" in office.prompt.results[-1] and "Zebrapay" not in office.ever_shown_to(office.bob)
