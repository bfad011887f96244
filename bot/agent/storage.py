"""What built-in tools are handed of the store: only what the current turn may read."""

from datetime import datetime

from bot.agent.turn import current_turn
from bot.clock import id_days_ago, time_of
from bot.features.channels.tools import Hit
from bot.features.routines.store import Reminder, Reminders
from bot.features.routines.tools import Pending
from bot.locales import say
from bot.store.history import HistoryStore
from tools import ToolError

MAX_REMINDERS = 50


class ChannelSearch:
    def __init__(self, history: HistoryStore) -> None:
        self._history = history

    async def search(self, words: list[str], limit: int) -> tuple[list[Hit], bool]:
        turn = current_turn.get()
        question = turn.question
        if not question.reads_history:
            raise ToolError("This person may not read this channel's history.", "PERMISSION_DENIED")
        kept_since = id_days_ago(question.server.settings.retention_days)
        found = await self._history.search(question.place, words, kept_since, question.message.id, limit + 1)
        hits = []
        standing = await turn.front.still_there(found[:limit])
        turn.reads(standing)
        for entry in standing:
            when = datetime.fromtimestamp(time_of(entry.id), turn.context.timezone)
            hits.append(Hit(entry.speaker, when, entry.text, entry.answer))
        return hits, len(standing) < len(found)


class OwnReminders:
    def __init__(self, reminders: Reminders) -> None:
        self._reminders = reminders

    async def add(self, text: str, due: datetime) -> int:
        turn = current_turn.get()
        question, unix = turn.question, round(due.timestamp())
        if len(await self._reminders.of(question.server.id, question.person.id)) >= MAX_REMINDERS:
            raise ToolError(f"A person can have {MAX_REMINDERS} reminders.", "TOO_MANY_REMINDERS")
        held = turn.provenance if turn.confidential else turn.provenance.published()
        reminder_id = await self._reminders.add(
            question.place, question.person.id, unix, text, question.language, turn.confidential, held
        )
        turn.notes.append(say(question.language, "note.reminder", time=unix))
        return reminder_id

    async def pending(self) -> list[Pending]:
        turn = current_turn.get()
        pending = []
        for reminder in await self._here():
            readable = not reminder.private or (turn.confidential and turn.may_see(reminder.provenance))
            if readable:
                turn.provenance |= reminder.provenance
            due = datetime.fromtimestamp(reminder.due, turn.context.timezone)
            pending.append(Pending(reminder.id, due, reminder.text if readable else None))
        return pending

    async def cancel(self, reminder_id: int) -> bool:
        if not any(reminder.id == reminder_id for reminder in await self._here()):
            return False
        await self._reminders.remove(reminder_id, current_turn.get().person.id)
        return True

    async def _here(self) -> list[Reminder]:
        question = current_turn.get().question
        own = await self._reminders.of(question.server.id, question.person.id)
        return [
            reminder for reminder in own if reminder.place.conversation_id == question.place.conversation_id
        ]
