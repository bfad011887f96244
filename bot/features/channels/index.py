"""The index of messages. It follows the table in batches, away from the path of a message."""

import asyncio
from contextlib import suppress
from functools import partial

from bot.store.connection import Connection, StorageError
from bot.store.database import Database
from bot.store.records import Erasure, Kept, Records, Table, as_values
from bot.text.keywords import indexable

BATCH = 250
SECURE_BATCH = 25  # to take a message's words out of the index's pages takes about a millisecond
MAX_SECURE_BACKLOG = 2000  # past this, it is quicker to mark them as deleted, and then write the index anew
MAX_BATCHES_BEFORE_A_SEARCH = 4
MAX_INDEXED_CHARACTERS = 12_000

_IS_SECURE = "SELECT v FROM message_words_config WHERE k = 'secure-delete'"
_COMMAND = "INSERT INTO message_words (message_words, rank) VALUES (?, ?)"


def searched_text(text: str, answer: str | None) -> str:
    return f"{text}\n{answer}"[:MAX_INDEXED_CHARACTERS] if answer else text


class MessageIndex(Records):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self._forgetting = asyncio.Lock()

    def tables(self) -> list[Table]:
        follow, copy = self._follow_erasure, Kept("it only repeats the words of `messages`")
        brief = Kept("it holds only ids, until the index has caught up")
        return [
            Table("message_words", follow, follow, history=follow, age=follow, export=copy),
            Table("unindexed_messages", brief, brief),
        ]

    async def catch_up(self) -> None:
        await self.forget()
        while await self._take_in_newest(is_urgent=False):
            await self.forget()

    async def prepare_for_search(self) -> None:
        """Takes in the latest changes. A search scans the rest of a long backlog, as on a full disk."""
        with suppress(StorageError):
            if not self._forgetting.locked() and await self._backlog(outdated=True) <= BATCH:
                await self.forget()
            for _ in range(MAX_BATCHES_BEFORE_A_SEARCH):
                if not await self._take_in_newest(is_urgent=True):
                    break

    async def forget(self) -> None:
        """Leaves no trace of the words that were deleted or edited out."""
        async with self._forgetting:
            backlog = await self._backlog(outdated=True)
            if backlog <= MAX_SECURE_BACKLOG and await self._db.run(_IS_SECURE) == [(1,)]:
                while backlog and await self._step(True, SECURE_BATCH, is_urgent=backlog <= BATCH):
                    pass
                return
            # The setting is stored, so after a crash the next run comes here too.
            await self._db.run(_COMMAND, ("secure-delete", 0))
            while await self._step(True, BATCH, is_urgent=False):
                pass
            await self._db.merge_index("message_words")
            await self._db.run(_COMMAND, ("secure-delete", 1))

    async def _take_in_newest(self, is_urgent: bool) -> bool:
        """Indexes a batch of new messages. With none, it writes nothing."""
        return await self._backlog(outdated=False) > 0 and await self._step(False, BATCH, is_urgent)

    async def _follow_erasure(self, erasure: Erasure) -> int:
        await self.forget()
        return 0

    async def _backlog(self, outdated: bool) -> int:
        sql = "SELECT count(*) FROM (SELECT 1 FROM unindexed_messages WHERE outdated = ? LIMIT ?)"
        ((count,),) = await self._db.run(sql, (outdated, MAX_SECURE_BACKLOG + 1))
        return int(count)

    async def _step(self, outdated: bool, size: int, is_urgent: bool) -> bool:
        """Works off one batch of the backlog, and returns whether there may be more."""
        return await self._db.transaction(partial(_reindex, outdated, size), gives_way=not is_urgent) == size


def _reindex(outdated: bool, size: int, connection: Connection) -> int:
    """Indexes the newest of the backlog. A thread's copy of a message has its id, and gives way to it."""
    batch = connection.execute(
        """SELECT u.id, u.conversation_id, m.channel_id, m.speaker, m.text, m.answer,
                  's' || m.server_id || ' c' || m.channel_id || ' a' || m.author_id,
                  u.id = u.conversation_id AND EXISTS (
                      SELECT 1 FROM messages
                      WHERE (server_id, conversation_id, id) = (m.server_id, m.channel_id, m.id)
                  )
           FROM unindexed_messages u LEFT JOIN messages m USING (server_id, conversation_id, id)
           WHERE outdated = ? ORDER BY u.id DESC, u.conversation_id DESC LIMIT ?""",
        (outdated, size),
    ).fetchall()[::-1]  # FTS5 writes to the disk whenever ids do not rise
    if not batch:
        return 0
    if outdated:
        sql = "DELETE FROM message_words WHERE rowid = ? AND conversation_id = ?"
        connection.executemany(sql, [row[:2] for row in batch])
    if rows := [
        (*ids, indexable(speaker), indexable(searched_text(text, answer)), tags)
        for *ids, speaker, text, answer, tags, is_copy in batch
        if tags and not is_copy
    ]:
        values, parameters = as_values(rows)
        columns = "rowid, conversation_id, channel_id, speaker, words, tags"
        connection.execute(f"REPLACE INTO message_words ({columns}) {values}", parameters)
    sql = "DELETE FROM unindexed_messages WHERE outdated = ? AND (id, conversation_id) >= (?, ?)"
    connection.execute(sql, (outdated, *batch[0][:2]))
    return len(batch)
