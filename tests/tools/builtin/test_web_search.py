import json

import pytest
from aiohttp import web

from bot.text.reader import read_download
from tests.standins import Searxng, serve
from tools.base import ToolError
from tools.builtin.catalogue import builtin_tools


def tools_with(searxng_url):
    return builtin_tools("http://meteo.test", "http://meteo.test", searxng_url, read_download)


@pytest.fixture
def searxng():
    return Searxng()


@pytest.fixture
async def search(searxng):
    async with serve(searxng.app()) as url, tools_with(url) as (*_, tool):
        yield lambda query: tool.run(tool.validate({"query": query}), None)


async def test_search_exists_only_with_a_url_and_both_tools_are_outbound():
    async with tools_with(None) as (_, _, _, *tools):
        assert [tool.name for tool in tools] == ["read_page"]
    async with tools_with("http://searxng.test") as (_, _, _, *tools):
        assert [(t.name, t.public, t.outbound, t.url_argument, t.finds_urls) for t in tools] == [
            ("read_page", True, True, "url", False),
            ("search_web", True, True, None, True),
        ]


@pytest.mark.parametrize("ending", ["/", "/search", "/search/?language=zh"])
async def test_the_url_may_be_the_site_or_its_search_page(searxng, ending):
    async with serve(searxng.app()) as url, tools_with(url + ending) as (*_, tool):
        assert (await tool.run({"query": "tea"}, None))["results"]


async def test_results_are_web_links_marked_as_untrusted(search, searxng):
    searxng.results += [
        searxng.hit("magnet:?xt=1"),
        searxng.hit("https://example.org/", published="2027-01-01T08:00"),
    ]
    found = await search("绿茶 & C++")
    assert searxng.requests[0].query["q"] == "绿茶 & C++"
    assert next(iter(found)) == "untrusted"
    assert found["results"] == [
        {"title": "Tea", "url": "https://example.com/tea", "snippet": "Steep green tea for two minutes."},
        {"url": "https://example.org/", "published": "2027-01-01"},
    ]


async def test_long_results_are_dropped_whole_so_that_no_url_is_cut(search, searxng):
    url = "https://example.com/" + "a" * 1900
    searxng.results = [searxng.hit(url, "t" * 9000, '"' * 9000)] * 30
    found = await search("tea")
    assert len(json.dumps(found, ensure_ascii=False)) < 16_000
    assert {result["url"] for result in found["results"]} == {url}


async def test_no_word_of_a_query_is_a_command(search, searxng):
    await search("!!g tea :fr <3 :!!ddg wow!")
    assert searxng.requests[0].query["q"] == "g tea fr 3 ddg wow!"
    with pytest.raises(ToolError, match="some words"):
        await search(" !! ")


async def test_a_redirect_is_never_followed(search, searxng):
    searxng.instead = lambda: web.Response(status=302, headers={"Location": "/outside"})
    with pytest.raises(ToolError, match="302"):
        await search("tea")
    assert len(searxng.requests) == 1


async def test_an_instance_with_json_off_says_how_to_switch_it_on(search, searxng):
    searxng.json_enabled = False
    with pytest.raises(ToolError, match=r"search\.formats"):
        await search("tea")


async def test_blocked_engines_are_a_failure_but_finding_nothing_is_not(search, searxng):
    searxng.results = []
    assert (await search("tea"))["results"] == []
    searxng.unresponsive_engines = [["google", "Suspended: CAPTCHA"]]
    with pytest.raises(ToolError, match="did not answer"):
        await search("tea")
