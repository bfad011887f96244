"""When a routine falls due: the first time, and then by its cron line."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from bot.features.routines.store import Plan
from bot.locales import as_list, say
from bot.text.times import moment_of, written
from tools import ToolError

MAX_AHEAD = timedelta(days=5 * 366)
MIN_GAP = timedelta(minutes=15)
MAX_CRON_CHARACTERS = 100
LATER_TIMES_SHOWN = 2
TIMES_CHECKED = 200  # two days of the most frequent line that is allowed


def due_time(when: str, now: datetime) -> datetime:
    due = moment_of(when, now)
    if due <= now.astimezone(UTC):
        raise ToolError(f"That time has passed. It is now {written(now)}.", "TIME_IN_PAST")
    if due - now > MAX_AHEAD:
        raise ToolError("The time can be at most five years away.", "INVALID_ARGUMENTS")
    return due.astimezone(now.tzinfo)


def checked_cron(repeat: str, first: datetime) -> str:
    """Returns the line as it is stored, or raises ToolError."""
    fields = repeat.split()
    if not fields:
        return ""
    try:
        if len(fields) != 5 or len(repeat) > MAX_CRON_CHARACTERS:
            raise CronSimError(f"Not five fields in {MAX_CRON_CHARACTERS} characters")
        times = list(islice(CronSim(repeat, first.replace(tzinfo=None)), TIMES_CHECKED))
        if not times:
            raise CronSimError("No such day")
    except CronSimError as error:
        fault = f"{error}. `repeat` is a cron line: minute hour day month weekday, such as 0 9 * * MON."
        raise ToolError(fault, "INVALID_ARGUMENTS") from None
    if any(later - earlier < MIN_GAP for earlier, later in pairwise(times)):
        raise ToolError("It can repeat at most every 15 minutes.", "REPEATS_TOO_OFTEN")
    return " ".join(fields)


def times_after(repeat: str, unix_time: float, zone: ZoneInfo) -> Iterator[int]:
    """Yields the next times. One that a change of the clocks skips, or has twice, comes once."""
    if repeat:
        for moment in CronSim(repeat, datetime.fromtimestamp(unix_time, zone)):
            if moment.timestamp() > unix_time:
                yield (unix_time := round(moment.timestamp()))


def later_times(plan: Plan, zone: ZoneInfo) -> list[int]:
    """Returns the next few times after the one that is due."""
    return list(islice(times_after(plan.repeat, plan.due, zone), LATER_TIMES_SHOWN))


def repeats(language: str, plan: Plan, zone: ZoneInfo) -> str:
    """Words how a routine repeats, by its later times. Returns "" if it does not repeat."""
    times = as_list(language, (f"<t:{time}:F>" for time in later_times(plan, zone)))
    return say(language, "note.repeats", times=times) if times else ""
