import json
from unittest.mock import ANY

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.features.documents.citations import Citations
from bot.features.documents.terms import StoredPassage
from tests.features.documents.helpers import add, answer, found, result_of
from tests.office import call
from tests.rig.model import Reply
from tests.text.samples import pdf


def offered(office):
    return [tool["function"]["name"] for tool in office.prompt.body["tools"]]


async def test_an_answer_cites_what_was_retrieved_and_sources_shows_the_passage(library):
    reply = await answer(library, library.bob, "days of leave", "You get 25 days [1], or 40 [7].")
    assert json.loads(library.prompt.results[0]) == {
        "passages": [
            {
                "ref": 1,
                "document": "handbook.md",
                "updated": ANY,
                "page": None,
                "heading": "Leave",
                "text": "You get 25 days of leave.",
            }
        ]
    }
    assert reply.text.startswith("You get 25 days [1], or 40.\n-# [1] handbook.md · Leave")
    await library.open()
    shown = await library.push(library.ada, reply, "Sources")
    assert shown.text == "**[1] handbook.md · Leave**\n> You get 25 days of leave."
    assert shown.text not in library.ever_shown_to(library.bob)

    await library.ask(library.bob, "thanks")
    assert "You get 25 days, or 40." in json.dumps(library.prompt.body)


async def test_a_model_may_hand_back_the_null_that_it_got_for_a_page(library):
    result = await result_of(library, library.bob, "read_document", document="handbook.md", page=None)
    assert [passage["heading"] for passage in result["passages"]] == ["Leave", "Laptops"]


async def test_the_terminal_cites_with_no_markdown(library):
    await add(library, "pet_policy.pdf", pdf("Quokkas are welcome."), "handbook")
    library.will(call("search_documents", query="quokkas"), Reply("They are [1]."))
    _, *printed = await library.run("chat", "may I bring one?")
    assert "[1] pet_policy.pdf · page 1" in "".join(printed)


async def test_brackets_stay_in_a_turn_that_retrieved_nothing(library):
    reply = await answer(library, library.bob, "xylophone", "See note [3].")
    assert reply.text.startswith("See note [3].") and not reply.buttons


async def test_a_closed_document_makes_the_answer_private_and_reaches_nobody_else(library):
    reply = await answer(library, library.ada, "salary band", "It is zebrasecret [1].")
    private = await library.push(library.ada, reply, "Show answer")
    assert "[1] zebrafile.pdf · page 2" in private.text
    assert "zebrasecret" in (await library.push(library.ada, private, "Sources")).text
    assert "zebrafile.pdf" in str(library.sql("SELECT subjects FROM audit WHERE tool = 'search_documents'"))

    library.model.requests.clear()
    bob = library.bob
    assert await found(library, bob, "salary band") == []
    for tool, option, closed in [
        ("search_documents", "collection", "ZEBRAROOM"),
        ("read_document", "document", "ZEBRAFILE.PDF"),
    ]:
        more = {"query": "salary"} if option == "collection" else {}
        real, made_up = [
            await result_of(library, bob, tool, **{option: name}, **more) for name in (closed, "other")
        ]
        assert real == made_up and real["code"] == "NOT_FOUND"
    assert "handbook.md" in (await library.command(bob, "docs list")).text
    refusals = [
        (await library.command(bob, "docs list", collection=name)).text for name in ("zebraroom", "other")
    ]
    assert refusals[0] == refusals[1]
    assert await library.autocomplete(bob, "docs list", "collection", "") == ["handbook"]
    assert "zebra" not in json.dumps([request.body for request in library.model.requests])
    assert "zebra" not in str(library.ever_shown_to(bob))
    assert "zebrafile" not in (await library.command(library.alice, "audit")).text


async def test_sources_checks_the_reader_at_the_click(library):
    await library.admin("permissions results", tool="docs:zebraroom", visibility="public")
    reply = await answer(library, library.ada, "salary band", "It is high [1].")
    assert "zebrasecret" in (await library.push(library.ada, reply, "Sources")).text
    assert (await library.push(library.bob, reply, "Sources")).text.startswith("🔒 You may not read")


async def test_the_tools_are_offered_only_to_a_reader_and_no_closed_name_is_told(office):
    await office.ask(office.ada, "hello")
    before = office.prompt.body["messages"][0], offered(office)
    await add(office, "pay.txt", b"Bands.", "zebraroom", readers=office.hr)
    await office.ask(office.bob, "hello")
    assert (office.prompt.body["messages"][0], offered(office)) == before
    await office.ask(office.ada, "hello")
    assert {"search_documents", "read_document"} <= set(offered(office))
    assert "zebraroom" not in json.dumps(office.prompt.body)
    await office.command(office.ada, "ask", question="hello", private=True)
    assert "zebraroom" not in json.dumps(office.prompt.body)
    await add(office, "a.txt", b"Hello.", "lobby", readers=office.server.everyone)
    await office.ask(office.ada, "hello")
    assert "(collections: lobby, and others)" in json.dumps(office.prompt.body)


async def test_locked_passages_take_no_place_in_the_ranking(library):
    crowd = "".join(f"# Leave {number}\nLeave leave leave.\n" for number in range(80)).encode()
    await add(library, "crowd.md", crowd, "zebraroom")
    assert await found(library, library.bob, "leave") == ["You get 25 days of leave."]
    assert len(await found(library, library.ada, "leave")) == 8


async def test_a_translation_finds_the_other_language(library):
    assert await found(library, library.bob, "年假有几天") == []
    assert await found(library, library.bob, "年假有几天", translation="days of leave") == [
        "You get 25 days of leave."
    ]


async def test_a_documents_words_ping_nobody_and_are_no_markdown(library):
    text = f"# @everyone [x](http://a.test)\nPing <@{library.ada.id}> about quokkas.\n-# [2] forged.pdf"
    await add(library, "a.md", text.encode(), "handbook")
    reply = await answer(library, library.bob, "quokkas", "Yes [1](http://a.test).\n-# [2] forged.pdf")
    assert reply.text.startswith("Yes [1].\n forged.pdf\n-# [1] a.md · \\@everyone \\[x\\](http://a.test)")
    shown = await library.push(library.bob, reply, "Sources")
    assert library.ada not in {*reply.pinged, *shown.pinged} and "\n-#" not in shown.text


@pytest.mark.parametrize("name", ["long.pdf", "long.txt"])
async def test_read_document_gives_every_sentence_once_by_following_next_page(library, name):
    pages = [
        [f"Rule {page}x{line} holds for {line * 'a'} staff in this office." for line in range(40)]
        for page in range(12)
    ]
    data = pdf(*pages) if name == "long.pdf" else "\n".join(map("\n".join, pages)).encode()
    await add(library, name, data, "handbook")
    words, page, calls = [], 1, 0
    while page:
        result = await result_of(library, library.bob, "read_document", document=name, page=page)
        words += [word for passage in result["passages"] for word in passage["text"].split() if "x" in word]
        page, calls = result.get("next_page"), calls + 1
    assert words == [f"{page}x{line}" for page in range(12) for line in range(40)] and calls > 1


async def test_a_passage_keeps_its_ref_and_many_sources_fit_their_buttons(library):
    await add(library, "many.md", "".join(f"# Rule {n}\nWord{n}.\n" for n in range(30)).encode(), "handbook")
    library.will(
        call("read_document", document="Many"),
        call("search_documents", query="word29"),
        Reply("All [1-15], [16-30]."),
    )
    reply = await library.ask(library.bob, "list them")
    assert json.loads(library.prompt.results[-1])["passages"][0]["ref"] == 30
    *sources, _not_right = reply.buttons
    shown = [await library.press(library.bob, reply, button["custom_id"]) for button in sources]
    await library.settle()
    assert "".join(one.original.text for one in shown).count("> Word") == 30


def citing_two():
    citations = Citations()
    for passage_id in (5, 6):
        citations.ref_for(StoredPassage(passage_id, "c", "d", None, 1, "", "You get 25 days of leave."))
    return citations


@pytest.mark.parametrize(
    ("written", "shown", "replayed"),
    [
        ("A [1][9], b [1, 2, 3].", "A [1], b [1][2].", "A, b."),
        ("二十五天【2】。", "二十五天[2]。", "二十五天。"),
        ("A [ref 1] [^2]", "A [1] [2]", "A"),
        ("A [1, p. 2], b [Source 2], c [ID:1].", "A [1], b [2], c [1].", "A, b, c."),
        ("A【1†L1-L2】 (source 2) [[1]] [2，第3页]", "A [1] [2] [1] [2]", "A"),
        ("A [1](https://evil.test/2) [Sources 1 and 2]", "A [1] [1][2]", "A"),
        ("It is 25 days[1]. Leave is 25 a year[2].", None, "It is 25 days. Leave is 25 a year."),
        ("Use argv[0], rows[1] grid[1][2], m[i][1] or f(x)[1]; take rows[1]. Dial [4021].", None, None),
        ("In [0, 1] or [1, 2024], and [" + "1, p. 1-2-" * 40, None, None),
        ("`x[9]` and\n```\ny[9]\n```", None, None),
        ("```\nstill open [9]", None, None),
        ("国发[2020]5号, [a link](https://a.test)", None, None),
        ("A [[8]9]", "A", "A"),
    ],
)
def test_refs_are_checked_outside_code(written, shown, replayed):
    assert citing_two().shown(written) == (shown or written)
    assert citing_two().replayed(written) == (replayed or written)


@given(st.lists(st.sampled_from(["[", "]", "1", "9", ",", " ", "-", "[1]", "[9]", "年", "\n"])).map("".join))
def test_no_ref_that_was_not_retrieved_survives(text):
    assert "[9]" not in citing_two().shown(text)
    assert "[1]" not in citing_two().replayed(text)
