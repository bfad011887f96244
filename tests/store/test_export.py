"""A person's export always has their own words, and nothing else that is locked to them."""

import json

from tests.features.approvals.helpers import TOOLS, request
from tests.office import PHONE, call, find_bo
from tests.rig.model import Reply
from tests.rig.world import VIEW_CHANNEL

OWN = ["OPEN words", "BOARD question", "THREAD words", "DM question", "FACT", "REMINDER", "STAPLER"]
LOCKED_LATER = ["BOARD answer", PHONE, "RESULT"]


async def download(office, person):
    post = await office.push(person, await office.command(person, "me"), "Download")
    return post.files["my-data.json"].decode()


async def test_a_locked_row_gives_its_owner_their_own_words_and_withholds_the_rest(empty_office):
    office, ada = empty_office, empty_office.ada
    board = office.add_channel("board")
    office.plugin(TOOLS)
    await (await office.open()).staff_for_hr()
    await office.admin("permissions approval", tool="order", role=office.hr, channel=office.general)
    thread = await office.create_thread("pay", office.general, private=True, members=[ada, office.bot])
    await office.say(ada, "OPEN words")
    await office.say(ada, "THREAD words", thread)
    office.will(
        call("remember", text="FACT"),
        call("set_reminder", text="REMINDER", when="P2D"),
        Reply("BOARD answer"),
    )
    await office.ask(ada, "BOARD question", board)
    await request(office, ada, call("order", item="STAPLER"), channel=board)
    office.will(find_bo())
    await office.reply_to(await office.dm(ada, "DM question"))
    office.sql("UPDATE approvals SET detail = 'RESULT'")
    for table in ("approvals", "personal_facts", "reminders"):
        office.sql(f"UPDATE {table} SET label = (SELECT label FROM private_turns WHERE text = 'DM question')")
    text = await download(office, ada)
    assert [words for words in OWN + LOCKED_LATER if words not in text] == []

    board.deny(ada, VIEW_CHANNEL)
    await office.update_channel(board)
    await office.leave_thread(ada, thread)
    await office.set_roles(ada)
    await office.open()
    text = await download(office, ada)
    assert [words for words in OWN + LOCKED_LATER if words in text] == OWN
    data = json.loads(text)
    assert (data["personal_facts"][0]["text"], data["reminders"][0]["text"]) == ("FACT", "REMINDER")
    assert data["approvals"][0]["arguments"] == {"item": "STAPLER"}
    (turn,) = (turn for turn in data["private_turns"] if turn["text"] == "DM question")
    assert turn["the_rest_is_locked"] and not {"answer", "shown", "notes", "files", "rounds"} & turn.keys()
