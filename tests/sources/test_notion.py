from datetime import UTC, datetime
from uuid import uuid4

import pytest

from bot.sources import base
from bot.sources import notion as notion_source
from bot.sources.base import EntryDenied, FetchFailed
from bot.sources.notion_text import as_markdown
from tests.sources.standins import Follower, Notion, Site, redirect
from tests.standins import serve


@pytest.fixture
async def notion(monkeypatch):
    monkeypatch.setattr(notion_source, "PAUSE_S", 0)
    notion = Notion()
    notion.root = notion.add_page("Handbook", "Welcome")
    async with serve(notion.app()) as url:
        notion.follower = lambda page=notion.root, token=notion.TOKEN: Follower(
            f"notion:{page}", notion_token=token, notion_api_url=url
        )
        yield notion


async def test_all_below_a_page_is_followed_and_nothing_else(notion):
    leave = notion.add_page("Leave", "25 days", notion.root)
    old = notion.add_page("Old", "old", leave)
    nested = notion.add_page("In a column", "text", notion.add("block", notion.root))
    elsewhere = notion.add_page("Pay", "secret")
    links = "".join(f'<page url="https://app.notion.com/p/{one}">x</page>' for one in (nested, elsewhere))
    notion.edit(notion.root, notion.texts[notion.root] + links)
    database, notion.page_size = notion.add_database(notion.root), 1
    for city in ("Paris", "北京"):
        notion.add_page(city, "", database, Desks={"type": "number", "number": 0})
    notion.statuses[leave] = [429, 429]
    follower = notion.follower()
    fetched = await follower.sync()
    assert set(fetched) == {"Handbook.md", "Leave.md", "Old.md", "In a column.md", "Paris.md", "北京.md"}
    assert fetched["北京.md"].decode() == "# 北京\n\n- Desks: 0"
    entry = follower.entries["Leave.md"]
    assert (entry.link, entry.date) == (f"https://app.notion.com/p/{leave}", "2026-01-01")

    notion.requests.clear()
    assert await follower.sync() == {} and not [url for url in notion.requests if url.name == "markdown"]
    notion.edit(leave, notion.texts[leave].replace("25", "28"))
    notion.objects[old]["in_trash"] = True
    assert list(await follower.sync()) == ["Leave.md"] and "Old.md" not in follower.entries
    assert set(await notion.follower(database).sync()) == {"Paris.md", "北京.md"}


async def test_a_page_that_fails_stays_listed_with_its_children(notion):
    leave = notion.add_page("Leave", "25 days", notion.root)
    notion.add_page("Sick leave", "10 days", leave)
    follower = notion.follower()
    notion.statuses[leave] = [500]
    assert "HTTP 500" in await follower.failure()  # as its children are not known yet
    await follower.sync()
    for status, kind in [(500, FetchFailed), (403, EntryDenied)]:
        notion.statuses[leave] = [status]
        assert type((await follower.sync())["Leave.md"]) is kind and len(follower.entries) == 3


async def test_an_edit_within_the_minute_and_the_rest_of_a_long_page_are_read(notion, monkeypatch):
    monkeypatch.setattr(base, "MAX_KEPT_MEGABYTES", 0)
    notion.objects[notion.root]["last_edited_time"] = datetime.now(UTC).isoformat()
    follower = notion.follower()
    await follower.sync()
    block = notion.add("block", notion.root)
    notion.texts |= {block: "middle", notion.root: f'start<unknown url="https://n.test/p#{block}"/>\nend'}
    notion.left_out[notion.root] = [notion.objects[block]["id"], str(uuid4())]
    assert await follower.sync() == {"Handbook.md": b"# Handbook\n\nstart\nmiddle\nend"}


async def test_what_keeps_a_listing_from_being_complete_is_named(notion):
    for token in ("", "wrong"):
        assert "NOTION_TOKEN" in await notion.follower(token=token).failure()
    assert "share it" in await notion.follower(uuid4().hex).failure()
    notion.statuses[notion.root] = [429] * 5
    assert "slow down" in await notion.follower().failure()
    notion.add_database(notion.root)
    notion.cuts_rows = True
    assert "all rows" in await notion.follower().failure()
    other = Site()
    async with serve(other.app()) as url:
        notion.instead = lambda: redirect(url)(None)
        assert "HTTP 302" in await notion.follower().failure() and not other.requests


def test_notions_tags_become_plain_markdown():
    fields = {
        "Name": {"type": "title", "title": [{"plain_text": "Le"}, {"plain_text": "ave"}]},
        "Tags": {"type": "multi_select", "multi_select": [{"name": "HR"}, {"name": "EU"}]},
        "When": {"type": "date", "date": {"start": "2026-01-01", "end": None}},
        "See": {"type": "relation", "relation": [{"id": "x"}]},
    }
    markup = (
        '<callout icon="x">\n\tFrom <mention-date start="2026-02-01"/> {color="red"}\n</callout>\n'
        '<table header-row="true">\n\t<tr>\n\t\t<td>Years</td><td>Days</td>\n\t</tr>\n'
        "<tr><td>1|2</td><td>25</td></tr></table>\n"
        "![map](https://files.test/a.png?X-Amz-Date=1&X-Amz-Signature=2)\n```html\n\t<span>\n```"
    )
    assert list(filter(None, as_markdown({"properties": fields}, markup).splitlines())) == [
        *["# Leave", "- Tags: HR, EU", "- When: 2026-01-01", "From 2026-02-01"],
        *["| Years | Days |", "| --- | --- |", r"| 1\|2 | 25 |"],
        *["![map](https://files.test/a.png)", "```html", "\t<span>", "```"],
    ]
