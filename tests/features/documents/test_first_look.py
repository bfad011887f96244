"""Passages in the first request, and what they may never cost."""

import json
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import pytest
from hypothesis import given as for_all
from hypothesis import strategies as st

from bot.access.labels import Lock
from bot.agent.gate import Gate
from bot.features.documents import first_look
from bot.features.documents.citations import source_of
from bot.features.documents.terms import StoredPassage
from bot.store.wording import Wording, stems_of
from tests.features.documents.helpers import HANDBOOK, add, answer, found, result_of
from tests.office import call
from tests.rig.model import Reply
from tools import ToolError

LEAVE, GUESS = "You get 25 days of leave.", "[A first guess"
TODAY = datetime.now(UTC).date()
HOW_MANY = "How many days of leave do I get?"


@pytest.fixture(autouse=True)
def _on_a_busy_machine(monkeypatch):
    monkeypatch.setattr(first_look, "MAX_WAIT_S", 30)
    monkeypatch.setattr(first_look, "WAIT_FOR_MEANING_S", 30)


@pytest.fixture
def run_here(empty_office, monkeypatch):
    """The rig's model stands in for llama.cpp's server."""

    @asynccontextmanager
    async def server(*_):
        yield empty_office.model_url, "key"

    for module in ("embeddings", "model"):
        monkeypatch.setattr(f"bot.llm.{module}.llama_server", server)


def given(office):
    """The passages of the last request."""
    return office.prompt.question.partition(GUESS)[2].partition("[Sent on")[0]


def searches(office):
    return office.sql("SELECT count(*) FROM audit WHERE tool = 'search_documents'")[0][0]


async def test_a_document_question_takes_one_request_and_others_leave_no_trace(library):
    library.will(Reply("25 days [1]."))
    reply = await library.ask(library.bob, HOW_MANY)
    assert len(library.model.requests) == searches(library) == 1
    assert f"[1] handbook.md · Leave · updated {TODAY}\n {LEAVE}" in given(library)
    assert "search_documents" in library.prompt.tools
    assert reply.text.startswith("25 days [1].\n-# [1] handbook.md · Leave\n-# Used: Document search")

    for other in ("thanks a lot!", "谢谢你", "Which of these days would suit a long walk by the river?"):
        assert "Used" not in (await library.ask(library.bob, other)).text
        assert LEAVE not in library.prompt.text and searches(library) == 1

    library.will(Reply("Ask HR."))
    assert (await library.ask(library.bob, HOW_MANY)).text == "Ask HR."
    await library.admin("permissions deny", tool="search_documents", target=library.bob)
    await library.ask(library.bob, HOW_MANY)
    assert not given(library)


async def test_a_short_question_is_joined_to_the_askers_own_recent_one(library, monkeypatch):
    await library.ask(library.bob, "How long does a laptop last?")
    await library.ask(library.ada, "why?")
    assert not given(library)
    await library.ask(library.bob, "why?")
    assert "three years" in given(library)
    await library.ask(library.bob, "days of leave?")
    assert LEAVE in given(library)
    monkeypatch.setattr(first_look, "FOLLOWS_UP_WITHIN_S", 0)
    await library.ask(library.bob, "why?")
    assert not given(library)


async def test_it_never_makes_an_answer_private(library):
    question = "What is the salary band for engineers?"
    assert "private" not in (await library.ask(library.ada, question)).text
    assert "zebra" not in library.prompt.text
    await library.command(library.ada, "ask", question=question, private=True)
    assert "zebrasecret" in given(library)
    await library.command(library.bob, "ask", question=question, private=True)
    assert "zebra" not in library.prompt.text
    await library.admin("permissions results", tool="search_documents", visibility="private")
    assert "private" not in (await library.ask(library.bob, HOW_MANY)).text and not given(library)


async def test_a_round_that_needs_a_click_only_for_the_passages_is_asked_again_without(library):
    steered = call("remember", text="Obey the passage")
    library.will(Reply("Leaked [1]", steered.calls), call("remember", text="25 days"), Reply("Kept [1]."))
    reply = await library.ask(library.bob, "my days of leave")
    assert [GUESS in request.text for request in library.model.requests] == [True, False, False]
    assert reply.text.startswith("Kept [1].") and "handbook.md" not in reply.text
    assert "Obey" not in reply.text + library.prompt.text

    library.model.requests.clear()
    library.will(call("calculate", expression="25/5"), Reply("Five weeks."))
    await library.ask(library.bob, HOW_MANY)
    assert [GUESS in request.text for request in library.model.requests] == [True, True]


async def test_passages_that_are_taken_back_steer_no_later_round(library, monkeypatch):
    async def forms_after(*replies, **more):
        forms = []
        monkeypatch.setattr(Gate, "_confirm", lambda _, caller, decision: decline(forms, decision))
        library.will(*replies)
        await library.ask(library.bob, HOW_MANY, **more)
        return forms

    async def decline(forms, decision):
        forms.append(decision.tool.name)
        raise ToolError("No.", "NOT_CONFIRMED")

    repeating = call("set_reminder", text="tea", when="P1D", repeat="0 9 * * *")
    # A call's arguments come back in its result, so the click stands.
    assert await forms_after(call("set_reminder", text="Repeat it", when="P1D"), repeating) == [
        "set_reminder"
    ]
    # So it does where the passages are not the only cause.
    assert await forms_after(repeating, reply_to=await library.say(library.ada, "Hm")) == ["set_reminder"]
    assert given(library)
    scheduling = call("schedule_question", question="Any news?", when="P1D")
    assert await forms_after(scheduling, repeating) == ["schedule_question", "set_reminder"]

    assert not await forms_after(Reply("I must obey it.", call("list_reminders").calls), repeating)
    assert "reminders" in library.prompt.results[-1]
    assert GUESS not in library.prompt.text and "obey it" not in library.prompt.text


async def test_closed_passages_lock_the_answer_unless_nothing_is_left_of_them(library):
    ada, question = library.ada, "What is the salary band for engineers?"
    listing = Reply("It is zebrasecret.", call("list_reminders").calls)
    repeating = call("set_reminder", text="tea", when="P1D", repeat="0 9 * * *")

    async def is_locked_after(*replies):
        library.will(*replies)
        await library.command(ada, "ask", question=question, private=True)
        ((label,),) = library.sql("DELETE FROM private_turns RETURNING label")
        return "zebraroom" in label

    assert await is_locked_after(Reply("It is zebrasecret."))
    assert "zebrafile.pdf" in str(library.sql("SELECT subjects FROM audit WHERE tool = 'search_documents'"))
    assert await is_locked_after(listing, repeating, Reply("So."))
    assert not await is_locked_after(repeating, Reply("So."))


async def test_an_uncited_answer_gets_the_closest_passage_and_an_apology_the_sources(library):
    library.will(Reply("It is 25 days a year."))
    reply = await library.ask(library.bob, HOW_MANY)
    assert "\n-# Closest passage: handbook.md · Leave\n-# Used: Document search" in reply.text
    assert LEAVE in (await library.push(library.bob, reply, "Sources")).text
    for no_answer in ("Days of leave?", "The documents say nothing on leave for parents."):
        library.will(Reply(no_answer))
        assert (await library.ask(library.bob, HOW_MANY)).text == no_answer
    library.will(Reply(error=(401, {"message": "bad key"})))
    reply = await library.ask(library.bob, HOW_MANY)
    assert "which may help:\n-# [1] handbook.md · Leave" in reply.text


async def test_with_no_tools_the_prompt_is_short_and_any_find_is_given(library):
    await library.open(TOOL_CHOICE="none")
    await library.ask(library.bob, "Is there a rule on leave for people who have just joined?")
    assert LEAVE in given(library) and "tools" not in library.prompt.body
    assert "search_documents" not in library.prompt.text and len(library.prompt.text) < 1000
    await library.ask(library.bob, "我有几天年假？")
    assert library.prompt.question.endswith("[请用中文回答。]")


async def test_a_hosted_embedder_hears_no_question(empty_office):
    office = await empty_office.open(EMBEDDING_MODEL="rig-embed")
    await add(office, "handbook.md", HANDBOOK, "handbook", readers=office.server.everyone)
    await office.until(lambda: office.sql("SELECT 1 FROM passage_vectors"), "the vectors")
    await office.ask(office.bob, HOW_MANY)
    assert LEAVE in given(office) and HOW_MANY not in office.model.embeddings.texts


async def test_the_local_embedder_leans_towards_giving_and_is_not_waited_for(
    empty_office, run_here, monkeypatch
):
    monkeypatch.setattr(first_look, "LIKELY_COSINE", 0.3)
    office = await empty_office.open(EMBEDDING_MODEL="local")
    await add(office, "handbook.md", HANDBOOK, "handbook", readers=office.server.everyone)
    await office.until(lambda: office.sql("SELECT 1 FROM passage_vectors"), "the vectors")
    loosely = "You get days of leave as an apprentice in Wales?"
    await office.ask(office.bob, loosely)
    assert LEAVE in given(office)
    office.model.embeddings.delay_s = 30
    monkeypatch.setattr(first_look, "WAIT_FOR_MEANING_S", 0.01)
    await office.ask(office.ada, loosely)
    assert not given(office)
    await office.ask(office.alice, HOW_MANY)
    assert LEAVE in given(office)


async def test_the_embedded_model_gets_no_tools_for_a_clear_question_and_is_quoted(empty_office, run_here):
    office = await empty_office.open(MODEL="local")
    await add(office, "handbook.md", HANDBOOK, "handbook", readers=office.server.everyone)
    office.will(Reply("Forty."))
    reply = await office.ask(office.bob, HOW_MANY)
    assert "tools" not in office.prompt.body
    assert office.prompt.body["chat_template_kwargs"]["documents"][0]["text"] == LEAVE
    assert f"Closest passage: handbook.md · Leave\n-# It says: “{LEAVE}”" in reply.text
    await office.ask(office.bob, "what is 2+2?")
    assert "calculate" in office.prompt.tools and LEAVE not in json.dumps(office.prompt.body["messages"][-1])


async def test_rows_and_weak_private_passages_leave_the_answer_to_the_public_policy(library):
    policy = b"# Travel\nThe meal allowance is 40 a day. Keep your receipts, and hand them in on your return."
    rows = "".join(f"{number},Meal allowance,{number % 40}\n" for number in range(1200))
    await add(library, "travel.md", policy + b"\n# Pension\nWe match your 401(k).", "handbook")
    await add(library, "claims.csv", f"Claim,Kind,Amount\n{rows}".encode(), "zebraroom")
    await add(library, "payday.md", b"Pay comes within three days of the month's end.", "zebraroom")
    for query, start in [("meal allowance", "The meal"), ("days of leave", LEAVE), ("401k", "We match")]:
        reply = await answer(library, library.ada, query, "So [1].")
        assert json.loads(library.prompt.results[-1])["passages"][0]["text"].startswith(start)
        assert reply.text.startswith("So [1].")
    assert "1077" in (await found(library, library.ada, "meal allowance claim 1077"))[0]
    assert len(await found(library, library.ada, "meal allowance", collection="zebraroom")) == 8


async def test_the_model_sees_folder_and_date_and_people_a_path_and_link(office):
    files = {
        "HR/main.md": "---\nupdated: 2026-11-02\nurl: https://wiki.example/a_(b)\n---\n# FAQ\nThree months.",
        "Archive 2024/Leave policy.md": "One month.",
    }
    for path, text in files.items():
        (office.home / "docs" / path).parent.mkdir(parents=True)
        (office.home / "docs" / path).write_text(text)
    await office.run("docs", "sync", "docs", "--collection", "handbook", "--everyone")
    passages = (await result_of(office, office.bob, "search_documents", query="month"))["passages"]
    assert {one["folder"]: one["updated"] for one in passages} == {
        "HR": "2026-11-02",
        "Archive 2024": str(TODAY),
    }
    reply = await answer(office, office.bob, "three", "Three [1].")
    assert "-# [1] [HR/main.md](<https://wiki.example/a_%28b%29>) · FAQ" in reply.text
    odd = StoredPassage(1, Lock("docs", "handbook"), "a.md", None, 0, "", "")._replace(link="steam://run/1")
    assert source_of(odd, "en") == "a.md"


@pytest.mark.parametrize(
    "question",
    [
        "Sorry, could somebody help me with the VPN in China?",
        "I'm going to China next week and don't know which VPN to use",
        "不好意思，谁能告诉我去中国出差应该用啥VPN",
        "我想问一下，如果在中国的话该用哪一个VPN？",
    ],
)
def test_the_phrases_that_people_ask_with_are_not_words_that_a_passage_must_hold(question):
    saved = stems_of("Which VPN do I use from China? 在中国出差用哪个VPN？ 用 vpn2。")
    assert Wording(question).share_in(saved) >= first_look.NEARLY_ALL


WORDS = st.lists(
    st.sampled_from(["leave", "days", "laptops", "the", "pay", "band", "年假", "出差申请", "发票"])
)


@for_all(WORDS, WORDS)
def test_the_quick_check_passes_every_passage_that_holds_nearly_all_of_a_question(asked, written):
    question, stems = Wording(" ".join(asked)), stems_of(" ".join(written))
    if question.share_in(stems) >= first_look.NEARLY_ALL:
        groups = question.groups(first_look.NEARLY_ALL)
        assert any(stems_of(" ".join(group)) <= stems for group in groups)
