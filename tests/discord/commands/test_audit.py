"""`/audit`: who sees which rows, and how much of each."""

import csv
import io

from bot.access.labelled import Returned
from bot.access.labels import Label, Lock
from bot.access.rules import Place
from tests.office import call, find_bo
from tests.rig.world import MANAGE_THREADS, VIEW_CHANNEL


async def exported(office, person, **options):
    (data,) = (await office.command(person, "audit", export=True, **options)).files.values()
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


async def test_each_lookup_by_dm_names_whom_it_returned(hr_office):
    office = hr_office
    for query in ("Lindgren", "研发", "Finance"):
        office.will(call("search_employee", query=query))
        await office.reply_to(await office.dm(office.ada, "who?"))
    text = (await office.command(office.alice, "audit", tool="search_employee")).text
    assert (text.count("returned Bo Lindgren"), text.count("returned 张三")) == (
        2,
        1,
    ) and "not kept" not in text
    rows = await exported(office, office.alice, member=office.ada)
    assert [row["subjects"][:2] for row in rows] == ["Bo", "张三", "Bo"]


async def test_arguments_show_only_to_a_reader_of_every_channel_behind_them(empty_office):
    office = empty_office
    room = office.add_channel("board")
    room.deny(office.alice, VIEW_CHANNEL)
    await (await office.open()).staff_for_hr()
    await office.say(office.bob, "we let NIGHTJAR go", room)
    await office.command(office.ada, "ask", room, question="what was that?", private=True)
    office.will(call("search_employee", query="NIGHTJAR"))
    await office.reply_to(await office.dm(office.ada, "look them up"))
    assert "NIGHTJAR" in (await office.admin("audit")).text
    hers = (await office.command(office.alice, "audit")).text
    assert "NIGHTJAR" not in hers and "arguments hidden" in hers
    assert (await exported(office, office.alice))[0]["detail"] == "(locked)"


async def test_rows_of_a_private_thread_take_the_right_to_manage_threads(empty_office):
    office = empty_office
    thread = office.add_thread("pay", office.general, private=True, members=[office.ada, office.bot])
    await office.open()
    office.will(call("calculate", expression="1+1"))
    await office.ask(office.ada, "1+1?", thread)
    assert "calculate" not in (await office.command(office.alice, "audit")).text
    office.general.allow(office.alice, MANAGE_THREADS)
    await office.update_channel(office.general)
    assert "calculate" in (await office.command(office.alice, "audit")).text


async def test_in_a_channel_hidden_from_the_bot_its_calls_are_shown(empty_office):
    office = empty_office
    room = office.add_channel("board")
    room.deny(office.bot, VIEW_CHANNEL)
    await (await office.open()).staff_for_hr()
    office.will(find_bo())
    await office.command(office.ada, "ask", room, question="Bo?")
    assert '"query": "Bo Lindgren"' in (await office.command(office.alice, "audit", room)).text


async def test_the_audit_role_reads_the_audit_but_no_name_of_a_closed_document(office):
    audit, server_id = office.app.core.store.audit, int(office.server.id)
    row_id = await audit.record(Place(server_id), 7, "search_documents", "STARTED", "")
    await audit.amend(row_id, "OK", 1, [Returned("LAYOFFS.pdf", "docs:board")])
    await audit.record_change(
        server_id, 7, "/docs add LAYOFFS.pdf", "docs:board", Label.of(Lock("docs", "board"))
    )
    assert "Only admins" in (await office.command(office.ada, "audit")).text
    assert f"admins: <@&{office.hr.id}>" in (await office.admin("settings", audit_role=office.hr)).text
    for person in (office.ada, office.alice):
        seen = (await office.command(person, "audit")).text + str(await exported(office, person))
        assert "1 that you may not see" in seen and "LAYOFFS" not in seen
        assert ("docs:board" in seen) is (person is office.alice)
    assert "Only admins" in (await office.command(office.bob, "audit")).text
    assert office.rest.commands["audit"].get("default_member_permissions") is None


async def test_since_holds_on_every_page_and_in_the_terminals_export(office):
    audit, tool = office.app.core.store.audit, "t" * 64
    for number in range(60):
        await audit.record(Place(int(office.server.id)), int(office.bob.id), tool, "OK", f"=n{number}.")
    office.sql("UPDATE audit SET at = unixepoch('2020-05-05 23:00') WHERE id <= 30")
    page = await office.admin("audit", since="2020-05-06", member=office.bob, tool=tool)
    text = page.text
    while any(button["label"] == "Next" for button in page.buttons):
        text += (await office.push(office.owner, page, "Next")).text
    assert "n30." in text and "n29." not in text
    assert "year first" in (await office.admin("audit", since="05/06/2020")).text
    status, out, _ = await office.run("export", "audit", "--since", "2020-05-06")
    rows = list(csv.DictReader(io.StringIO(out)))
    assert (status, len(rows), rows[0]["detail"], rows[0]["member"]) == (0, 30, "'=n59.", f"'{office.bob.id}")
