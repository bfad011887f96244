"""Discord's ids count milliseconds, so an id serves as the time of what it names."""

import time

DAY_S = 86_400
MAX_AHEAD_S = 300
_EPOCH_MS = 1_420_070_400_000

_discord_offset: float | None = None  # Discord's time is at least the monotonic clock's plus this


def note_discord_time(unix_time: float) -> None:
    global _discord_offset
    offset = unix_time - time.monotonic()
    _discord_offset = offset if _discord_offset is None else max(offset, _discord_offset)


def now() -> float:
    """Returns the time by which things fall due or end: this machine's, unless far ahead of Discord's."""
    own = time.time()
    if _discord_offset is None:
        return own
    at_discord = time.monotonic() + _discord_offset
    return own if own - at_discord <= MAX_AHEAD_S else at_discord


def latest() -> float:
    """Returns the later of this machine's time and Discord's."""
    return time.time() if _discord_offset is None else max(time.time(), time.monotonic() + _discord_offset)


def id_at(unix_time: float) -> int:
    return (int(unix_time * 1000) - _EPOCH_MS) << 22


def id_days_ago(days: float) -> int:
    return id_at(now() - days * DAY_S)


def time_of(snowflake: int) -> float:
    return ((snowflake >> 22) + _EPOCH_MS) / 1000
