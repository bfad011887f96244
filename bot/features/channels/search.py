"""Searching the store, and verifying with Discord the hits that are returned."""

import asyncio
import re
from dataclasses import dataclass, replace

from bot.access.labelled import Labelled
from bot.access.labels import Label
from bot.access.rules import Place
from bot.agent import prompt
from bot.agent.caller import Caller
from bot.discord.incoming.verifier import Verifier
from bot.discord.places import link_to, newest_id
from bot.features.channels import periods
from bot.features.channels.index import MessageIndex, searched_text
from bot.features.channels.ranking import Match, Within, best_first, best_matches, words_of
from bot.features.channels.readable import ReadableChannels, Source, label_of_reading
from bot.locales import say
from bot.store.channel_history import ChannelHistory, kept_from
from bot.store.database import Database
from bot.store.history import StoredMessage
from bot.store.spans import END
from tools.base import Json

MAX_HITS = 10
MAX_PASSES = 10  # each leaves out the threads that turned out to be closed to the asker
EXCERPT_CHARACTERS = 500

_PERSON_ID = re.compile(r"<@!?(\d{1,19})>|(\d{15,19})")


@dataclass
class MessageSearch:
    db: Database
    history: ChannelHistory
    index: MessageIndex
    readable: ReadableChannels
    verifier: Verifier

    async def here(self, caller: Caller, words: list[str]) -> Labelled[Json]:
        """Finds the newest messages of this channel that hold every word."""
        server, place, before_id = caller.server, caller.place, periods.asked_at(caller)
        if not place.channel_id or not server.records(place):
            covers = "nothing: no history is kept here"
            return Labelled({"matches": [], "may_be_more": False, "covers": covers}, Label())
        first_id = kept_from(server, place)
        ids = await self.history.ids_containing(place, words, first_id, before_id, MAX_HITS + 1)
        stored, doubted = await self.verifier.verified_messages(server, place, ids[:MAX_HITS])
        matches = [
            _shown(hit, place, words, caller)
            for hit in reversed(await stored.open_for(caller.viewer))
            if all(word.lower() in f"{hit.text} {hit.answer or ''}".lower() for word in words)
        ]
        whole_from = min(self.verifier.true_from(place), before_id)
        result = self._result(caller, matches, len(ids) > MAX_HITS or bool(doubted), first_id, whole_from)
        if whole_from > first_id and not matches:
            _note_gap(caller, whole_from)
        label = stored.label | label_of_reading(caller, place)
        if place.conversation_id in ids:  # a thread's first post may be a copy of one of our answers
            label |= caller.viewer.label_of_copied_answer()
        return Labelled(result, label)

    async def everywhere(self, caller: Caller, query: str, author: str, since_id: int) -> Labelled[Json]:
        server, before_id = caller.server, periods.asked_at(caller)
        channels = await self.readable.channels(caller)
        first_id = max(since_id, server.retained_from, server.erased_until.get(server.id, 0))
        await self.verifier.recorder.write()
        await self.index.prepare_for_search()
        sources = {source.channel.id: source for source in channels}
        forum_ids = [source.channel.id for source in channels if source.is_in_forum]
        for one in _authors(author):
            within = Within(server.id, sources.keys(), forum_ids, first_id, before_id, one)
            if best := await self._best(caller, query, within, sources):
                break
        hits, label, is_doubtful = await self._verified(caller, query, best[:MAX_HITS])
        matches = [
            {"channel": source.name} | _shown(hit, source.place, words_of(query), caller)
            for source, hit in hits
        ]
        whole_from = min(max((self._whole_from(caller, source) for source in channels), default=0), before_id)
        covered_from = max(first_id, whole_from)
        if (since_id and periods.falls_short(since_id, covered_from)) or (whole_from > first_id and not hits):
            _note_gap(caller, covered_from)
        more = len(best) > MAX_HITS or is_doubtful
        return Labelled(self._result(caller, matches, more, first_id, whole_from), label)

    async def _best(
        self, caller: Caller, query: str, within: Within, channels: dict[int, Source]
    ) -> list[tuple[Source, Match]]:
        """Returns the best matches that they may read. It asks Discord about those threads alone."""
        sources: dict[int, Source | None] = dict(channels)
        for _ in range(MAX_PASSES):
            closed = [thread_id for thread_id, source in sources.items() if not source]
            matches = await best_matches(self.db, query, replace(within, except_ids=closed), MAX_HITS + 1)
            best = matches[: MAX_HITS + 1]
            threads = list({match.conversation_id for match in best} - sources.keys())
            found = await asyncio.gather(
                *(self.readable.by_id(caller, one, is_stored=True) for one in threads)
            )
            sources.update(zip(threads, found, strict=True))
            if all(found):
                break
        return [(source, match) for match in best if (source := sources[match.conversation_id])]

    async def _verified(
        self, caller: Caller, query: str, best: list[tuple[Source, Match]]
    ) -> tuple[list[tuple[Source, StoredMessage]], Label, bool]:
        """Returns the hits that still stand and match, their label, and whether any is unverified."""
        ids: dict[Source, list[int]] = {}
        for source, match in best:
            ids.setdefault(source, []).append(match.id)
        checks = await asyncio.gather(
            *(self.verifier.verified_messages(caller.server, s.place, ids[s]) for s in ids)
        )
        standing: dict[Match, StoredMessage] = {}
        label = Label()
        for source, (stored, _) in zip(ids, checks, strict=True):
            messages = {Match(one.id, source.channel.id): one for one in await stored.open_for(caller.viewer)}
            texts = {match: searched_text(one.text, one.answer) for match, one in messages.items()}
            if fitting := best_first(texts, query):
                standing |= {match: messages[match] for match in fitting}
                label |= stored.label | label_of_reading(caller, source.place)
        hits = [(source, standing[match]) for source, match in best if match in standing]
        return hits, label, any(doubted for _, doubted in checks)

    def _whole_from(self, caller: Caller, source: Source) -> int:
        """Returns the id from which a channel and its open threads are stored whole; 0 if none is missing."""
        threads = [one for one in getattr(source.channel, "threads", ()) if not one.is_private()]
        latest = 0
        for one in (source.channel, *threads):
            place = replace(source.place, conversation_id=one.id)
            true_from = self.verifier.true_from(place)
            lacks_some = min(true_from, newest_id(one)) >= kept_from(caller.server, place)
            if lacks_some and caller.server.records(place):
                latest = max(latest, true_from)
        return latest

    def _result(
        self, caller: Caller, matches: list[Json], more: bool, first_id: int, whole_from: int
    ) -> Json:
        covers = f"since {periods.for_model(max(first_id, whole_from), caller)}"
        if has_gaps := whole_from > first_id:
            covers += "; earlier messages only in part: read_channel fetches them"
        if not self.readable.hears_everything:
            covers += "; only messages that mention you"
        return {"matches": matches, "may_be_more": more or has_gaps, "covers": covers}


def _authors(given: str) -> list[str | int]:
    """Returns what to try in turn: a username first, since anyone can take any display name."""
    if person := _PERSON_ID.fullmatch(given.strip()):
        return [min(int(person[1] or person[2]), END)]
    name = given.strip().removeprefix("@")
    return [f"@{name}", name] if name else [""]


def _note_gap(caller: Caller, whole_from: int) -> None:
    caller.notes.append(say(caller.language, "channels.search_gap", time=periods.for_people(whole_from)))


def _shown(hit: StoredMessage, place: Place, words: list[str], caller: Caller) -> Json:
    link = link_to(place, hit.id)
    caller.exposure.give_urls(link)
    text = _excerpt(prompt.named(hit.text, caller), words)
    shown = {"from": hit.speaker, "time": periods.for_model(hit.id, caller), "text": text}
    if hit.answer:
        shown["your_answer"] = _excerpt(hit.answer, words)
    return shown | {"link": link}


def _excerpt(text: str, words: list[str]) -> str:
    found = next((at for word in words if (at := text.lower().find(word.lower())) >= 0), 0)
    start = max(0, min(found - EXCERPT_CHARACTERS // 2, len(text) - EXCERPT_CHARACTERS))
    end = start + EXCERPT_CHARACTERS
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
