"""The history that a turn on Discord is given, and what is kept of it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from bot.access.labelled import Locked
from bot.agent import prompt
from bot.agent.caller import Caller
from bot.agent.history import replay, within_budget
from bot.agent.hooks import Hooks
from bot.discord.incoming.verifier import Verifier
from bot.llm.types import PastTurn
from bot.store.channel_history import THREAD_TITLE, kept_from
from bot.store.history import Answer, StoredMessage
from bot.store.store import Store

KEPT_ATTACHED_CHARACTERS = 12_000


@dataclass
class StoredHistory:
    """The channel's history and, where only the asker reads the reply, their private conversation."""

    store: Store
    verifier: Verifier
    hooks: Sequence[Hooks]

    def __post_init__(self) -> None:
        self._last_cut: dict[tuple[int, int], int] = {}

    async def recall(self, caller: Caller) -> list[PastTurn]:
        question, server, place = caller.question, caller.server, caller.place
        window = (place.conversation_id, caller.person.id if caller.private else 0)
        first_id = max(self._last_cut.get(window, 0), server.retained_from)
        reads_channel = _reads_channel(caller)
        true_from, messages = 0, []
        if reads_channel:
            true_from = await self.verifier.catch_up(place, question.message.id)
            stored = await self.store.history.newest(
                server, place, max(first_id, true_from), question.message.id
            )
            messages = [
                message
                for message in await stored.open_for(caller.viewer)
                if message.answer or message.answered_privately or message.id not in question.in_progress
            ]
        stored_count = len(messages)
        for hooks in self.hooks:
            messages = hooks.choose_history(caller, messages)
        is_whole = len(messages) == stored_count and true_from <= kept_from(server, place)
        if caller.private:
            by_id = {message.id: message for message in messages + await self._of_person(caller, first_id)}
            messages = [by_id[key] for key in sorted(by_id)]
        shown = within_budget(messages)
        if len(shown) < len(messages):
            self._last_cut[window] = messages[-len(shown) - 1].id + 1
        if is_whole and window not in self._last_cut:
            return _replay(shown, caller)
        first_post = await self._first_post(caller, shown) if reads_channel and place.in_thread else []
        left_out = PastTurn(prompt.LEFT_OUT_NOTE, [], None)
        return [*_replay(first_post, caller), left_out, *_replay(shown, caller)]

    async def keep(self, caller: Caller, answer: Answer, failed_after: str | None) -> None:
        question = caller.question
        if question.was_erased:
            return
        asked, answer = self.store.history.as_edited(question.message, answer)
        if len(answer.attached) > KEPT_ATTACHED_CHARACTERS:
            attached = answer.attached[:KEPT_ATTACHED_CHARACTERS] + "\n[The rest was not kept.]"
            answer = replace(answer, attached=attached)
        if caller.private:
            await self.store.private.add(question.place, asked, answer)
            return
        if failed_after is not None:
            answer = replace(answer, text=f"{failed_after}\n{prompt.FAILED_NOTE}".strip())
        await self.store.history.answer(question.place, question.message.id, answer)

    async def _first_post(self, caller: Caller, shown: list[StoredMessage]) -> list[StoredMessage]:
        """Returns a thread's first post, unless it is shown already. It says what all the rest is about."""
        post_id = caller.place.conversation_id
        if any(message.id == post_id for message in shown):
            return []
        stored, _ = await self.verifier.verified_messages(caller.server, caller.place, [post_id])
        return within_budget(await stored.open_for(caller.viewer))

    async def _of_person(self, caller: Caller, first_id: int) -> list[StoredMessage]:
        """Returns the turns of their private conversation that still stand, and that they may still read."""
        whose = (caller.server.id, caller.person.id, first_id)
        doubted = await self.verifier.verify(await self.store.private.origins(*whose))
        viewer, readable = caller.viewer.for_one_pass(), []
        for turn in await self.store.private.newest(*whose):
            with suppress(Locked):
                readable.append(await turn.open_for(viewer))
        return [turn for turn in readable if turn.id not in doubted]


def _reads_channel(caller: Caller) -> bool:
    viewer, place = caller.viewer, caller.place
    if not place.channel_id or not viewer.reads_here or not caller.server.records(place):
        return False
    return caller.private or not viewer.history_is_closed_here


def _replay(messages: list[StoredMessage], caller: Caller) -> list[PastTurn]:
    """Replays messages. A thread's first post is labelled as a copy of one of our answers would be."""
    post_id = caller.place.conversation_id if caller.place.in_thread else 0
    labelled = [
        one._replace(label=one.label | caller.viewer.label_of_copied_answer()) if one.id == post_id else one
        for one in messages
        if one.speaker != THREAD_TITLE  # the question names it
    ]
    return replay(labelled, caller)
