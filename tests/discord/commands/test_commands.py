import re

import pytest

from tests.office import STAFF, call


def many_tools(count):
    text = "很长的*说明* " * 40
    one = '@tool(public={public})\ndef tool_{n:03}_{pad}() -> str:\n    """{text}"""\n'
    return "\n".join(one.format(n=n, public=n < 140, pad="x" * 55, text=text) for n in range(count))


async def test_no_admin_command_button_or_suggestion_serves_a_member(hr_office):
    office, bob = hr_office, hr_office.bob
    values = {
        "tool": "search_employee",
        "target": bob,
        "visibility": "public",
        "member": bob,
        "employee": "Bo Lindgren",
        "collection": "handbook",
        "name": "a.md",
        "role": office.hr,
        "question": "Why?",
        "answer": "Because.",
        "file": ("a.csv", STAFF),
    }
    panel, before = await office.admin("permissions panel"), office.sql("SELECT * FROM audit")
    tried = 0
    for name, spec in office.rest.commands.items():
        verbs = [option for option in spec["options"] if option["type"] == 1]
        for path, command in [(f"{name} {verb['name']}", verb) for verb in verbs] or [(name, spec)]:
            if name not in ("tools", "ask", "forget", "reminders", "approvals", "me") and path != "docs list":
                given = {o["name"]: values[o["name"]] for o in command["options"] if o.get("required")}
                refusal = await office.command(bob, path, **given)
                assert refusal.only_for is bob and "Only admins" in refusal.text, path
                tried += 1
    assert tried >= 20
    for button in panel.buttons:
        assert "Only admins" in (await office.push(bob, panel, button["label"])).text
    assert "Only admins" in (await office.select(bob, panel, [office.hr])).original.text
    assert await office.autocomplete(bob, "permissions allow", "tool", "") == []
    assert await office.autocomplete(bob, "ask", "tool", "search") == ["search_history", "search_server"]
    assert await office.autocomplete(office.alice, "permissions allow", "tool", "EMP") == ["search_employee"]
    assert office.sql("SELECT * FROM audit") == before


async def test_rules_cover_categories_and_threads_and_check_names_the_deciding_one(empty_office):
    office = empty_office
    people = office.add_category("People")
    hr_room = office.add_channel("hr", under=people)
    thread = office.add_channel("hiring", under=hr_room)
    await office.open()
    said = await office.admin("permissions allow", tool="search_employee", target=office.hr, channel=people)
    assert said.text.startswith(f"**Who can use `search_employee` in <#{people.id}>:** <@&{office.hr.id}>")
    unannounced = office.add_channel("not cached", under=hr_room)
    for channel, offered in ((thread, True), (unannounced, True), (office.general, False)):
        await office.ask(office.ada, "hi", channel)
        assert ("search_employee" in office.prompt.tools) is offered
    await office.admin("permissions deny", tool="search_employee", target=office.ada, channel=thread)
    check = await office.admin("permissions check", member=office.ada, channel=hr_room)
    assert (
        f"`search_employee` is not allowed: a rule blocks <@{office.ada.id}> in <#{hr_room.id}>" in check.text
    )
    assert (
        "nothing changed"
        in (await office.admin("permissions reset", tool="search_employee", target=office.ada)).text
    )
    await office.admin("permissions reset", tool="search_employee", target=office.ada, channel=hr_room)
    check = await office.admin("permissions check", hr_room, member=office.ada)
    assert (
        f"`search_employee` is allowed: a rule opens it to <@&{office.hr.id}> in <#{people.id}>" in check.text
    )
    assert "There is no tool" in (await office.admin("permissions disable", tool="serch")).text


async def test_the_panel_changes_a_tool_by_clicks(office):
    async def users():
        found = []
        for person in (office.ada, office.bob):
            await office.ask(person, "hi")
            found += [person.name] * ("get_weather" in office.prompt.tools)
        return found

    panel = await office.admin("permissions panel")
    while "`get_weather`" not in panel.text:
        await office.push(office.owner, panel, "Next")
    await office.select(office.owner, panel, ["get_weather"])
    await office.select(office.owner, panel, [office.hr])
    assert await users() == ["ada"] and f"`get_weather` · <@&{office.hr.id}> · public" in panel.text
    await office.push(office.owner, panel, "Switch off")
    assert await users() == [] and "⚫ `get_weather`" in panel.text
    await office.open()
    await office.push(office.owner, panel, "Switch on")
    await office.select(office.owner, panel, [], "Roles")
    assert await users() == []
    await office.push(office.owner, panel, "Open to everyone")
    await office.push(office.owner, panel, "Make answers private")
    assert await users() == ["ada", "bob"]
    office.will(call("get_weather", city="Berlin"))
    assert (await office.ask(office.bob, "weather?")).buttons[0]["label"] == "Show answer"


@pytest.mark.parametrize("path", ["tools", "permissions panel", "permissions check"])
async def test_every_one_of_150_tools_is_on_some_page(empty_office, path):
    empty_office.plugin(many_tools(150))
    office = await empty_office.open()
    page = await office.admin(path, **{"member": office.bob} if "check" in path else {})
    text = page.text
    while any(button["label"] == "Next" for button in page.buttons):
        text += (await office.push(office.owner, page, "Next")).text
    assert len(set(re.findall(r"`tool_(\d+)", text))) == 150 and len(office.bot_posts()) == 1
    await office.ask(office.bob, "hi")
    assert "find_tools" in office.prompt.tools and len(office.prompt.tools) < 40


async def test_tools_says_what_is_locked_private_and_audited_in_the_members_language(hr_office):
    office = hr_office
    assert re.search("🔒 .*locked", (await office.command(office.bob, "tools")).text)
    hers = await office.command(office.ada, "tools")
    assert re.search("✅ .*Colleagues.*private", hers.text) and "audited" in hers.text
    office.bob.locale = "zh-CN"
    assert "未开通" in (await office.command(office.bob, "tools")).text


async def test_commands_are_described_in_both_languages_and_synced_only_when_changed(office):
    def described(node):
        yield node.get("description_localizations") or node["name_localizations"]
        for child in node.get("options", []) + node.get("choices", []):
            yield from described(child)

    texts = [text["zh-CN"] for command in office.rest.commands.values() for text in described(command)]
    assert len(texts) > 60 and all(0 < len(text) <= 100 for text in texts)
    await office.drop_socket(resumable=True)
    await office.open()
    await office.open()
    assert office.rest.calls["PUT /applications/{app}/commands"] == 1


async def test_a_stored_zone_that_this_machine_lacks_gives_way_to_the_next(office):
    """A backup may come from a machine with newer zones."""
    await office.admin("settings", timezone="Berlin")
    await office.command(office.bob, "me", timezone="Tokyo")
    office.sql("UPDATE personal_zones SET timezone = 'Mars/Base'")
    await office.ask(office.bob, "hello")
    assert "Local time zone: Europe/Berlin" in office.prompt.text
    office.sql("UPDATE servers SET settings = json_set(settings, '$.timezone', 'Mars/Base')")
    await office.ask(office.bob, "hello again")
    assert "hello again" in office.prompt.text and "Europe/Berlin" not in office.prompt.text


async def test_settings_apply_at_once_and_last(office):
    assert "don't know the time zone" in (await office.admin("settings", timezone="Mars/Base")).text
    assert await office.autocomplete(office.owner, "settings", "timezone", "new y") == ["America/New_York"]
    assert "Europe/Berlin" in (await office.admin("settings", timezone="Berlin")).text
    await office.admin(
        "settings", timezone="asia/shanghai", language="zh-CN", instructions="We sell teapots."
    )
    await office.open()
    office.will(call("get_current_time"))
    assert "已使用：时钟" in (await office.ask(office.bob, "🕐?")).text
    assert "+08:00" in office.prompt.results[0] and "We sell teapots." in office.prompt.text
    assert "teapots" not in (await office.admin("settings", instructions="-")).text


async def test_replacing_the_directory_waits_for_confirm_and_a_named_role_may_do_it(hr_office):
    office, new = hr_office, ("new.csv", b"Name,Email\nCy Young,cy@example.com\n")
    await office.admin("settings", directory_role=office.hr)
    for label, people in (("Cancel", 2), ("Confirm", 1)):
        report = await office.command(office.ada, "directory import", file=new)
        assert "holds 2 people" in (await office.admin("directory status")).text
        await office.push(office.ada, report, label)
        assert f"holds {people} " in (await office.admin("directory status")).text
    await office.admin("settings", directory_role=office.server.everyone)
    assert "Only admins" in (await office.command(office.ada, "directory clear")).text
    await office.admin_confirms("directory clear")
    assert b"Cy Young" not in office.database_bytes


async def test_undoing_a_channels_disable_leaves_nothing_to_outrank_a_later_one(office):
    for verb in ("disable", "enable"):
        await office.admin(f"permissions {verb}", tool="calculate", channel=office.general)
    await office.admin("permissions disable", tool="calculate")
    await office.ask(office.bob, "hi")
    assert "calculate" not in office.prompt.tools
    await office.admin("permissions enable", tool="calculate", channel=office.general)
    await office.ask(office.bob, "hi")
    assert "calculate" in office.prompt.tools


async def test_allowing_a_member_says_so_when_a_role_of_theirs_still_wins(office):
    await office.admin("permissions deny", tool="calculate", target=office.hr)
    said = await office.admin("permissions allow", tool="calculate", target=office.ada)
    assert f"is not allowed: a rule blocks <@&{office.hr.id}>" in said.text


async def test_suggestions_know_labels_and_chinese_place_names(office):
    for typed in ("staff s", "员工"):
        assert await office.autocomplete(office.owner, "audit", "tool", typed) == ["search_employee"]
    assert await office.autocomplete(office.owner, "settings", "timezone", "北京") == ["Asia/Shanghai"]


async def test_tools_says_what_one_can_ask_for_with_the_companys_own_first(office):
    listed = (await office.command(office.bob, "tools")).text
    assert listed.splitlines()[1] == "✅ Book a room · *asks you first*" and "`" not in listed
    assert "`book`" in (await office.command(office.alice, "tools")).text
