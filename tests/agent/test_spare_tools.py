"""A request leaves out the tools that are of no use just now. They can still be called."""

from tests.office import call


async def test_only_someone_with_a_reminder_is_offered_to_cancel_one(office):
    office.will(call("set_reminder", text="water the fern", when="PT1H"))
    await office.ask(office.bob, "remind me")
    assert ["cancel_reminder" in request.tools for request in office.model.requests] == [False, True]
    await office.open()
    office.will(call("cancel_reminder", id=1))
    await office.ask(office.bob, "cancel it")
    assert ["cancel_reminder" in request.tools for request in office.model.requests[2:]] == [True, False]


async def test_one_search_of_messages_is_offered_and_both_work(office):
    office.will(call("search_history", query="plan"))
    await office.ask(office.bob, "look")
    assert office.codes == [None] and "search_history" not in office.prompt.tools
    await office.command(office.bob, "ask", question="look", tool="search_history")
    assert office.prompt.tools == ["search_history"]
    await office.admin("permissions disable", tool="search_server")
    await office.ask(office.bob, "look")
    assert "search_history" in office.prompt.tools
