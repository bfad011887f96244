"""A button is checked when it is pressed, whoever was shown it and wherever."""

from tests.features.approvals import helpers as approvals
from tests.features.documents.helpers import HANDBOOK, add, answer, found


async def test_docs_remove_checks_at_confirm_that_the_keeper_may_still_read_the_collection(office):
    writers, bob = await office.create_role("Writers"), office.bob
    await office.admin("settings", docs_role=writers)
    await add(office, "handbook.md", HANDBOOK, "rules", readers=office.hr)

    for roles_at_confirm, stays in [([writers], True), ([office.hr], True), ([writers, office.hr], False)]:
        await office.set_roles(bob, writers, office.hr)
        form = await office.command(bob, "docs remove", name="handbook.md", collection="rules")
        await office.set_roles(bob, *roles_at_confirm)
        await office.push(bob, form, "Confirm")
        assert bool(office.sql("SELECT 1 FROM documents WHERE state = 'live'")) is stays


async def test_a_sources_button_shows_no_passage_of_another_server(empty_office):
    office = empty_office
    other = office.add_server("Other", office.owner)
    lobby, eve = office.add_channel("lobby", other), office.add_member("eve", server=other)
    await office.open(SERVER_IDS=f"{office.server.id},{other.id}")
    await add(office, "handbook.md", HANDBOOK, "handbook", readers=office.server.everyone)
    # The same name in both servers, so that eve may read a collection of that name.
    await office.admin(
        "docs add", lobby, file=("a.txt", b"Quokka."), collection="handbook", readers=other.everyone
    )
    assert "25 days" in str(await found(office, office.bob, "leave"))
    cited = await answer(office, office.bob, "leave", "See [1].")
    assert "25 days" in (await office.push(office.bob, cited, "Sources")).text

    elsewhere = await office.ask(eve, "hello", lobby)
    sources = next(button for button in cited.buttons if button["label"] == "Sources")
    pressed = await office.press(eve, elsewhere, sources["custom_id"])
    await office.settle()
    assert pressed.original.text and "25 days" not in pressed.original.text


async def test_only_its_asker_withdraws_a_request(empty_office):
    office, desk = empty_office, empty_office.add_channel("desk")
    office.plugin(approvals.TOOLS)
    await office.open()
    await office.admin("permissions approval", tool="order", role=office.hr, channel=desk)
    await approvals.request(office, office.bob)
    listed = await office.command(office.bob, "approvals")
    withdraw = next(button["custom_id"] for button in listed.buttons if "Withdraw" in button["label"])

    for other in (office.ada, office.owner):  # an approver, and an admin
        await office.press(other, await office.command(other, "approvals"), withdraw)
        await office.settle()
        assert office.sql("SELECT state FROM approvals") == [("waiting",)]
    await office.click(office.bob, listed, "Withdraw")
    await approvals.concluded(office)
    assert "withdrawn" in approvals.posts(office)[0].text.lower()


async def test_an_old_offer_does_not_open_a_collection_that_has_readers_by_now(office):
    offer = await add(office, "handbook.md", HANDBOOK, "rules")
    await office.admin("permissions allow", tool="docs:rules", target=office.hr)
    pressed = await office.push(office.owner, offer, "Open to everyone")
    assert await found(office, office.bob, "leave") == [] and "expired" in pressed.text


async def test_a_manager_who_has_been_replaced_can_no_longer_reject(empty_office):
    office = empty_office
    office.plugin(approvals.TOOLS)
    await office.open()
    await office.admin("permissions approval", tool="order", manager=True)
    await approvals.import_staff(office, ("Bob", "Boss", office.bob), ("Boss", "", office.ada))
    await approvals.request(office, office.bob)
    form = await office.click(office.ada, await approvals.review(office, office.ada), "Reject")
    await office.until(lambda: form.answer, "the form")
    await approvals.import_staff(office, ("Bob", "Boss", office.bob), ("Boss", "", office.alice))
    await office.submit(office.ada, form, "REASON")
    assert "same manager" in (await approvals.concluded(office)).text
