"""A channel's messages in a period, a page at a time, and a note under the answer on what was not read."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from bot.access.labelled import Labelled
from bot.access.labels import Label
from bot.agent import prompt
from bot.agent.caller import Caller
from bot.discord.incoming.verifier import Verifier
from bot.discord.places import link_to, newest_id
from bot.features.channels import periods
from bot.features.channels.readable import ReadableChannels, Source, label_of_reading
from bot.locales import as_list, say
from bot.store.channel_history import ChannelHistory, kept_from
from bot.store.history import StoredMessage
from bot.store.spans import Spans
from tools import ToolError
from tools.base import Json
from tools.output import MAX_RESULT_CHARACTERS
from tools.text import shorten

USUAL_PERIOD = "P7D"
MAX_PAGE_MESSAGES = 400
MAX_PAGE_CHARACTERS = MAX_RESULT_CHARACTERS - 2000  # the rest is for what a result says about them
MAX_ANSWER_CHARACTERS = 1500
MAX_THREADS_NAMED = 10


@dataclass
class _Page:
    """The messages from `first_id` to just before `before_id`."""

    lines: list[str]
    label: Label
    first_id: int
    before_id: int
    is_full: bool = False  # it ends there for its size, and not at a gap in the store


class Coverage:
    """What one turn asked for and what it read, by channel."""

    def __init__(self) -> None:
        self.asked: dict[int, Spans] = defaultdict(Spans)
        self.read: dict[int, Spans] = defaultdict(Spans)

    def notes(self, language: str) -> Iterator[str]:
        """Yields a line for each channel of which less was read than was asked for."""
        for channel_id, asked in self.asked.items():
            read = self.read[channel_id]
            if all(read.next_gap(first)[0] >= before for first, before in asked):
                continue
            times = (map(periods.for_people, span) for span in read)
            parts = [say(language, "channels.period", start=start, end=end) for start, end in times]
            key = "channels.read_in_part" if parts else "channels.read_nothing"
            listed = as_list(language, parts)
            yield say(language, key, channel=channel_id, periods=listed)


@dataclass
class Recap:
    history: ChannelHistory
    readable: ReadableChannels
    verifier: Verifier

    async def read(self, caller: Caller, channel: str, since: str, until: str) -> Labelled[Json]:
        source, asked_at = await self.readable.named(caller, channel), periods.asked_at(caller)
        since_id = periods.id_of(since or USUAL_PERIOD, caller)
        before_id = min(periods.id_of(until, caller, ends=True), asked_at) if until else asked_at
        if not since and before_id <= since_id:
            since_id = before_id - (asked_at - since_id)
        if since_id >= before_id:
            raise ToolError("`since` must be in the past, and before `until`.", "INVALID_ARGUMENTS")
        first_id = min(max(since_id, kept_from(caller.server, source.place)), before_id)
        page = await self._fetched_page(caller, source, first_id, before_id)
        wanted_from = since_id if since and periods.falls_short(since_id, first_id) else first_id
        caller.state(Coverage).asked[source.channel.id].add(wanted_from, before_id)
        caller.state(Coverage).read[source.channel.id].add(page.first_id, page.before_id)
        start, end = (periods.for_model(one, caller) for one in (page.first_id, page.before_id))
        result: Json = {"channel": source.name, "covers": f"{start} to {end}"}
        if page.first_id > wanted_from:
            result["earlier"] = "Earlier messages are not available."
        if page.before_id < before_id:
            result["more"] = f"Oldest first. For the rest, call again with since={page.before_id}"
        if not self.readable.hears_everything:
            result["only"] = "messages that mention you"
            caller.notes.append(say(caller.language, "channels.mentions_only"))
        if threads := _active_threads(source, first_id):
            result["threads_not_included"] = threads
        result |= {"link": link_to(source.place, "ID"), "messages": page.lines}
        return Labelled(result, page.label | label_of_reading(caller, source.place))

    async def _fetched_page(self, caller: Caller, source: Source, first_id: int, before_id: int) -> _Page:
        if first_id == before_id or (source.is_in_forum and not source.place.in_thread):
            return _Page([], source.label, first_id, before_id)
        # First what a question there would wait for, since the fetches use up the channel's calls.
        await self.verifier.catch_up(source.place, periods.asked_at(caller))
        page = await self._page(caller, source, first_id, before_id)
        if not page or page.first_id > first_id or (page.before_id < before_id and not page.is_full):
            await self.verifier.fetch(source.place, first_id, before_id)
            page = await self._page(caller, source, first_id, before_id)
        if not page:
            raise ToolError("Discord does not let me read that period of this channel now.")
        return page

    async def _page(self, caller: Caller, source: Source, first_id: int, before_id: int) -> _Page | None:
        """Reads the first run of the period that the store has whole, as far as it fits in a result."""
        if not (whole := self.verifier.whole_part(source.place, first_id, before_id)):
            return None
        ids = await self.history.ids(source.place, *whole, MAX_PAGE_MESSAGES + 1)
        ends = [whole[1], *ids[MAX_PAGE_MESSAGES:]]
        # Outside a forum, a thread's first post belongs to the parent.
        ids = [one for one in ids[:MAX_PAGE_MESSAGES] if source.is_in_forum or one != source.channel.id]
        stored, doubted = await self.verifier.verified_messages(caller.server, source.place, ids)
        page = _Page(
            [], stored.label | source.label, whole[0], min(*ends, *doubted, before_id), len(ends) > 1
        )
        clock, room = prompt.TimeLines(caller.profile.timezone), MAX_PAGE_CHARACTERS
        for message in await stored.open_for(caller.viewer):
            lines = list(filter(None, [clock.before(message.id), f"{message.id} {as_line(message, caller)}"]))
            room -= len(json.dumps(lines, ensure_ascii=False))
            if room < 0 and page.lines and message.id < page.before_id:
                page.before_id, page.is_full = message.id, True
            if message.id >= page.before_id:
                break
            page.lines += lines
            caller.exposure.give_urls(link_to(source.place, message.id))
        return page


def as_line(message: StoredMessage, caller: Caller) -> str:
    answer = message.answer and f"[You answered] {shorten(message.answer, MAX_ANSWER_CHARACTERS)}"
    return prompt.line(message.speaker, prompt.named(message.text, caller), answer or "")


def _active_threads(source: Source, first_id: int) -> list[str]:
    """Names the open public threads, so that the model can read those too."""
    threads = [] if source.place.in_thread else getattr(source.channel, "threads", [])
    active = [one for one in threads if not one.is_private() and newest_id(one) >= first_id]
    return [f"{one.name} <#{one.id}>" for one in sorted(active, key=newest_id)[-MAX_THREADS_NAMED:]]
