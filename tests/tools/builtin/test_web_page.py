"""Every URL here leads to the test's own loopback server, even if the guard were broken."""

import asyncio
import gzip
import json
import socket
from types import SimpleNamespace

import aiohttp
import psutil
import pytest
from aiohttp import web

from bot.text.reader import read_download
from tests.standins import serve
from tests.tools.calling import until
from tools.base import ToolError
from tools.builtin.web import fetch
from tools.builtin.web.tools import page_tool

PARAGRAPH = "Steep green tea for two minutes in water that is well below the boil, then pour it all off. "


def article(text, head=""):
    menu = "<nav><a href='/'>Home</a><a href='/shop'>Shop</a></nav><script>track()</script>"
    body = f"<body>{menu}<article><p>{text}</p></article></body>"
    return f"<html><head>{head}<title>Tea</title></head>{body}</html>"


@pytest.fixture
async def site(monkeypatch):
    site = SimpleNamespace(pages={}, requests=[])

    async def answer(request):
        site.requests.append(request)
        reply = site.pages.get(request.path, {"status": 404})
        return await reply(request) if callable(reply) else web.Response(**reply)

    def resolve(host, port, *args, **kwargs):
        if host == "missing.test":
            raise socket.gaierror(socket.EAI_NONAME, "Name not known")
        return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", ("127.0.0.1", site.port))]

    app = web.Application()
    app.router.add_get("/{path:.*}", answer)
    async with serve(app) as site.url:
        site.port = int(site.url.rpartition(":")[2])
        monkeypatch.setattr(socket, "getaddrinfo", resolve)
        monkeypatch.setattr("aiohttp.connector.DefaultResolver", aiohttp.ThreadedResolver)
        yield site


@pytest.fixture
def public_site(site, monkeypatch):
    monkeypatch.setattr(fetch, "is_public", lambda host: host == "127.0.0.1")
    return site


async def read(url):
    tool = page_tool(read_download)
    return await tool.run(tool.validate({"url": url}), None)


async def failure_of(url):
    with pytest.raises(ToolError) as failure:
        await read(url)
    return failure.value.code


def plain(text):
    return {"text": text, "content_type": "text/plain"}


def redirect(location, **headers):
    return {"status": 302, "headers": {"Location": location, **headers}}


async def test_it_returns_the_main_text_marked_as_untrusted(public_site):
    public_site.pages["/"] = redirect("/tea")
    public_site.pages["/tea"] = {"text": article(PARAGRAPH * 4), "content_type": "text/html"}
    result = await read(f"<{public_site.url}>")
    assert next(iter(result)) == "untrusted"
    assert (result["url"], result["title"]) == (f"{public_site.url}/tea", "Tea")
    assert result["text"] == (PARAGRAPH * 4).strip()
    assert "cut" not in result


async def test_a_chinese_page_is_read_in_the_encoding_that_it_declares(public_site):
    text = "绿茶不宜用沸水冲泡，镕字不在旧字符集里。" * 20
    body = article(text, '<meta charset="gb2312">').encode("gbk")
    public_site.pages["/"] = {"body": body, "content_type": "text/html"}
    assert (await read(public_site.url))["text"] == text


@pytest.mark.parametrize(
    "host",
    ["127.0.0.1", "localhost", "inner.test", "2130706433", "0177.0.0.1", "0x7f.0.0.1", "127.1", "①②⑦.0.0.1"],
)
async def test_loopback_is_refused_however_it_is_spelled_or_resolved(site, host):
    assert await failure_of(f"http://{host}:{site.port}/") == "URL_REFUSED"
    assert not site.requests


async def test_the_address_is_checked_again_at_each_redirect(site, monkeypatch):
    verdicts = iter([True, False])
    monkeypatch.setattr(fetch, "is_public", lambda host: next(verdicts))
    site.pages["/"] = redirect(f"http://inner.test:{site.port}/secret")
    assert await failure_of(site.url) == "URL_REFUSED"
    assert [request.path for request in site.requests] == ["/"]


@pytest.mark.parametrize(
    "url", ["http://trusted.test@{}/", "http://trusted.test\\@{}/", "ftp://{}/", "ws://{}/", "http://[{}", ""]
)
async def test_a_url_that_is_not_plainly_http_is_refused(public_site, url):
    assert await failure_of(url.format(f"127.0.0.1:{public_site.port}")) == "URL_REFUSED"
    assert not public_site.requests


async def test_no_proxy_or_cookie_is_used(public_site, monkeypatch):
    monkeypatch.setenv("http_proxy", public_site.url)
    monkeypatch.setenv("no_proxy", "")
    public_site.pages |= {"/": redirect("/next", **{"Set-Cookie": "id=1"}), "/next": plain("Hello")}
    assert (await read(f"http://site.test:{public_site.port}/"))["text"] == "Hello"
    assert [(r.raw_path, dict(r.cookies)) for r in public_site.requests] == [("/", {}), ("/next", {})]


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ({"status": 500}, "PAGE_UNAVAILABLE"),
        (redirect("/"), "PAGE_UNAVAILABLE"),
        (redirect("http://missing.test/"), "PAGE_UNAVAILABLE"),
        (redirect("ftp://site.test/"), "URL_REFUSED"),
        ({"body": b"%PDF-1.7", "content_type": "application/pdf"}, "PAGE_UNREADABLE"),
        (
            {"text": "<html><body><script>app()</script></body></html>", "content_type": "text/html"},
            "PAGE_UNREADABLE",
        ),
    ],
)
async def test_a_page_that_cannot_be_read_says_why(public_site, reply, code):
    public_site.pages["/"] = reply
    assert await failure_of(public_site.url) == code


@pytest.mark.parametrize("unit", ["茶", '"\x01'])
async def test_a_long_page_is_cut_to_fit_and_says_so(public_site, unit):
    public_site.pages["/"] = plain(unit * 20_000)
    result = await read(public_site.url)
    assert "cut" in result
    assert 14_000 < len(json.dumps(result, ensure_ascii=False)) < 16_000


async def test_a_page_that_never_ends_is_cut(public_site):
    async def endless(request):
        response = web.StreamResponse(headers={"Content-Type": "text/plain"})
        await response.prepare(request)
        while True:
            await response.write(b"tea " * 10_000)

    public_site.pages["/"] = endless
    assert "cut" in await read(public_site.url)


async def test_the_byte_limit_counts_after_decompression(public_site):
    body = gzip.compress(b"a" * fetch.MAX_BYTES * 10)
    public_site.pages["/"] = {
        "body": body,
        "content_type": "text/plain",
        "headers": {"Content-Encoding": "gzip"},
    }
    download = await fetch.fetch(public_site.url)
    assert (len(download.body), download.complete) == (fetch.MAX_BYTES, False)


async def test_the_reader_gets_no_secrets_and_dies_with_a_cancelled_call(public_site, monkeypatch):
    monkeypatch.setenv("DISCORD_TOKEN", "secret")
    public_site.pages["/"] = {"text": article(PARAGRAPH), "content_type": "text/html"}
    before, call = set(psutil.Process().children()), asyncio.create_task(read(public_site.url))

    def readers():
        started = set(psutil.Process().children()) - before
        return [child for child in started if "bot.text.reader_process:read" in child.cmdline()]

    await until(readers)
    (child,) = readers()
    assert "DISCORD_TOKEN" not in child.environ()
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    assert not child.is_running()
