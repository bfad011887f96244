"""Finds the stored messages that fit a query best, among those of given channels.

To score every match of a common word would take seconds. So the index gives the newest messages that hold all
the words, then all but one, then any; and only those are scored. What the asker cannot read plays no part.
"""

import asyncio
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from bot.features.channels.index import searched_text
from bot.store.channel_history import THREAD_TITLE, containing, holds
from bot.store.connection import Row
from bot.store.database import Database
from bot.store.records import not_erased
from bot.store.scratch import ScratchIndex
from bot.text.keywords import query_terms
from tools.text import has_han

MAX_WORDS = 12
MAX_WORDS_FOR_ALL_BUT_ONE = 6
MAX_SCORED = 300  # of each degree of fit
MAX_TAGGED_CHANNELS = 32  # with more, it is quicker to check the channel of each match

Alternatives = list[tuple[str, ...]]  # a message must hold all the words of one of them

_COLUMNS = "m.id, m.conversation_id, m.text, m.answer"


class Match(NamedTuple):
    """A stored message, without its text: that opens only with its label."""

    id: int
    conversation_id: int


@dataclass(frozen=True)
class Within:
    """Where to look."""

    server_id: int
    channel_ids: Collection[int]  # with their threads
    forum_ids: Collection[int]  # elsewhere, a public thread's first post is only a copy
    first_id: int
    before_id: int
    author: str | int  # an id, `@username`, or a part of any name
    except_ids: Collection[int] = ()  # of threads


def words_of(query: str) -> list[str]:
    """Returns a query's words. A Chinese character counts alone only if it is in no pair."""
    terms = query_terms(query)
    paired = {character for term in terms if len(term) == 2 and has_han(term) for character in term}
    return [term for term in terms if term not in paired][:MAX_WORDS]


def best_first(texts: dict[Match, str], query: str) -> list[Match]:
    """Ranks the messages whose text holds any word of the query."""
    matches = list(texts)
    return [matches[position] for position in ScratchIndex([text] for text in texts.values()).ranked(query)]


async def best_matches(db: Database, query: str, within: Within, enough: int) -> list[Match]:
    """Returns the matches, best first. Looser ones follow only while there are not enough."""
    words = words_of(query)
    unindexed = await _unindexed(db, words, within)
    found: dict[Match, None] = {}
    for words_needed, searches in _loosening(words):
        rows = {tuple(row) for words_held, *row in unindexed if words_held >= words_needed}
        for alternatives in searches:
            rows.update(await _indexed(db, alternatives, within, MAX_SCORED // len(searches)))
        newest = sorted(rows, key=lambda row: -row[0])
        texts = {Match(*ids): searched_text(text, answer) for *ids, text, answer in newest}
        found |= dict.fromkeys(await asyncio.to_thread(best_first, texts, query))
        if len(found) >= enough:
            break
    return list(found)


async def _indexed(db: Database, alternatives: Alternatives, within: Within, limit: int) -> list[Row]:
    wanted = [f"words: ({' OR '.join(map(_all_of, alternatives))})"]
    if len(within.channel_ids) <= MAX_TAGGED_CHANNELS:
        wanted.append(f"tags: ({' OR '.join(f'c{one}' for one in within.channel_ids) or 'none'})")
    else:
        wanted.append(f"tags: s{within.server_id}")
    if isinstance(within.author, int):
        wanted.append(f"tags: a{within.author}")
    elif name := words_of(within.author):
        wanted.append(f"speaker: {_all_of(tuple(name))}")
    return await db.scan(
        f"""SELECT {_COLUMNS} FROM message_words w
            CROSS JOIN messages m
                ON (m.server_id, m.conversation_id, m.id) = (:server, w.conversation_id, w.rowid)
            WHERE message_words MATCH :match AND {_allowed("w", "w.rowid")}
            ORDER BY w.rowid DESC LIMIT :limit""",
        _values(within) | {"match": " AND ".join(wanted), "limit": limit},
    )


async def _unindexed(db: Database, words: list[str], within: Within) -> list[Row]:
    """Scans what the index has yet to take in. A row starts with how many words it holds."""
    waiting = "FROM unindexed_messages WHERE outdated = 0 AND id >= :first AND id < :before"
    ends = f"SELECT (SELECT min(id) {waiting}), (SELECT max(id) + 1 {waiting})"
    ((first_id, before_id),) = await db.scan(ends, _values(within))
    if first_id is None:
        return []
    patterns = {f"word{number}": containing(word) for number, word in enumerate(words)}
    held = " + ".join(f"({holds(name)} IS TRUE)" for name in patterns)
    return await db.scan(
        f"""SELECT {held} AS held, {_COLUMNS} FROM messages m
            WHERE m.server_id = :server AND held > 0 AND {_allowed("m", "m.id")}
            ORDER BY held DESC, m.id DESC LIMIT {MAX_SCORED}""",
        _values(within) | patterns | {"first": first_id, "before": before_id},
        whole_table=True,
    )


def _loosening(words: list[str]) -> Iterator[tuple[int, list[Alternatives]]]:
    """Yields how many words must fit, and the searches. In the last, no common word drowns a rare one."""
    yield len(words), [[tuple(words)]]
    if 2 < len(words) <= MAX_WORDS_FOR_ALL_BUT_ONE:
        yield len(words) - 1, [list(combinations(words, len(words) - 1))]
    if len(words) > 1:
        yield 1, [[(word,)] for word in words]


def _all_of(words: tuple[str, ...]) -> str:
    return '("' + '" AND "'.join(words) + '")'


def _allowed(table: str, message_id: str) -> str:
    return f"""{message_id} >= :first AND {message_id} < :before
        AND +{table}.channel_id IN (SELECT value FROM json_each(:channels))
        AND +{table}.conversation_id NOT IN (SELECT value FROM json_each(:except))
        AND (m.id != m.conversation_id OR m.speaker = '{THREAD_TITLE}'
            OR m.channel_id IN (SELECT value FROM json_each(:forums)))
        AND (m.author_id = :author OR m.speaker || ' ' LIKE :speaker ESCAPE '\\')
        AND {not_erased("m")}"""


def _values(within: Within) -> dict[str, object]:
    lists = {"channels": within.channel_ids, "except": within.except_ids, "forums": within.forum_ids}
    bounds = {"server": within.server_id, "first": within.first_id, "before": within.before_id}
    author, speaker = within.author, None
    if isinstance(author, str):
        speaker = containing(f"{author} ")[1:] if author.startswith("@") else containing(author)
    by = {"author": author, "speaker": speaker}
    return {**bounds, **by, **{name: json.dumps(list(ids)) for name, ids in lists.items()}}
