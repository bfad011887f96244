"""The proxy is a server of the test's own, and the only name that resolves leads to another."""

import asyncio
import os
import socket
from base64 import b64decode

import pytest
from aiohttp import ThreadedResolver

from tests.llm.wire import ask, failure, says


@pytest.fixture(autouse=True)
def fake_resolver(monkeypatch):
    def resolve(host, port, *_, **__):
        assert host in ("model.test", "127.0.0.1")
        return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", ("127.0.0.1", port))]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr("aiohttp.connector.DefaultResolver", ThreadedResolver)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def named(wire, scheme="http"):
    return wire.url.replace("http://127.0.0.1", f"{scheme}://model.test")


@pytest.mark.parametrize("login", ["ada:secret@", ""])
async def test_https_goes_through_the_proxy_with_its_password_and_never_the_key(
    wire, connect, monkeypatch, login
):
    heads = []

    async def refuse(reader, writer):
        heads.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"http://{login}127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        raised = await failure(ask(await connect(OPENAI_BASE_URL=named(wire, "https"))))
    assert heads[0].startswith(b"CONNECT model.test:")
    assert (b"Basic YWRhOnNlY3JldA==" in heads[0]) == bool(login)
    assert b"sk-first-key" not in heads[0]
    assert raised.kind == "down" and "secret" not in str(raised)


@pytest.mark.parametrize(
    ("no_proxy", "is_proxied"),
    [
        ("", True),
        ("other.test, 10.0.0.0/8, ::1, [::1], fd00::/8, *.local", True),
        ("other.test, model.test", False),
        (".test", False),
        ("*", False),
    ],
)
async def test_no_proxy_names_the_exceptions(wire, spare, connect, monkeypatch, no_proxy, is_proxied):
    monkeypatch.setenv("HTTP_PROXY", spare.url.removesuffix("/v1"))
    monkeypatch.setenv("NO_PROXY", no_proxy)
    (spare if is_proxied else wire).will(says("Hi"))
    assert (await ask(await connect(OPENAI_BASE_URL=named(wire)))).text == "Hi"


@pytest.mark.parametrize("login", ["CORP\\ada:p@ss", "CORP%5Cada:p%40ss"])
async def test_a_login_may_be_typed_as_it_is(wire, spare, connect, monkeypatch, login):
    monkeypatch.setenv("HTTP_PROXY", spare.url.removesuffix("/v1").replace("//", f"//{login}[1]@"))
    spare.will(says("Hi"))
    await ask(await connect(OPENAI_BASE_URL=named(wire).replace("//", f"//{login}@")))
    sent = (spare.heard[0].headers[name] for name in ("Authorization", "Proxy-Authorization"))
    assert [b64decode(one.removeprefix("Basic ")) for one in sent] == [
        rb"CORP\ada:p@ss",
        rb"CORP\ada:p@ss[1]",
    ]


async def test_this_machine_is_never_proxied(wire, spare, connect, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", spare.url.removesuffix("/v1"))
    wire.will(says("Hi"))
    assert (await ask(await connect())).text == "Hi"


async def test_a_socks_proxy_that_is_set_for_other_programs_is_passed_over(wire, spare, connect, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", spare.url.removesuffix("/v1").replace("http", "socks5"))
    wire.will(says("Hi"))
    assert (await ask(await connect(OPENAI_BASE_URL=named(wire)))).text == "Hi"
