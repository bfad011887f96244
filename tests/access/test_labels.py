"""Labels and the proof about channels, against a plain count of every possible member."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.access.channels import ADMINISTRATOR, HISTORY, READ, VIEW, ChannelRights, all_can_read
from bot.access.labels import Label, Lock
from bot.access.rules import Person
from bot.store.encoding import dump_label, load_label
from tests.office import call
from tests.rig.world import READ_HISTORY, VIEW_CHANNEL

SERVER, OWNER, ROLES, MEMBERS = 1, 2, (11, 12, 13), (21, 22)
bits = st.sampled_from([0, VIEW, HISTORY, READ])
roles = st.fixed_dictionaries({role: bits | st.just(ADMINISTRATOR) for role in ROLES} | {SERVER: bits})
overwrites = st.dictionaries(st.sampled_from([SERVER, OWNER, *ROLES, *MEMBERS]), st.tuples(bits, bits))
EVERYONE = [
    Person(member, frozenset(held))
    for member in (OWNER, *MEMBERS, 99)
    for count in range(4)
    for held in combinations(ROLES, count)
]

LABELLED = '''
    from bot.access.labelled import Labelled
    from bot.access.labels import Label, Lock

    @tool(public=True)
    def fetch(lock: str):
        """Returns labelled data, and does nothing else about privacy."""
        return Labelled("SECRET", Label.of(Lock.parse(lock)))
'''


@given(roles, overwrites, overwrites)
def test_the_proof_holds_exactly_when_no_viewer_of_one_channel_is_kept_from_the_other(roles, first, second):
    here, other = (ChannelRights(SERVER, OWNER, roles, own) for own in (first, second))
    kept_out = [person for person in EVERYONE if not other.grant(person, READ)]
    assert all_can_read(other, viewers_of=here) == (not any(here.grant(person, VIEW) for person in kept_out))
    assert all_can_read(other) == (not kept_out)


@given(*[st.frozensets(st.builds(Lock, st.sampled_from(["docs", "staff"]), st.text(), st.integers(0)))] * 2)
def test_a_label_is_stored_without_loss(locks, restricted):
    label = Label(locks | {Lock("tool", "pay")}, restricted)
    assert load_label(dump_label(label)) == label


@pytest.mark.parametrize("kind", ["tool", "person", "channel"])
async def test_a_public_tool_that_returns_labelled_data_gives_a_private_answer(empty_office, kind):
    office, board = empty_office, empty_office.add_channel("board")
    board.deny(office.bob, VIEW_CHANNEL)
    office.plugin(LABELLED)
    await office.open()
    await office.staff_for_hr()
    lock = {"tool": "search_employee", "person": f"person:{office.ada.id}", "channel": f"channel:{board.id}"}
    office.will(call("fetch", lock=lock[kind]))
    stub = await office.ask(office.ada, "fetch it")
    assert "SECRET" in (await office.push(office.ada, stub, "Show answer")).text
    office.will(call("fetch", lock=lock[kind]))
    await office.ask(office.bob, "fetch it")
    assert office.codes == ["PERMISSION_DENIED"] and "SECRET" not in office.ever_shown_to(office.bob)


async def test_a_channel_that_all_can_read_needs_no_privacy_until_one_cannot(empty_office):
    office, news = empty_office, empty_office.add_channel("news")
    office.plugin(LABELLED)
    await office.open()
    for is_public in (True, False):
        office.will(call("fetch", lock=f"channel:{news.id}"))
        assert ("SECRET" in (await office.ask(office.ada, "fetch it")).text) is is_public
        news.deny(office.bob, READ_HISTORY)
        await office.update_channel(news)


@pytest.mark.parametrize("was_open", [True, False])
@pytest.mark.parametrize("then", ["closed", "deleted"])
async def test_a_private_turn_holds_the_lock_of_a_channel_that_not_all_could_read(
    empty_office, then, was_open
):
    office, board = empty_office, empty_office.add_channel("board")
    if not was_open:
        board.deny(office.bob, VIEW_CHANNEL)
    await office.open()
    await office.say(office.alice, "the plan", board)
    await office.command(office.ada, "ask", board, question="what plan?", private=True)
    await office.reply_to(await office.dm(office.ada, "REWORDED"))
    if then == "closed":
        board.deny(office.ada, VIEW_CHANNEL)
        await office.update_channel(board)
    else:
        await office.delete_channel(board)
    await office.reply_to(await office.dm(office.ada, "again"))
    assert ("REWORDED" in office.prompt.text) is was_open


locks = st.frozensets(st.builds(Lock, st.just("docs"), st.sampled_from("abcde")))


@given(st.lists(locks, min_size=3, max_size=3))
def test_an_answer_passes_on_what_it_read_and_not_what_it_inherited(read):
    first, second, third = (Label(own, own) for own in read)
    second |= first.passed_on()
    third |= second.passed_on()
    assert second.locks == read[0] | read[1] and third.locks == third.restricted == read[1] | read[2]
    assert third.own == read[2] and load_label(dump_label(third)) == third
