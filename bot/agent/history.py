"""What a turn is told of earlier ones, and what is kept of it for later ones."""

import json
from dataclasses import replace
from datetime import datetime
from typing import Protocol

from bot.agent import prompt
from bot.agent.events import Answered
from bot.agent.turn import Turn
from bot.clock import id_days_ago, time_of
from bot.llm.types import PastCall, PastTurn
from bot.store.encoding import dump_provenance, dump_rounds, load_provenance, load_rounds
from bot.store.history import MAX_ENTRIES, Answer, HistoryStore, StoredMessage

BUDGET_TOKENS = 24_000
AFTER_CUT_TOKENS = 16_000  # a big step, so that the prompt's start then stays the same for long
KEPT_ATTACHED_CHARACTERS = 12_000


class History(Protocol):
    async def recall(self, turn: Turn) -> list[PastTurn]: ...

    async def keep(self, turn: Turn, answered: Answered) -> None: ...


def tokens(entry: StoredMessage) -> int:
    """A generous estimate: three bytes of UTF-8 are a Chinese character, or less than an English token."""
    text = f"{entry.speaker}{entry.text}{entry.attached}{entry.answer}{entry.rounds}"
    return max(len(text.encode()) // 3 + 10, BUDGET_TOKENS // MAX_ENTRIES)


def within_budget(entries: list[StoredMessage]) -> list[StoredMessage]:
    """All of them, or else a good deal fewer: the newest."""
    sizes = list(map(tokens, entries))
    total, first = sum(sizes), 0
    if total > BUDGET_TOKENS:
        while total > AFTER_CUT_TOKENS and (first < len(sizes) - 1 or total > BUDGET_TOKENS):
            total -= sizes[first]
            first += 1
    return entries[first:]


class StoredHistory:
    """The channel's history and, where only the asker reads the reply, their private conversation."""

    def __init__(self, history: HistoryStore) -> None:
        self._history = history
        self._last_cut: dict[tuple[int, int], int] = {}

    async def recall(self, turn: Turn) -> list[PastTurn]:
        question = turn.question
        window = (question.place.conversation_id, question.person.id if question.direct else 0)
        kept_since = id_days_ago(question.server.settings.retention_days)
        entries = await self._entries(turn, max(self._last_cut.get(window, 0), kept_since))
        shown = within_budget(entries)
        if len(shown) < len(entries):
            self._last_cut[window] = entries[-len(shown) - 1].id + 1
        place = question.place
        if place.in_thread and question.reads_history and window in self._last_cut:
            first_post = place.conversation_id
            shown = await self._history.of_channel(place, first_post, first_post + 1) + shown
        return _replay(shown, turn)

    async def _entries(self, turn: Turn, first_id: int) -> list[StoredMessage]:
        question = turn.question
        server, person, place = question.server, question.person, question.place
        entries = []
        if question.reads_history:
            entries = [
                entry
                for entry in await self._history.of_channel(place, first_id, question.message.id)
                if entry.answer or entry.answered_privately or entry.id not in question.in_progress
            ]
        if not question.direct:
            return entries
        private = [
            entry
            for entry in await self._history.of_person(server.id, person.id, first_id)
            if turn.may_see(load_provenance(entry.provenance))
        ]
        return sorted({entry.id: entry for entry in entries + private}.values())

    async def keep(self, turn: Turn, answered: Answered) -> None:
        question = turn.question
        if question.server.was_erased(question.message.id, question.person.id, question.place):
            return  # while the turn ran
        attached = question.attachments.attached
        if len(attached) > KEPT_ATTACHED_CHARACTERS:
            attached = attached[:KEPT_ATTACHED_CHARACTERS] + "\n[The rest was not kept.]"
        answer = Answer(answered.text, answered.notes, _past_calls(turn), turn.provenance, attached)
        if turn.confidential:
            await self._history.answer_privately(question.place, question.message, answer)
        else:
            text = f"{turn.text}\n{prompt.FAILED_NOTE}".strip() if answered.failure else answered.text
            answer = replace(answer, text=text, provenance=turn.provenance.published())
            await self._history.answer(question.place, question.message.id, answer)


class SessionHistory:
    """A conversation in the terminal, which ends with it."""

    def __init__(self) -> None:
        self._entries: list[StoredMessage] = []

    async def recall(self, turn: Turn) -> list[PastTurn]:
        self._entries = within_budget(self._entries)
        return _replay(self._entries, turn)

    async def keep(self, turn: Turn, answered: Answered) -> None:
        if not answered.failure:
            asked = turn.question.message
            kept = (answered.text, dump_rounds(_past_calls(turn)), dump_provenance(turn.provenance))
            self._entries.append(StoredMessage(asked.id, asked.speaker, asked.text, "", *kept))


def _past_calls(turn: Turn) -> list[list[PastCall]]:
    rounds = (
        [PastCall(r.tool.name, r.call.arguments or {}, _outcome(r.code)) for r in results if r.tool]
        for results in turn.rounds
    )
    return [calls for calls in rounds if calls]


def _outcome(code: str | None) -> str:
    return json.dumps({"error": True, "code": code}) if code else "(It worked. The result was not kept.)"


def _replay(entries: list[StoredMessage], turn: Turn) -> list[PastTurn]:
    turn.reads(entries)
    past = []
    last_day = None
    for entry in entries:
        said = prompt.line(entry.speaker, entry.text, entry.attached)
        if (day := datetime.fromtimestamp(time_of(entry.id), turn.context.timezone).date()) != last_day:
            said, last_day = f"{prompt.day_line(day)}\n{said}", day
        answer = prompt.PRIVATE_NOTE if entry.answered_privately else entry.answer
        past.append(PastTurn(said, load_rounds(entry.rounds), answer))
    return past
