"""`set_reminder`, `list_reminders` and `cancel_reminder`: the asker's own, in this channel."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from bot.access.labelled import Locked
from bot.agent.caller import Caller
from bot.agent.feature_tool import feature_tool
from bot.features.routines.store import Reminder, Reminders
from bot.locales import say
from bot.text.times import moment_of, written
from tools import Tool, ToolError
from tools.base import Json

MAX_REMINDERS = 50
MAX_CHARACTERS = 1000
FURTHEST = timedelta(days=5 * 366)


def due_time(when: str, now: datetime) -> datetime:
    due = moment_of(when, now)
    if due <= now.astimezone(UTC):
        raise ToolError(f"That time has passed. It is now {written(now)}.", "TIME_IN_PAST")
    if due - now > FURTHEST:
        raise ToolError("A reminder can be at most five years away.", "INVALID_ARGUMENTS")
    return due.astimezone(now.tzinfo)


def reminder_tools(reminders: Reminders) -> list[Tool]:
    async def here(caller: Caller) -> list[Reminder]:
        own = await reminders.of(caller.server.id, caller.person.id)
        return [one for one in own if one.place.conversation_id == caller.place.conversation_id]

    @feature_tool(public=True)
    async def set_reminder(caller: Caller, text: str, when: str) -> Json:
        """Remind the asker here later. `when`: for a delay, an ISO 8601 duration (PT20M, PT3H);
        else the local date and time (2030-01-31T09:00)."""
        if not 0 < len(text.strip()) <= MAX_CHARACTERS:
            raise ToolError(f"The text takes 1 to {MAX_CHARACTERS} characters.", "INVALID_ARGUMENTS")
        due = due_time(when, caller.now)
        if len(await reminders.of(caller.server.id, caller.person.id)) >= MAX_REMINDERS:
            raise ToolError(f"A person can have {MAX_REMINDERS} reminders.", "TOO_MANY_REMINDERS")
        unix, label = round(due.timestamp()), caller.label if caller.private else caller.label.released()
        added = await reminders.add(
            caller.place, caller.person.id, unix, text.strip(), caller.language, label
        )
        caller.notes.append(say(caller.language, "note.reminder", time=unix))
        return {"id": added, "due": written(due)}

    @feature_tool(public=True)
    async def list_reminders(caller: Caller) -> Json:
        """List the asker's reminders here."""
        listed = []
        for one in await here(caller):
            text = "(private: see /reminders)"
            if not caller.would_turn_private(one.text.label):
                with suppress(Locked):
                    text = await caller.read(one.text)
            due = datetime.fromtimestamp(one.due, caller.profile.timezone)
            listed.append({"id": one.id, "due": written(due), "text": text})
        return {"reminders": listed}

    @feature_tool(public=True)
    async def cancel_reminder(caller: Caller, id: int) -> Json:
        """Cancel a reminder by its id from list_reminders."""
        if not any(one.id == id for one in await here(caller)):
            raise ToolError("The asker has no reminder with this id here.", "REMINDER_NOT_FOUND")
        await reminders.remove(id, caller.person.id)
        return {"cancelled": id}

    return [set_reminder, list_reminders, cancel_reminder]
