"""The help desk's part in a turn: a short prompt before it, and buttons and an outcome after it."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import discord

from bot.access.viewer import Viewer
from bot.agent.caller import Caller
from bot.agent.hooks import FinishedTurn, Hooks, Turn
from bot.agent.library import DocumentLibrary
from bot.features.helpdesk.outcomes import Outcome, Outcomes
from bot.features.helpdesk.phrases import corrects_for_everyone
from bot.features.helpdesk.store import Desk, HelpChannels
from bot.features.helpdesk.tools import described, open_desks
from bot.locales import say
from bot.store.encoding import dump_label
from bot.store.history import Button, StoredMessage, own_part
from bot.store.servers import Server
from tools.text import clipped

OWN_LINES, OWN_BYTES = 6, 4000
OTHERS_LINES, OTHERS_BYTES = 5, 2000
CLIPPED_BYTES = 800  # of a message, and of its answer

TEAMS = "Your own words ping nobody. To reach a person, call ask_team. Help channels: {desks}."
CORRECTION = "[You can remember things for this person alone. For everyone, an editor uses `Save as answer`.]"


@dataclass
class HelpdeskHooks(Hooks):
    client: discord.Client
    channels: HelpChannels
    outcomes: Outcomes
    library: DocumentLibrary

    def hidden_tools(self, server: Server, viewer: Viewer) -> Collection[str]:
        return () if open_desks(self.channels, viewer) else ("ask_team",)

    def choose_history(self, caller: Caller, messages: list[StoredMessage]) -> list[StoredMessage]:
        if caller.place.conversation_id not in self.channels.desks:
            return messages
        own = [one for one in messages if one.author_id == caller.person.id]
        others = [one for one in messages[-OTHERS_LINES:] if one.author_id != caller.person.id]
        # What the asker said last stays whole, with its files: the question most likely follows from it.
        chosen = [*own[-1:], *_newest(own[-OWN_LINES:-1], OWN_BYTES), *_newest(others, OTHERS_BYTES)]
        return sorted(chosen, key=lambda one: one.id)

    async def brief(self, turn: Turn) -> None:
        caller = turn.caller
        if (desk := self.channels.desks.get(caller.place.channel_id)) and desk.instructions:
            turn.system.append(f"From the admins, for this channel: {desk.instructions}")
        desks = open_desks(self.channels, caller.viewer)
        if desks and caller.viewer.may_use(caller.viewer.subjects()["ask_team"]):
            turn.tool_guidance.append(TEAMS.format(desks=described(self.client, desks, caller)))
        if corrects_for_everyone(own_part(turn.question.words)):
            turn.context.append(CORRECTION)
            caller.notes.append(say(caller.language, "helpdesk.correction"))

    async def after_turn(self, turn: FinishedTurn) -> None:
        caller, question = turn.caller, turn.question
        desk = None if question.direct else self.channels.desks.get(caller.place.channel_id)
        searched = self.library.was_searched(caller.results)
        is_counted = searched or turn.cited or turn.closest or (desk and (turn.text or turn.failure))
        if not is_counted or question.unattended or question.was_erased:
            return
        no_source = not (turn.cited or turn.failure) and (searched or bool(desk and not caller.results))
        await self.outcomes.add(_outcome(turn, no_source))
        for name in self._buttons(turn, desk):
            turn.buttons.append(
                Button(say(caller.language, f"button.{name}"), name, str(question.message.id))
            )

    def _buttons(self, turn: FinishedTurn, desk: Desk | None) -> Iterator[str]:
        """Yields the action of each button that belongs under this answer."""
        results, is_answer = turn.caller.results, bool(turn.text) and not turn.failure
        if desk:
            has_case = any(one.call.name == "ask_team" and not one.code for one in results)
            if is_answer:
                yield "solved"
            if desk.team_id and not has_case:
                yield "ask_person"
        elif is_answer and (turn.cited or turn.closest or self.library.texts_given(results)):
            yield "not_right"


def _outcome(turn: FinishedTurn, no_source: bool) -> Outcome:
    caller, question, place = turn.caller, turn.question, turn.caller.place
    returned = [one for result in caller.results for one in result.returned]
    return Outcome(
        question_id=question.message.id,
        server_id=place.server_id,
        conversation_id=place.conversation_id,
        channel_id=place.channel_id,
        private_thread=place.private_thread,
        author_id=caller.person.id,
        slash=question.message.slash,
        direct=question.direct,
        label=dump_label(caller.label),
        collections=json.dumps(
            sorted({one.lock for one in turn.cited or turn.closest or returned if one.lock})
        ),
        no_source=no_source,
    )


def _newest(messages: list[StoredMessage], room: int) -> list[StoredMessage]:
    """Returns as many of the newest as fit into so many bytes, clipped and without files or calls."""
    chosen = []
    for message in reversed(messages):
        text = clipped(message.text, CLIPPED_BYTES, "…")
        answer = message.answer and clipped(message.answer, CLIPPED_BYTES, "…")
        room -= len(f"{text}{answer}".encode(errors="replace"))
        if room >= 0:
            chosen.append(message._replace(text=text, answer=answer, attached="", rounds=""))
    return chosen
