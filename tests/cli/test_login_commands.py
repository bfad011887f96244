import asyncio
import json
from asyncio.subprocess import PIPE

import pytest

from tests.office import DESKHAND
from tests.rig.world import PATIENCE_S
from tests.tools.calling import until
from tests.tools.oauth_server import browse, oauth_server


def configure(office, **servers):
    (office.home / "mcp.json").write_text(json.dumps({"mcpServers": servers}))


async def log_in(office, pastes):
    command = await asyncio.create_subprocess_exec(
        *DESKHAND,
        "mcp",
        "login",
        "wiki",
        cwd=office.home,
        env=office.settings,
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
    )
    async with asyncio.timeout(PATIENCE_S):
        url = await anext(line.decode().strip() async for line in command.stdout if line.startswith(b"http"))
        redirect = await browse(url, to_the_end=not pastes)
        if pastes:
            command.stdin.write(f"\n {redirect} \r\n".encode())
        await command.wait()
        return command.returncode, b"".join(await command.communicate()).decode()


@pytest.mark.parametrize("pastes", [True, False], ids=["pasted", "local browser"])
async def test_a_running_bot_takes_up_a_login_and_a_logout(empty_office, pastes):
    async with oauth_server() as far:
        configure(office := empty_office, wiki=far.entry)
        registry = (await office.open()).app.core.toolbox.registry
        assert list(registry.problems) == ["wiki"]

        status, printed = await log_in(office, pastes)
        assert (status, "Signed in to wiki" in printed) == (0, True)
        await until(lambda: "wiki__read" in registry.tools(True))
        assert not [secret for secret in far.issued if secret in printed]

        if pastes:
            status, printed, _ = await office.run("mcp", "logout", "wiki")
            assert (status, "has revoked" in printed, far.refresh) == (0, True, {})
            stored = office.database_bytes
            assert not [secret for secret in far.issued if secret.encode() in stored]
        await office.close()


async def test_a_name_that_takes_no_login_is_refused(empty_office):
    configure(empty_office, time={"command": "x"})
    login, logout = await asyncio.gather(
        empty_office.run("mcp", "login", "time"), empty_office.run("mcp", "logout", "tiem")
    )
    assert (login[0], "is a command" in login[2]) == (2, True)
    assert (logout[0], "It has: time" in logout[2]) == (2, True)
