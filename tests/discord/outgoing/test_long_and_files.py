"""Long answers, and files."""

import pytest

from bot.discord.outgoing import reply
from tests.office import call
from tests.rig.model import Reply
from tests.rig.world import ATTACH_FILES

LONG = "\n\n".join(f"Paragraph {number}. " + "word " * 100 + "end" for number in range(60))
REPORTS = '''
    from tools import File

    @tool(public=True)
    def menu() -> File:
        """The menu."""
        return File("menu.csv", "soup")

    @tool()
    def payslip() -> File:
        """A payslip."""
        return File("payslip.csv", "SALARY-7431")
'''


@pytest.fixture
async def office(empty_office):
    empty_office.plugin(REPORTS)
    empty_office.bare = empty_office.add_channel("bare")
    empty_office.bare.deny(empty_office.bot, ATTACH_FILES)
    office = await empty_office.open()
    await office.admin("permissions allow", tool="payslip", target=office.hr)
    return office


def whole(text, **more):
    return Reply(deltas=[{"content": text[at : at + 3000]} for at in range(0, len(text), 3000)], **more)


@pytest.mark.parametrize("way", ["mention", "ask", "show answer"])
async def test_more_than_four_messages_come_as_a_beginning_and_a_file(office, monkeypatch, way):
    monkeypatch.setattr(reply, "EDIT_GAP_S", 0.01)
    office.will(*[call("payslip")] * (way == "show answer"), whole(LONG, token_s=0.02))
    before = len(office.bot_posts())
    if way == "ask":
        await office.command(office.ada, "ask", question="go")
    elif way == "mention":
        await office.ask(office.ada, "go")
    else:
        await office.push(office.ada, await office.ask(office.ada, "go"), "Show answer")
        before += 1
    posts = office.bot_posts()[before:]
    kept = [post for post in posts if not post.deleted]
    assert len(posts) <= 4 and "Paragraph 0." in kept[0].text and "whole text is in the file" in kept[-1].text
    assert kept[-1].files["answer.md"].decode().endswith(LONG) and not any(post.files for post in kept[:-1])


async def test_without_attach_files_it_says_so(office):
    office.will(call("menu"), whole(LONG))
    answer = await office.ask(office.bob, "go", office.bare)
    assert "answer.md, menu.csv" in answer.text and "Attach Files" in answer.text
    assert "only the beginning" in answer.text and not office.rest.refusals


async def test_deleting_the_question_stops_the_delivery_too(office):
    office.rest.round_trip_s = 0.05
    office.will(Reply(deltas=[{"content": LONG}]))
    question = await office.mention(office.bob, "go")
    await office.shown("Paragraph 0.")
    await office.delete(question)
    assert await office.reply_to(question) is None and "whole text" not in office.ever_shown_to(office.bob)


async def test_a_public_tools_file_comes_with_the_answer(office):
    office.will(call("menu"))
    assert (await office.ask(office.bob, "menu?")).files == {"menu.csv": b"soup"}
    assert "soup" not in office.prompt.text


async def test_a_private_tools_file_is_only_inside_the_private_answer_and_goes_with_it(office):
    office.will(call("payslip"), Reply("Here it is"))
    question = await office.mention(office.ada, "my payslip", office.bare)
    stub = await office.reply_to(question)
    await office.open()
    assert not (await office.push(office.bob, stub, "Show answer")).files
    answer = await office.push(office.ada, stub, "Show answer")
    assert answer.files == {"payslip.csv": b"SALARY-7431"} and answer.only_for is office.ada
    assert not stub.files and "payslip.csv" not in office.ever_shown_to(office.bob)
    await office.delete(question)
    await office.settle()
    assert not office.sql("SELECT files FROM private_turns")
