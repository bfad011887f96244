"""The lock of a removed source stays shut, and that of one which is only away does not."""

import json

from tests.office import PHONE, call, find_bo

PAY = '''
    @tool()
    def pay() -> str:
        """Look up pay."""
        return "zebrasecret"
'''


async def shown(office, stub):
    return (await office.push(office.ada, stub, "Show answer")).text


async def test_a_cleared_directory_locks_its_answers_and_a_new_import_does_not(hr_office):
    office = hr_office
    office.will(find_bo())
    old = await office.ask(office.ada, "Bo's phone?")
    await office.staff_for_hr()
    assert PHONE in await shown(office, old)
    await office.admin_confirms("directory clear")
    await office.staff_for_hr()
    assert PHONE not in await shown(office, old)
    await office.dm(office.ada, "what was it?")
    await office.settle()
    assert PHONE not in office.prompt.text
    office.will(find_bo())
    assert PHONE in await shown(office, await office.ask(office.ada, "Bo's phone?"))


async def test_a_new_tool_opens_nothing_of_a_removed_one_of_its_name(empty_office):
    office = empty_office

    async def restart_with(source):
        office.plugin(source)
        await office.open()

    await restart_with(PAY)
    await office.admin("permissions allow", tool="pay", target=office.hr)
    office.will(call("pay"))
    old = await office.ask(office.ada, "my pay?")
    await restart_with("broken(")
    await restart_with(PAY)
    assert "zebrasecret" in await shown(office, old)
    (office.home / "plugins/team.py").unlink()
    await office.open()
    await office.until(lambda: office.sql("SELECT 1 FROM removals"), "the removal")
    await restart_with(PAY)
    assert "zebrasecret" not in await shown(office, old)
    office.will(call("pay"))
    assert "zebrasecret" in await shown(office, await office.ask(office.ada, "my pay?"))


async def test_a_disabled_mcp_server_is_only_away(empty_office):
    office = empty_office
    office.mcp("wiki")
    await office.open()
    await office.admin("permissions allow", tool="wiki__*", target=office.hr)
    office.will(call("wiki__lookup", key="zebrasecret"))
    old = await office.ask(office.ada, "look up zebrasecret")
    (office.home / "mcp.json").write_text(json.dumps({"mcpServers": {"wiki": {"disabled": True}}}))
    office.plugin(PAY)
    await office.open()
    await office.until(lambda: "pay" in str(office.sql("SELECT * FROM install_notes")), "the new tool's note")
    office.mcp("wiki")
    await office.open()
    assert "zebrasecret" in await shown(office, old)
