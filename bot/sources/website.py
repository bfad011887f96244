"""The pages and files under a web address, found by sitemap and links. The notes hold each one's Visit."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator
from typing import NamedTuple, Self

from protego import Protego
from yarl import URL

from bot.child import Child
from bot.locales import Refused
from bot.sources.base import (
    DocumentSource,
    Entry,
    EntryDenied,
    EntryGone,
    FetchFailed,
    ListingFailed,
    Notes,
    check_totals,
)
from bot.sources.requests import Requests
from bot.sources.scope import folder_of, resolve, without_index
from bot.sources.web_pages import AGENT, Obstructed, Visit, Visitor
from bot.text.limits import MAX_MEMORY_MEGABYTES, Unreadable
from tools.proxy import basic_authorization

AT_ONCE = 4
MAX_DELAY_S = 10  # of a Crawl-delay
MAX_SITEMAPS = 200
MAX_ROBOTS_BYTES = 500 * 1024
MAX_FAILURES_IN_A_ROW = 20  # then it is the site that is down


class _Outcome(NamedTuple):
    address: str
    visit: Visit
    body: bytes | None = None
    failure: Unreadable | None = None


class Website(DocumentSource):
    def __init__(self, text: str, public_only: bool) -> None:
        if not (start := resolve(URL(), text)):
            raise Refused("sources.bad_address")
        given = URL(text)
        self._sign_in = {}
        if given.user or given.password:
            if public_only:
                raise Refused("sources.not_public")
            self._sign_in["Authorization"] = basic_authorization(given.user, given.password)
        self._start = start.with_query(None)  # which may hold a token
        super().__init__(str(self._start), bool(self._sign_in))
        self._folder = folder_of(self._start)
        self._public_only = public_only

    async def __aenter__(self) -> Self:
        parser = Child("bot.sources.web_parsing:parse", MAX_MEMORY_MEGABYTES, Unreadable)
        await self.enter_async_context(parser)
        requests = Requests(self._start, self._sign_in, self._public_only)
        self.push_async_callback(requests.close)
        self._visitor = Visitor(self._folder, requests, parser)
        return self

    async def _list(self, notes: Notes) -> AsyncGenerator[Entry, None]:
        await self._read_robots()
        visited: set[str] = set()
        listed: set[str] = set()  # ids and fingerprints
        pages = outside = textless = 0
        async for address, visit, body, failure in self._crawl(notes):
            visited |= {address, visit.address}
            outside += visit.links_outside
            textless += visit.obstacle == "unfetched.no_text"
            entry_id = without_index(visit.address)
            if not visit.is_document or entry_id in listed or visit.fingerprint in listed:
                continue
            listed |= {entry_id, visit.fingerprint or entry_id}
            pages += 1
            if failure:
                self._kept[entry_id] = failure
            elif body is not None:
                self._keep(entry_id, body)
            version = "" if failure else visit.version
            yield Entry(
                entry_id, visit.path, visit.address, visit.date, version, visit.title, visit.content_type
            )
        if textless > pages:
            raise ListingFailed("sources.needs_javascript", pages=textless)
        if outside and all(folder_of(URL(address)) == self._folder for address in visited):
            raise ListingFailed("sources.links_outside", links=outside, folder=self._folder)
        for address in notes.keys() - visited:
            del notes[address]

    async def _fetch(self, entry: Entry) -> bytes:
        visit, body = await self._visitor.visit(URL(entry.link), {})
        if visit.obstacle or body is None:
            raise EntryDenied(visit.obstacle or "unfetched.no_text")
        return body

    async def _read_robots(self) -> None:
        rules = await self._visitor.optional_file(self._start.with_path("/robots.txt"))
        text = rules[:MAX_ROBOTS_BYTES].decode("utf-8-sig", "replace")
        self._visitor.robots = await asyncio.to_thread(Protego.parse, text)
        if not self._visitor.robots.can_fetch(self.address, AGENT):
            raise ListingFailed("sources.robots")

    async def _crawl(self, notes: Notes) -> AsyncGenerator[_Outcome, None]:
        """Visits every address, a few at a time, and yields the outcomes in an order that never varies."""
        start, body = await self._visitor.visit(self._start, notes)
        if start.obstacle == "unfetched.sign_in":
            raise EntryDenied(start.obstacle)
        notes[start.address] = vars(start)
        seen, waiting = {self.address, start.address}, deque[str]()
        asked = failures = 0

        async def add(addresses: list[str]) -> None:
            if new := [address for address in dict.fromkeys(addresses) if address not in seen]:
                seen.update(new)
                allowed = (address for address in new if self._visitor.may_visit(URL(address)))
                await asyncio.to_thread(waiting.extend, allowed)
            check_totals(asked + len(waiting), self._visitor.downloaded)

        await add(start.links)
        async for addresses in self._sitemaps():
            await add(addresses)
        yield _Outcome(self.address, start, body)
        delay = min(self._visitor.robots.crawl_delay(AGENT) or 0, MAX_DELAY_S)
        while waiting:
            await asyncio.sleep(delay)
            batch = [waiting.popleft() for _ in range(min(len(waiting), 1 if delay else AT_ONCE))]
            asked += len(batch)
            tries = (self._try(address, notes) for address in batch)
            for outcome in await asyncio.gather(*tries, return_exceptions=True):  # so that none runs on
                if isinstance(outcome, BaseException):
                    raise outcome
                failures = failures + 1 if type(outcome.failure) is FetchFailed else 0
                if outcome.failure and failures >= MAX_FAILURES_IN_A_ROW:
                    raise outcome.failure
                await add(outcome.visit.links)
                yield outcome

    async def _try(self, address: str, notes: Notes) -> _Outcome:
        """Visits an address. Where that fails, the last visit stands, with its links."""
        before = Visit(**notes[address]) if address in notes else None
        try:
            visit, body = await self._visitor.visit(URL(address), notes)
            if visit.obstacle and before and before.is_document:
                raise Obstructed(visit.obstacle)
        except EntryGone:
            notes.pop(address, None)
            return _Outcome(address, Visit(address))
        except Unreadable as failure:
            path = "" if isinstance(failure, Obstructed) else self._visitor.path_of(URL(address))
            return _Outcome(address, before or Visit(address, path), failure=failure)
        notes[address] = notes[visit.address] = vars(visit)
        return _Outcome(address, visit, body)

    async def _sitemaps(self) -> AsyncGenerator[list[str], None]:
        """Yields the addresses of each sitemap on this host. One that an index names must be there."""
        named = [*self._visitor.robots.sitemaps, f"{self._folder}sitemap.xml", "/sitemap.xml"]
        needed = dict.fromkeys(self._on_this_host(named), False)
        done: set[str] = set()
        while address := next((address for address in needed if address not in done), None):
            done.add(address)
            if len(needed) > MAX_SITEMAPS:
                raise ListingFailed("sources.too_many_sitemaps", most=MAX_SITEMAPS)
            try:
                data = await self._visitor.optional_file(URL(address))
                kind, places = await self._visitor.parse(data, sitemap=True) if data else ("", [])
                if needed[address] and not kind:
                    raise FetchFailed("unfetched.not_found")
            except Unreadable:
                raise ListingFailed("sources.sitemap_failed", sitemap=address.partition("?")[0]) from None
            found = await asyncio.to_thread(self._on_this_host, places)
            if kind == "sitemapindex":
                needed |= dict.fromkeys(found, True)
            else:
                yield found

    def _on_this_host(self, references: list[str]) -> list[str]:
        urls = (resolve(self._start, reference) for reference in references)
        return [str(url) for url in urls if url and url.origin() == self._start.origin()]
