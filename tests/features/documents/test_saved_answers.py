import json
import random
from datetime import UTC, datetime

import pytest

from bot.access.labels import Lock
from bot.features.documents import ranking
from bot.features.documents.saved.answers import fingerprint
from bot.features.documents.terms import POSITION_BITS, StoredPassage
from bot.text.passages import split_plain
from tests.features.documents.helpers import add, answer, found
from tests.office import call
from tests.rig.model import Reply
from tests.rig.world import VIEW_CHANNEL, walk

VPN = "Which VPN do I use from China?"
MARKUP = "---\nurl: https://example.com\n---\n# Use vpn2\n<!-- not vpn1 -->\n~~old~~ <b>new</b>\n==="


@pytest.fixture
async def edited(empty_office):
    """Everyone reads `it` and `handbook`. `ian` edits the first, and HR has `docs_role`."""
    office = empty_office
    office.it = office.add_role("IT")
    office.ian = office.add_member("ian", office.it)
    office.closed = office.add_channel("people")
    office.closed.deny(office.server.everyone, VIEW_CHANNEL)
    for reader in (office.it, office.bot):
        office.closed.allow(reader, VIEW_CHANNEL)
    await office.open()
    for collection in ("it", "handbook"):
        made = await save(office, office.owner, f"What is {collection}?", "A collection.", collection)
        await office.push(office.owner, made, "Open to everyone")
    await office.admin("settings", docs_role=office.hr)
    await office.admin("docs editors", collection="it", role=office.it)
    return office


async def save(office, person, question, text, collection="it"):
    return await office.command(person, "docs answer", question=question, answer=text, collection=collection)


def form_of(opened):
    """The question, the answer, the collections on offer and the note."""
    parts = list(walk(opened.answer["components"]))
    question, text, choice = (part for part in parts if "custom_id" in part)
    offered = {option["value"]: option["default"] for option in choice.get("options", [])}
    return question.get("value", ""), text.get("value", ""), offered, parts[-1]["content"]


async def form_on(office, post, person=None):
    return form_of(await office.use_on(person or office.ian, post, "Save as answer"))


async def test_each_team_edits_its_own_collection(edited):
    office, ian, ada = edited, edited.ian, edited.ada

    async def editors(collection):
        replies = [await save(office, one, "Who?", one.name, collection) for one in (ian, ada, office.bob)]
        return ["answer to" in reply.text for reply in replies]

    assert await editors("it") == [True, False, False]
    assert await editors("handbook") == [False, True, False]
    assert await editors("new") == [False, False, False]
    assert "Only admins" in (await office.command(ian, "docs remove", name="*", collection="handbook")).text
    assert "Only admins" in (await add(office, "a.md", b"No.", "it", ada)).text
    assert await office.autocomplete(ian, "docs remove", "name", "") == ["What is it?", "Who?"]
    assert await office.autocomplete(ada, "docs answer", "collection", "") == ["handbook"]
    library, server = office.app.core.library, office.app.core.store.servers.known[int(office.server.id)]
    locks = {name: str(one.lock) for name, one in library.library.collections(server.id).items()}
    assert library.editor_roles(server, [locks["it"]]) == {int(office.it.id)}
    assert library.editor_roles(server) == {int(office.it.id), int(office.hr.id)}

    await office.push(ian, await office.command(ian, "docs remove", name="*", collection="it"), "Confirm")
    await office.open()
    assert await editors("it") == [True, False, False]
    await office.admin("permissions deny", tool="docs:it", target=office.it)
    assert "may not" in (await office.admin("docs editors", collection="it", role=office.it)).text
    assert await editors("it") == [False, False, False]
    await office.admin("docs editors", collection="it", role=office.server.everyone)
    assert await editors("it") == [False, True, False]
    assert office.sql("SELECT count(*) FROM audit WHERE detail LIKE '/docs editors%'") == [(3,)]


async def test_a_correction_reaches_the_next_asker_until_it_is_replaced_or_removed(edited):
    office, ian, bob = edited, edited.ian, edited.bob
    await add(office, "vpn.md", b"# VPN from China\nFrom China, use the VPN vpn1.", "it")
    assert "another document" in (await save(office, ian, "vpn.md", "Gone.")).text
    assert "need some words" in (await save(office, ian, "?!", "Yes.")).text
    await save(office, office.alice, VPN, "Use vpn3.")
    text = f"Since the spring, everyone who travels there takes the second gateway. {MARKUP}"
    assert "Replaced" in (await save(office, ian, " which vpn do i use,from CHINA", text)).text

    office.will(Reply("It is vpn2 [1]."))
    reply = await office.ask(bob, "VPN in China?")
    assert office.prompt.text.index("vpn2") < office.prompt.text.index("the VPN vpn1")
    assert f"saved by <@{ian.id}> · {datetime.now(UTC).date()}" in reply.text and ian not in reply.pinged
    assert len(office.model.requests) == 1
    assert (await office.push(bob, reply, "Sources")).text.count("\n> ") == len(text.splitlines())
    assert await found(office, bob, "china") == [text, "From China, use the VPN vpn1."]
    assert office.sql("SELECT 1 FROM audit WHERE user_id = ? AND detail LIKE '/docs answer%VPN%'", ian.id)

    download = await office.push(ian, await office.command(ian, "me"), "Download my data")
    (exported,) = json.loads(*download.files.values())["documents"]
    assert exported["answer"] == text
    await office.push(ian, await office.command(ian, "forget"), "Confirm")
    await office.app.core.store.erase.older_than(int(office.server.id), 2**62)
    reply = await answer(office, bob, "china", "It is vpn2 [1].")
    assert "· saved answer ·" in reply.text and ian.id not in reply.text
    assert office.sql("SELECT DISTINCT editor_id FROM documents WHERE editor_id") == [(int(office.owner.id),)]

    await office.admin_confirms("docs remove", name=VPN.upper(), collection="it")
    assert await found(office, bob, "china") == ["From China, use the VPN vpn1."]


async def test_no_sync_touches_a_saved_answer(edited):
    await save(edited, edited.ian, "vpn.md", "Use vpn2.")
    (folder := edited.home / "it").mkdir()
    (folder / "vpn.md").write_text("Use vpn1.")
    (folder / "lunch.md").write_text("Lunch is at noon.")
    await edited.run("docs", "sync", folder, "--collection", "it", "--yes")
    assert await found(edited, edited.bob, "lunch") == ["Lunch is at noon."]
    assert await found(edited, edited.bob, "vpn") == ["Use vpn2."]
    assert "What is it?" in (await edited.command(edited.bob, "docs list")).text


async def test_long_questions_that_begin_alike_keep_their_own_answers(edited):
    for end in ("cats", "dogs", "DOGS"):
        await save(edited, edited.ian, f"{'May I really ' * 20}bring {end}?", end)
    assert len(await edited.autocomplete(edited.ian, "docs remove", "name", "really")) == 2
    assert sorted(await found(edited, edited.bob, "bring")) == ["DOGS", "cats"]


async def test_the_form_starts_from_the_message_and_what_it_answers(edited):
    office, ian, bob = edited, edited.ian, edited.bob
    office.will(Reply("Use vpn1."))
    wrong = await office.ask(bob, VPN)
    right = await office.say(ian, "Wrong, it is vpn2.", reply_to=wrong)
    refusal = await office.use_on(bob, right, "Save as answer")
    assert "Only admins" in refusal.original.text
    assert (await form_on(office, wrong))[:2] == (VPN, "Use vpn1.")
    assert (await form_on(office, right, office.alice))[2] == {"handbook": False, "it": False}
    thread = await office.create_thread("China", await office.say(bob, "And from Macau?"))
    assert (await form_on(office, await office.say(ian, "The same.", thread)))[0].endswith("And from Macau?")

    opened = await office.use_on(ian, right, "Save as answer")
    question, text, offered, note = form_of(opened)
    assert (question, text, offered) == (VPN, "Wrong, it is vpn2.", {"it": True})
    assert "`docs:it` in this server:** everyone" in note and "⚠️" not in note
    await office.open()
    for roles, saved in (([], []), ([office.it], [MARKUP])):
        await office.set_roles(ian, *roles)
        await office.submit(ian, opened, {"Answer": MARKUP})
        await office.settle()
        assert await found(office, bob, "china") == saved


async def test_the_form_takes_no_closed_question_and_no_labelled_answer(edited):
    office, ian = edited, edited.ian
    asked = await office.say(ian, "Is Bo leaving?", office.closed)
    question, text, _, note = await form_on(office, await office.say(ian, "Yes.", office.closed, asked))
    assert (question, text) == ("", "Yes.") and "Not every member" in note
    assert (await form_on(office, await office.ask(ian, "hello", office.closed)))[:2] == ("", "")
    assert (await form_on(office, await office.command(ian, "ask", question="Hi", private=True)))[:2] == (
        "",
        "",
    )
    await save(office, office.owner, "What is the pay?", "Plenty.", "pay")
    await office.admin("permissions allow", tool="docs:pay", target=office.it)
    assert (await form_on(office, await answer(office, ian, "pay", "Plenty [1].")))[1] == ""
    await office.admin("permissions results", tool="docs:pay", visibility="public")
    posted = await answer(office, ian, "pay", "Plenty [1].")
    assert "Plenty" in posted.text and (await form_on(office, posted))[1] == ""


async def test_a_solved_case_fills_the_form_with_its_summary_unless_it_is_private(edited):
    office, ian, bob = edited, edited.ian, edited.bob
    await office.admin("helpdesk on", team=office.it)
    lobby, summary = await office.create_channel("lobby"), "Is *.vpn_2 down?"
    for place, question in ((lobby, summary), (office.rest.dm_with(bob), "")):
        office.will(call("ask_team", summary=summary))
        await office.mention(bob, "I need a human", place)
        await office.push(bob, await office.button("Confirm"), "Confirm")
        ping = [post for post in office.bot_posts() if office.it in post.pinged][-1]
        await office.say(ian, "It is up again.", ping.channel)
        await office.push(ian, ping, "Solved")
        solved = await office.button("Save as answer")
        assert "Only admins" in (await office.push(bob, solved, "Save as answer")).text
        assert form_of(await office.click(ian, solved, "Save as answer"))[:2] == (question, "It is up again.")


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("Wi-Fi password?", " wifi  PASSWORD ", True),
        ("What's the `VPN`?", "What’s the VPN", True),
        ("在中国用哪个 VPN？", "在中国，用哪个ｖｐｎ?", True),
        ("Is room#4 at 5%?", "Is room # 4 at 5 %", True),
        ("Do we use C#?", "Do we use C?", False),
        ("Do we use C++?", "Do we use C?", False),
        ("Is 1.5 supported?", "Is 15 supported?", False),
    ],
)
def test_which_questions_are_the_same(one, other, is_same):
    assert (fingerprint(one) == fingerprint(other)) is is_same


def test_cutting_an_answer_loses_nothing():
    chance = random.Random(1)
    parts = [
        *MARKUP.splitlines(),
        "\n",
        "\n",
        "| a | b |\n|---|---|\n",
        "```",
        "So it goes. ",
        "好。",
        "x" * 1100,
    ]
    for _ in range(200):
        text = "".join(chance.choices(parts, k=chance.randrange(1, 40)))
        assert "".join("".join(one.text for one in split_plain("Q", text)).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("saved_on", "text", "score", "is_first"),
    [
        ("2026-05-01", "Take gateway two.", 0.9, True),
        ("2026-05-01", "The VPN in China is vpn2.", 0, True),
        ("2026-05-01", "Parking is free.", 0.3, False),
        ("2026-01-01", "The VPN in China is vpn2.", 0.9, False),
    ],
)
def test_a_saved_answer_goes_before_an_older_passage_that_fits_as_well(saved_on, text, score, is_first):
    lock = Lock("docs", "it")
    held = StoredPassage(1 << POSITION_BITS, lock, "a", None, 1, "", "China: VPN 1", updated="2026-03-01")
    saved = StoredPassage(2 << POSITION_BITS, lock, "b", None, 1, "", text, updated=saved_on, editor_id=0)
    order = ranking.ordered([held, saved], {held.id: 1, saved.id: score}, ["VPN China"], lambda _: False)
    assert order == ([saved, held] if is_first else [held, saved])


async def test_an_erased_editor_leaves_the_source_lines_of_other_peoples_answers(edited):
    await save(edited, edited.ian, VPN, "Use vpn2.")
    await edited.admin("permissions results", tool="docs:it", visibility="private")
    stub = await answer(edited, edited.bob, "vpn", "Use vpn2 [1].")
    mention = f"<@{edited.ian.id}>"
    assert mention in (await edited.push(edited.bob, stub, "Show answer")).text
    await edited.push(edited.ian, await edited.command(edited.ian, "forget"), "Confirm")
    shown = (await edited.push(edited.bob, stub, "Show answer")).text
    assert "Use vpn2 [1]." in shown and "saved by …" in shown
    assert mention not in str(edited.sql("SELECT * FROM private_turns"))
