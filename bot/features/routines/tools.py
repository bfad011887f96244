"""`set_reminder`, `list_reminders` and `cancel_reminder`: the asker's own, in this channel."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Protocol

from tools import Tool, ToolContext, ToolError, tool
from tools.base import Json

MAX_CHARACTERS = 1000
FURTHEST = timedelta(days=5 * 366)

_NUMBER = r"(\d+(?:\.\d+)?)"
_DURATION = re.compile(rf"P(?:{_NUMBER}W)?(?:{_NUMBER}D)?(?:T(?:{_NUMBER}H)?(?:{_NUMBER}M)?(?:{_NUMBER}S)?)?")


class Pending(NamedTuple):
    id: int
    due: datetime
    text: str | None  # None: this turn may not read it


class Reminders(Protocol):
    async def add(self, text: str, due: datetime) -> int: ...

    async def pending(self) -> list[Pending]: ...

    async def cancel(self, reminder_id: int) -> bool: ...


def due_time(when: str, now: datetime) -> datetime:
    """Across a change of the clocks, days keep the time of day, and hours are real hours."""
    when = when.strip().upper()
    try:
        if duration := _DURATION.fullmatch(when):
            weeks, days, hours, minutes, seconds = (float(number or 0) for number in duration.groups())
            day = now + timedelta(weeks=weeks, days=days) if weeks or days else now
            due = day.astimezone(UTC) + timedelta(hours=hours, minutes=minutes, seconds=seconds)
        elif re.search(r"\d[T ]\d", when):
            given = datetime.fromisoformat(when)
            due = (given if given.tzinfo else given.replace(tzinfo=now.tzinfo)).astimezone(UTC)
        else:
            raise ValueError(when)
    except (ValueError, OverflowError):
        fault = "Give a date with a time, such as 2030-01-31T09:00, or a duration, such as PT90M or P2D."
        raise ToolError(fault, "INVALID_ARGUMENTS") from None
    if due <= now.astimezone(UTC):
        raise ToolError(f"That time has passed. It is now {_written(now)}.", "TIME_IN_PAST")
    if due - now > FURTHEST:
        raise ToolError("A reminder can be at most five years away.", "INVALID_ARGUMENTS")
    return due.astimezone(now.tzinfo)


def reminder_tools(reminders: Reminders) -> list[Tool]:
    @tool(public=True)
    async def set_reminder(text: str, when: str, context: ToolContext) -> Json:
        """Remind the asker here later. `when`: for a delay, an ISO 8601 duration (PT20M, PT3H);
        else the local date and time (2030-01-31T09:00)."""
        if not 0 < len(text.strip()) <= MAX_CHARACTERS:
            raise ToolError(f"The text takes 1 to {MAX_CHARACTERS} characters.", "INVALID_ARGUMENTS")
        due = due_time(when, datetime.now(context.timezone))
        return {"id": await reminders.add(text.strip(), due), "due": _written(due)}

    @tool(public=True)
    async def list_reminders() -> Json:
        """List the asker's reminders here."""
        listed = [
            {"id": one.id, "due": _written(one.due), "text": one.text or "(private: see /reminders)"}
            for one in await reminders.pending()
        ]
        return {"reminders": listed}

    @tool(public=True)
    async def cancel_reminder(id: int) -> Json:
        """Cancel a reminder by its id from list_reminders."""
        if not await reminders.cancel(id):
            raise ToolError("The asker has no reminder with this id here.", "REMINDER_NOT_FOUND")
        return {"cancelled": id}

    return [set_reminder, list_reminders, cancel_reminder]


def _written(moment: datetime) -> str:
    return f"{moment.isoformat(timespec='minutes')} ({moment:%A})"
