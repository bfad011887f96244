import asyncio
import json
import logging
import re
import socket

import pytest
from mcp.shared.auth import OAuthClientInformationFull

from bot.config.settings import parse_settings
from bot.store.logins import Logins
from bot.store.store import open_store
from tests.rig.world import PATIENCE_S
from tests.tools.calling import call, connected, failure, until
from tests.tools.oauth_server import browse, oauth_server
from tools.mcp import login, server
from tools.mcp.config import read_config
from tools.mcp.login import Login, LoginFailed

NEEDS_LOGIN = {"wiki": "it needs a login; run `deskhand mcp login wiki`"}


@pytest.fixture
async def tokens(tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(login, "LOOK_SECONDS", 0.01)
    monkeypatch.setattr(server, "FIRST_PAUSE", 60)  # so that only the new login can end the pause
    async with open_store(parse_settings({"DATABASE_PATH": str(tmp_path / "db")})) as store:
        yield Logins(store.db)


@pytest.fixture
def sign_in(tmp_path, tokens):
    async def sign_in(ask=lambda url: browse(url, to_the_end=False)):
        await Login("wiki", read_config(tmp_path / "mcp.json", {})[0]["wiki"], tokens).sign_in(ask)

    return sign_in


@pytest.mark.parametrize("transport", ["http", "sse"])
async def test_a_login_from_first_use_to_revocation(tmp_path, tokens, sign_in, caplog, transport):
    async with oauth_server(transport) as far:
        async with connected(tmp_path, {}, tokens, wiki=far.entry) as registry:
            assert (registry.problems, registry.tools(True)) == (NEEDS_LOGIN, {})
            await sign_in()
            await until(lambda: not registry.problems)
            assert await call(registry.tools(True)["wiki__whoami"]) == "you are *** ***"

        async with connected(tmp_path, {}, tokens, wiki=far.entry) as registry:  # a restart
            read = registry.tools(True)["wiki__read"]
            far.access.clear()
            assert await asyncio.gather(*(call(read) for _ in range(5))) == ["the page"] * 5
            assert far.refreshes == 1

            far.revoke_all()
            assert (await failure(read)).code == "LOGIN_NEEDED"
            await until(lambda: registry.problems == NEEDS_LOGIN)
            assert "deskhand mcp login wiki" in (await failure(read)).message
            await sign_in(lambda url: browse(url, to_the_end=True))
            await until(lambda: not registry.problems)
            assert await call(read) == "the page"
    assert "deskhand mcp login wiki" in caplog.text
    ours = "".join(r.getMessage() for r in caplog.records if not r.name.startswith(("aiosqlite", "sse_")))
    assert not [secret for secret in far.issued if secret in ours]


async def test_a_token_is_refreshed_before_it_is_refused(tmp_path, tokens, sign_in):
    async with oauth_server() as far, connected(tmp_path, {}, tokens, wiki=far.entry) as registry:
        far.lifetime = 1
        await sign_in()
        far.lifetime = 3600
        await until(lambda: not registry.problems)
        async with asyncio.timeout(PATIENCE_S):
            while not far.refreshes:  # the server itself would take the first token for ever
                assert await call(registry.tools(True)["wiki__read"]) == "the page"


async def test_a_token_goes_only_to_the_server_that_it_was_given_for(tmp_path, tokens, sign_in):
    async with oauth_server() as far, oauth_server() as other:
        async with connected(tmp_path, {}, tokens, wiki=far.entry):
            await sign_in()
        async with connected(tmp_path, {}, tokens, wiki=other.entry, second=far.entry) as registry:
            assert sorted(registry.problems) == ["second", "wiki"]
        assert other.presented == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda url: re.sub("state=.", "state=~", url), "wrong state"),
        (lambda url: "hello there", "does not belong to this login"),
        (lambda url: re.sub(r"code=\w+", "error=access_denied", url), "declined"),
        (lambda url: url.replace("code=", "code=0"), "invalid_grant"),
    ],
)
async def test_a_login_that_fails_says_why_and_keeps_nothing(tmp_path, tokens, sign_in, change, cause):
    async def paste(url):
        return change(await browse(url, to_the_end=False))

    async with oauth_server() as far, connected(tmp_path, {}, tokens, wiki=far.entry) as registry:
        with pytest.raises(LoginFailed, match=cause):
            await sign_in(paste)
        assert (far.issued, registry.problems) == ([], NEEDS_LOGIN)


async def test_a_server_that_registers_no_clients_is_pointed_to_headers(tmp_path, tokens, sign_in):
    async with oauth_server(registers=False) as far, connected(tmp_path, {}, tokens, wiki=far.entry):
        with pytest.raises(LoginFailed, match=r'"oauth", or .* "headers"'):
            await sign_in()


async def test_a_value_is_swapped_only_while_unchanged_and_ends_with_its_time(tokens):
    assert await tokens.swap("wiki", "key", None, "first", None)
    assert not await tokens.swap("wiki", "key", None, "second", None)
    assert await tokens.get("key") == "first"
    assert await tokens.swap("wiki", "key", "first", "brief", 0)
    assert await tokens.get("key") is None


@pytest.mark.parametrize("redirect", ["http://localhost:{port}/back", "https://bot.example/back"])
async def test_a_client_that_was_registered_beforehand(tmp_path, tokens, caplog, redirect):
    with socket.create_server(("127.0.0.1", 0)) as free:
        redirect = redirect.format(port=free.getsockname()[1])
    oauth = {
        "clientId": "${ID}",
        "clientSecret": "${VALUE}",
        "redirectUri": redirect,
        "scopes": ["${S:-read}"],
    }
    variables = {"ID": "12.34", "VALUE": "the-clients-own"}

    def login_with(variables):
        return Login("wiki", read_config(tmp_path / "mcp.json", variables)[0]["wiki"], tokens)

    async with oauth_server(registers=False) as far:
        far.clients["12.34"] = OAuthClientInformationFull(
            client_id="12.34",
            client_secret="the-clients-own",
            redirect_uris=[redirect],
            scope="read write",
            token_endpoint_auth_method="client_secret_post",
        )
        async with connected(tmp_path, variables, tokens, wiki=far.entry | {"oauth": oauth}) as registry:
            assert registry.problems == NEEDS_LOGIN
            with pytest.raises(LoginFailed) as failed:
                await login_with(variables | {"VALUE": "a-wrong-one"}).sign_in(lambda url: browse(url, False))
            assert "a-wrong-one" not in str(failed.value)
            await login_with(variables).sign_in(lambda url: browse(url, to_the_end=False))
            await until(lambda: not registry.problems)
            far.access.clear()
            assert await call(registry.tools(True)["wiki__read"]) == "the page"
            far.issued.append("the-clients-own")  # which `whoami` then quotes
            assert await call(registry.tools(True)["wiki__whoami"]) == "you are *** ***"
            assert (far.refreshes, far.scopes) == (1, ["read"])
        assert await login_with(variables).sign_out() and not far.refresh
    ours = "".join(r.getMessage() for r in caplog.records if not r.name.startswith("sse_"))
    assert "the-clients-own" not in ours
    assert not [file for file in tmp_path.glob("db*") if b"the-clients-own" in file.read_bytes()]


@pytest.mark.parametrize(
    ("oauth", "cause"),
    [
        ({"client_id": "a"}, "takes clientId"),
        ({"clientSecret": "hush"}, 'needs a "clientId"'),
        ({"clientId": 12.30}, "in quotes"),
        ({"clientId": "${UNSET}"}, "UNSET is not set"),
        ({"redirectUri": "localhost:1"}, "starts with http"),
    ],
)
def test_a_fault_in_oauth_is_named(tmp_path, oauth, cause):
    file = tmp_path / "mcp.json"
    file.write_text(json.dumps({"mcpServers": {"wiki": {"url": "https://a.example", "oauth": oauth}}}))
    assert cause in read_config(file, {})[1]["wiki"]
