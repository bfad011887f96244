"""Once a write has run, nothing invites it a second time."""

from tests.office import call
from tests.rig.model import Reply

REFUSE = "CREATE TRIGGER full_{0}_{1} BEFORE {1} ON {0} BEGIN SELECT RAISE(FAIL, 'disk is full'); END"


async def test_the_answer_shows_with_a_note_and_nothing_runs_unrecorded(office):
    def after_the_disk_fills(request):
        for table in ("audit", "usage", "messages", "private_turns", "replies"):
            for verb in ("INSERT", "UPDATE"):
                office.sql(REFUSE.format(table, verb))
        return call("post_outside", text="unrecorded")

    office.will(call("book", room="A"), after_the_disk_fills, Reply("Room A is booked."))
    question = await office.mention(office.bob, "book it")
    await office.click(office.bob, await office.button("Confirm"), "Confirm")
    answer = await office.reply_to(question)
    assert (
        "Room A is booked." in answer.text and "could not save" in answer.text and "again" not in answer.text
    )
    assert office.ledger == ["A"] and office.codes == [None, "NOT_RECORDED"]
