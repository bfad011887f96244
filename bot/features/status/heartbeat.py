"""A small file beside the database, from which `deskhand status` learns how the running bot is.

Its text is the status, and its time says when the bot was last seen connected. Neither needs new disk space.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

BEAT_EVERY_S = 2
STALE_AFTER_S = 30  # then the bot hangs
BLOCK_BYTES = 4096


def status_file(database: Path) -> Path:
    return Path(f"{database.resolve()}-status")


def is_connected(database: Path) -> bool:
    file = status_file(database)
    return file.exists() and abs(time.time() - file.stat().st_mtime) < STALE_AFTER_S


class Heartbeat:
    def __init__(self, database: Path, lines: Callable[[], list[str]]) -> None:
        self._file = status_file(database)
        self._lines = lines
        self._written = b""
        self._lost_shards: set[int] = set()
        with suppress(OSError):
            os.utime(self._file, (0, 0))  # it may be fresh, from a bot that was just killed

    async def on_shard_disconnect(self, shard_id: int) -> None:
        self._lost_shards.add(shard_id)
        await self.beat()

    async def on_shard_ready(self, shard_id: int) -> None:
        self._lost_shards.discard(shard_id)
        await self.beat()

    on_shard_resumed = on_shard_ready

    async def beat(self) -> None:
        with suppress(OSError):
            self._write("\n".join(self._lines()).encode().ljust(BLOCK_BYTES))
        with suppress(OSError):
            os.utime(self._file, (0, 0) if self._lost_shards else None)

    def _write(self, text: bytes) -> None:
        if text != self._written or not self._file.exists():
            self._file.touch(0o600)
            with self._file.open("r+b") as file:
                file.write(text)
                file.truncate()
            self._written = text
