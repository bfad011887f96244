"""Every address here leads to the test's own loopback servers, even if a guard were broken."""

import gzip
import socket

import aiohttp
import pytest
from aiohttp import web

from bot.sources import base, web_parsing, website
from bot.sources.base import EntryDenied, FetchFailed
from bot.text import limits
from tests.sources.standins import Follower, Site, page, redirect, sitemap
from tests.standins import serve
from tools.builtin.web import fetch

SIGN_IN = "<form>Welcome back<input type='password'></form>"
SHELL = "<body><noscript>Please turn JavaScript on to use this site.</noscript>Loading…<script></script>"


@pytest.fixture
async def site():
    site = Site()
    async with serve(site.app()) as site.url:
        site.follower = Follower(f"{site.url}/docs/")
        yield site


@pytest.fixture
def small_site(site, monkeypatch):
    """Three pages in a row, which are parsed in this process to spare a child for each listing."""

    async def parse(self, data, arguments, seconds):
        return web_parsing.parse(data, **arguments)

    monkeypatch.setattr(website.Child, "run", parse)
    site.pages |= {
        "/docs/": page("Home", "hr/"),
        "/docs/hr/": page("HR", "leave"),
        "/docs/hr/leave": page("25"),
    }
    return site


@pytest.fixture
def fake_resolver(monkeypatch):
    def resolve(host, port, *args, **kwargs):
        return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", ("127.0.0.1", port))]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr("aiohttp.connector.DefaultResolver", aiohttp.ThreadedResolver)


async def test_a_site_is_found_by_links_and_sitemaps_and_downloaded_once(site):
    unasked = [
        "logo.png",
        "a.css",
        "private/a",
        "a.pdf?print",
        "../docs-old/",
        "%2e%2e/pay",
        "mailto:a@b.test",
    ]
    links = [
        "年假.html#top",
        "index.html",
        "a.pdf",
        "plan.gdoc",
        "hidden",
        "moved",
        "broken",
        "年假.html?from=1",
    ]
    site.pages |= {
        "/robots.txt": b"User-agent: *\nDisallow: /docs/private\nDisallow: /*?print\nSitemap: /i.xml",
        "/i.xml": sitemap(f"{site.url}/pages.xml.gz", index=True),
        "/pages.xml.gz": gzip.compress(sitemap(f"{site.url}/docs/unlinked", f"{site.url}/blog")),
        "/docs": redirect("/docs/"),
        "/docs/": page("Home", *links, *unasked),
        "/docs/index.html": page("Home again"),
        "/docs/年假.html": page("年假 25 天", head='<meta charset="utf-8">'),
        "/docs/a.pdf": b"%PDF-",
        "/docs/plan.gdoc": b"{}",
        "/docs/hidden": page("Hidden", head='<meta name="ROBOTS" content="noindex">'),
        "/docs/moved": page("Moved", head='<meta http-equiv="refresh" content="0; url=v1.2">'),
        "/docs/v1.2": page("Version 1.2"),
        "/docs/unlinked": page("Unlinked"),
    }
    follower = Follower(f"{site.url}/docs")
    assert set(await follower.sync()) == {"index.html", "年假.html", "a.pdf", "v1.2.html", "unlinked.html"}
    entry = follower.entries["年假.html"]
    assert (entry.link, entry.title) == (f"{site.url}/docs/%E5%B9%B4%E5%81%87.html", "年假 25 天")
    assert {url.path for url in site.requests} - set(site.pages) == {
        "/docs/broken",
        "/docs/sitemap.xml",
        "/sitemap.xml",
    }
    assert site.downloads.count("/docs/a.pdf") == site.downloads.count("/docs/v1.2") == 1


async def test_an_unchanged_site_is_not_downloaded_and_a_change_is_followed(small_site, monkeypatch):
    site, follower = small_site, small_site.follower
    monkeypatch.setattr(base, "MAX_KEPT_MEGABYTES", 0)
    assert list(await follower.sync()) == ["index.html", "hr.html", "hr/leave.html"]
    site.downloads.clear()
    assert await follower.sync() == {} and len(follower.entries) == 3 and not site.downloads
    site.pages["/docs/hr/leave"] = page("28")
    assert await follower.sync() == {"hr/leave.html": page("28").encode()}
    site.pages |= {"/docs/hr/leave": redirect("holidays"), "/docs/hr/holidays": page("28")}
    assert list(await follower.sync()) == ["hr/holidays.html"] and "hr/leave.html" not in follower.entries
    site.pages["/docs/hr/leave"] = 503  # the redirect fails, and the page behind it stays
    assert type((await follower.sync())["hr/holidays.html"]) is FetchFailed
    site.pages["/docs/hr/leave"] = lambda request: web.Response(status=301, headers={"Location": "/blog"})
    assert await follower.sync() == {} and list(follower.entries) == ["index.html", "hr.html"]
    site.pages["/docs/hr/"] = 410
    await follower.sync()
    assert list(follower.entries) == ["index.html"] and len(follower.notes) == 1


@pytest.mark.parametrize(
    ("answer", "kind", "cause"),
    [
        (500, FetchFailed, "HTTP 500"),
        (redirect("/docs/hr/"), FetchFailed, "too many times"),
        (403, EntryDenied, "refused"),
        (SIGN_IN, EntryDenied, "sign-in"),
        (redirect("/docs/enter"), EntryDenied, "sign-in"),
        (redirect("/docs/login?next=hr"), EntryDenied, "sign-in"),
        (redirect("/other?ticket=secret"), EntryDenied, "/other>"),
        (SHELL, EntryDenied, "JavaScript"),
    ],
)
async def test_a_page_that_fails_stays_listed_with_its_children(small_site, answer, kind, cause):
    follower = small_site.follower
    await follower.sync()
    small_site.pages |= {
        "/docs/hr/": answer,
        "/docs/enter": SIGN_IN,
        "/docs/login": page("Choose an account"),
    }
    for _ in range(2):
        (failure,) = (await follower.sync()).values()
        assert isinstance(failure, EntryDenied) == (kind is EntryDenied) and cause in failure.sentence("en")
        assert list(follower.entries) == ["index.html", "hr.html", "hr/leave.html"]


@pytest.mark.parametrize(
    ("pages", "cause"),
    [
        ({"/docs/": 404}, "nothing was found at that address"),
        ({"/docs/": 401}, "access was refused"),
        ({"/docs/": SIGN_IN}, "sign-in page"),
        ({"/docs/": redirect("/sso/start")}, "sign-in page"),
        ({"/docs/": redirect("/handbook/")}, "/handbook/>, which is outside"),
        ({"/docs/": SHELL}, "need JavaScript"),
        ({"/docs/": page("Home", "/hr", "/it")}, "all its links (2) lead outside"),
        ({"/robots.txt": 500}, "HTTP 500"),
        ({"/robots.txt": b"\xef\xbb\xbfUser-agent: deskhand\nDisallow: /"}, "robots.txt"),
        ({"/sitemap.xml": 500}, "sitemap.xml> could not be read"),
        ({"/sitemap.xml": sitemap("/part.xml", index=True)}, "part.xml> could not be read"),
    ],
)
async def test_what_keeps_a_listing_from_being_complete_is_named(small_site, pages, cause):
    await small_site.follower.sync()
    small_site.pages |= pages
    assert cause in await small_site.follower.failure()


async def test_limits_on_pages_bytes_and_failures(small_site, monkeypatch):
    site, follower = small_site, small_site.follower
    monkeypatch.setattr(limits, "MAX_MEGABYTES", 1)
    bomb = {"body": gzip.compress(b" " * 2**21), "headers": {"Content-Encoding": "gzip"}}
    site.pages["/docs/hr/leave"] = lambda request: web.Response(**bomb, content_type="text/html")
    assert (await follower.sync())["hr/leave.html"].key == "unreadable.too_large"
    many = [f"/docs/{number}" for number in range(40)]
    site.pages |= {"/docs/": page("Home", *many)} | dict.fromkeys(many, 502)
    assert "HTTP 502" in await follower.failure()
    monkeypatch.setattr(base, "MAX_ENTRIES", 30)
    site.requests.clear()
    assert "more than 30" in await follower.failure() and len(site.requests) == 2


async def test_last_modified_serves_where_there_is_no_etag(small_site):
    then = "Thu, 01 Jan 2026 08:00:00 GMT"

    def answer(request):
        status = 304 if request.headers.get("If-Modified-Since") == then else 200
        return web.Response(
            status=status, text=str(status), content_type="text/plain", headers={"Last-Modified": then}
        )

    small_site.pages["/docs/hr/leave"] = answer
    assert (await small_site.follower.sync())["hr/leave.txt"] == b"200"
    assert await small_site.follower.sync() == {}
    assert small_site.follower.entries["hr/leave.txt"].date == "2026-01-01"


async def test_only_the_operator_reaches_a_private_address(small_site, fake_resolver, monkeypatch):
    site, inner = small_site, Site()
    for url in (site.url, site.url.replace("127.0.0.1", "wiki.test")):
        assert "public internet" in await Follower(f"{url}/docs/", public_only=True).failure()
    assert not site.requests
    async with serve(inner.app()) as inner_url:
        verdicts = iter([True, False])  # the site is public, and the place that it redirects to is not
        monkeypatch.setattr(fetch, "is_public", lambda host: next(verdicts))
        site.pages["/robots.txt"] = redirect(inner_url)
        assert "public internet" in await Follower(f"{site.url}/docs/", public_only=True).failure()
        assert site.requests and not inner.requests


async def test_a_password_goes_only_to_its_own_origin(small_site):
    other = Site()
    async with serve(other.app()) as url:
        small_site.pages["/robots.txt"] = redirect(url)
        follower = Follower(small_site.url.replace("//", "//ada:hunter2@") + "/docs/")
        await follower.sync()
    assert set(small_site.authorizations) == {"Basic YWRhOmh1bnRlcjI="} and other.authorizations == [None]
    assert "hunter2" not in f"{follower.notes} {follower.entries}"


async def test_the_operators_sync_takes_the_proxy_and_a_guarded_one_does_not(
    small_site, fake_resolver, monkeypatch
):
    proxy = Site(small_site.pages)
    address = small_site.url.replace("127.0.0.1", "wiki.test") + "/docs/"
    monkeypatch.setattr(fetch, "is_public", lambda host: True)
    async with serve(proxy.app()) as url:
        monkeypatch.setenv("http_proxy", url)
        assert len(await Follower(address, public_only=True).sync()) == 3 and not proxy.requests
        assert len(await Follower(address).sync()) == 3 and proxy.requests
