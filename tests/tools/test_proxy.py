import os

import pytest
from aiohttp import web

from bot.text.reader import read_download
from tests.standins import OpenMeteo, serve
from tests.tools.calling import call
from tools.builtin.catalogue import builtin_tools
from tools.proxy import proxy_for


@pytest.fixture(autouse=True)
def no_proxy_of_this_machine(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("url", "no_proxy", "direct"),
    [
        ("https://api.example.test/v1", "", False),
        ("http://api.example.test/v1", "", True),
        ("https://api.example.test", "other.test, example.test", True),
        ("https://me:pw@api.example.test:8443", ".example.test", True),
        ("https://api.example.test", "*.example.test", True),
        ("https://api.example.test", "localhost,*", True),
        ("https://notexample.test", "example.test,*.example.test", False),
        ("https://10.1.2.3", "10.0.0.0/8", True),
        ("https://11.1.2.3", "10.0.0.0/8", False),
        ("https://localhost:8888", "", True),
        ("https://127.0.0.1", "", True),
        ("https://[::1]:8888", "", True),
    ],
)
def test_the_variables_decide(monkeypatch, url, no_proxy, direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("ALL_PROXY", "socks5://proxy.test:1080")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(url) == (None if direct else "http://proxy.test:3128")


async def test_the_weather_and_searxng_take_the_proxy_and_no_password_from_netrc(monkeypatch, tmp_path):
    (netrc := tmp_path / "netrc").write_text("default login me password hunter2\n")
    monkeypatch.setenv("NETRC", str(netrc))
    seen = []

    async def note(request, response):
        seen.append((request.host, [name for name in request.headers if "Authorization" in name]))

    async def search(request):
        return web.json_response({"results": []})

    proxy = OpenMeteo().app()
    proxy.router.add_get("/search", search)
    proxy.on_response_prepare.append(note)
    urls = ("http://meteo.test/v1/forecast", "http://meteo.test/v1/search", "http://searx.test")
    async with serve(proxy) as url, builtin_tools(*urls, read_download) as (*_, weather, _, search_web):
        monkeypatch.setenv("HTTP_PROXY", url)
        assert (await call(weather, city="Berlin"))["place"] == "Berlin, Germany"
        assert (await call(search_web, query="news"))["results"] == []
    assert seen == [("meteo.test", []), ("meteo.test", []), ("searx.test", [])]
