"""`Not right`, and the report on gaps."""

import json
import random

import pytest

from bot.features.helpdesk.grouping import UNRELATED, grouped
from tests.features.helpdesk.helpers import asks, report
from tests.office import call
from tests.rig.model import Reply
from tests.rig.world import VIEW_CHANNEL

DOGS = ["Can I bring my dog to the office?", "Are dogs allowed in the office?", "dog in office ok?"]
DOGS_IN_CHINESE = ["可以带狗来办公室吗？", "办公室允许养狗吗"]
OTHERS = [
    "Where do I park at the office?",
    "What is the policy on leave?",
    "办公室几点开门？",
    "The VPN is down",
]


@pytest.mark.parametrize("seed", range(5))
def test_like_questions_come_together_in_any_order_and_across_languages_by_their_vectors(seed):
    texts = random.Random(seed).sample(DOGS + DOGS_IN_CHINESE + OTHERS, 9)

    def groups(*vectors):
        return [{texts[position] for position in group} for group in grouped(texts, *vectors)]

    assert groups()[:2] == [set(DOGS), set(DOGS_IN_CHINESE)] and len(groups()) == 6
    topics = [0 if text in DOGS + DOGS_IN_CHINESE else 1 + n for n, text in enumerate(texts + UNRELATED)]
    for shared in (0, 1.6):  # with some embedders, all texts are near each other
        found = groups([[shared, *(topic == axis for axis in range(14))] for topic in topics])
        assert found[0] == set(DOGS + DOGS_IN_CHINESE) and len(found) == 5


async def from_documents(office, ask, *arguments, cites=" [1]"):
    office.will(call("search_documents", query="vpn"), Reply(f"Use vpn1{cites}"))
    return await office.reply_to(await ask(*arguments))


async def flag(office, person, answer, comment):
    form = await office.click(person, answer, "Not right")
    await office.submit(person, form, comment)
    await office.settle()
    return json.dumps(form.answer)


@pytest.mark.parametrize("embedder", ["none", "rig-embed"])
async def test_it_counts_outcomes_and_lists_the_commonest_gap_first(desk, embedder):
    await desk.open(EMBEDDING_MODEL=embedder)
    answers = [await asks(desk, desk.bob, text) for text in ["The VPN is down", "Where is my desk?", *DOGS]]
    desk.will(call("calculate", expression="1+1"))
    await asks(desk, desk.bob, "one and one")
    await desk.push(desk.bob, answers[0], "Solved")
    await desk.push(desk.bob, answers[1], "Ask a person")
    counts, _, first, *rest = (await report(desk, desk.ian)).splitlines()
    assert "Solved: 1 (0 by a team) · Handed over: 1 · Flagged: 0 · No word either way: 4" in counts
    assert "3×" in first and all(answer.reply_to.id in first for answer in answers[2:])
    assert "Where is my desk?" in rest[-1] and "one and one" not in str(rest)
    assert len(desk.model.requests) == 7 and bool(desk.model.embeddings.texts) == (embedder != "none")
    assert "Only admins" in await report(desk, desk.bob)
    assert "dog" not in await report(desk, desk.ian, since="9999-01-01")


async def test_what_is_erased_edited_or_expired_leaves_it(desk):
    names = ["DELETED", "UNHEARD", "EDITED", "EXPIRED"]
    deleted, unheard, edited, _ = [(await asks(desk, desk.bob, name)).reply_to for name in names]
    await desk.push(desk.ada, await asks(desk, desk.ada, "FORGOTTEN"), "Ask a person")
    await desk.delete(deleted)
    await desk.edit(edited, "other words")
    await desk.push(desk.ada, await desk.command(desk.ada, "forget"), "Confirm")
    await desk.close()
    unheard.deleted = True
    await desk.open()
    shown = await report(desk, desk.alice)
    assert [name for name in [*names, "FORGOTTEN"] if name in shown] == ["EXPIRED"]
    assert "Handed over: 0" in shown and "either way: 2" in shown
    await desk.app.core.store.erase.older_than(int(desk.server.id), 2**62)
    assert not desk.sql("SELECT 1 FROM help_questions")


async def test_each_reader_sees_what_they_can_read_and_a_private_question_as_the_form_said(desk):
    await desk.admin(
        "docs add", file=("it.md", b"The vpn is vpn1."), collection="it", readers=desk.server.everyone
    )
    await desk.admin("settings", docs_role=desk.hr)
    closed = await desk.create_channel("people")
    closed.deny(desk.server.everyone, VIEW_CHANNEL)
    for reader in (desk.hr, desk.bot):
        closed.allow(reader, VIEW_CHANNEL)
    await desk.update_channel(closed)
    assert not (await desk.ask(desk.bob, "hello")).buttons
    public = await from_documents(desk, desk.mention, desk.bob, "PUBLIC")
    assert not (await desk.click(desk.ada, public, "Not right")).answer
    assert "HR" in await flag(desk, desk.bob, public, "COMMENT")
    await from_documents(desk, desk.mention, desk.bob, "CITED")
    uncited = await from_documents(desk, desk.mention, desk.ada, "CLOSED", closed, cites="")
    assert [button["label"] for button in uncited.buttons] == ["Sources", "Not right"]
    await from_documents(desk, desk.dm, desk.bob, "UNFLAGGED", cites="")
    await flag(desk, desk.bob, await from_documents(desk, desk.dm, desk.bob, "DIRECT"), "")

    async def seen_by(person):
        shown = await report(desk, person)
        return [
            word
            for word in ("PUBLIC", "COMMENT", "vpn1", "CITED", "CLOSED", "UNFLAGGED", "DIRECT")
            if word in shown
        ]

    assert await seen_by(desk.ian) == ["PUBLIC"]
    assert await seen_by(desk.alice) == ["PUBLIC", "COMMENT", "vpn1", "DIRECT"]
    assert await seen_by(desk.ada) == ["PUBLIC", "COMMENT", "vpn1", "CLOSED", "DIRECT"]
    await desk.admin("settings", docs_role=desk.it)  # whom no form named
    assert await seen_by(desk.ian) == ["PUBLIC"]
