"""What people see of a model that refuses, overflows or runs out of credit."""

import re

from tests.rig.model import Reply


async def test_others_are_answered_despite_one_message_and_told_what_was_left_out(office):
    refusal = Reply(error=(400, {"message": "Content Exists Risk"}))
    office.model.script = lambda request: refusal if "RISKY" in request.text else Reply("Hello")
    assert "Try other words" in (await office.ask(office.ada, "RISKY")).text
    requests = []
    for number in range(4):
        office.model.requests.clear()
        answer = await office.ask(office.bob, f"question {number}")
        assert answer.text.startswith("Hello") and "without its earlier messages" in answer.text
        requests.append(len(office.model.requests))
    assert requests == [2, 2, 1, 1] and "question 0" in office.prompt.text


async def test_thousands_of_calls_leave_a_few_audit_rows(office):
    office.will(Reply(calls=[("calculate", {"expression": f"{n}+1"}) for n in range(1000)]), Reply("done"))
    assert (await office.ask(office.bob, "sums")).text.startswith("done")
    assert office.codes == [None] * 20 + ["RATE_LIMITED"] * 5
    assert len(office.sql("SELECT * FROM audit")) == 25


async def test_usage_names_the_models_that_answered(office):
    await office.open(FALLBACK_MODEL="spare")
    await office.ask(office.bob, "one")
    no_credit = Reply(error=(402, {"message": "No"}))
    office.will(no_credit, Reply("ok"), no_credit, Reply("ok"), no_credit, no_credit)
    for question in ("two", "three", "nobody answers this"):
        await office.ask(office.bob, question)
    usage = (await office.admin("usage")).text
    assert dict(re.findall(r"`(\w+)`: (\d+) · last <t:\d+:R>", usage)) == {"rig": "1", "spare": "2"}
