"""What a question may bring along of the message that it replies to, and under which label."""

from contextlib import suppress
from typing import NamedTuple

import discord

from bot.access.labelled import Locked
from bot.access.labels import PLAIN, Label, person_lock
from bot.access.viewer import Viewer
from bot.agent import prompt
from bot.discord.incoming.reading import speaker
from bot.discord.ui.screens import answer_behind
from bot.store.store import Store


class Quote(NamedTuple):
    label: Label = PLAIN
    message: discord.Message | None = None
    text: str = ""  # of a private answer, for which the message only stands


NO_QUOTE = Quote()


async def quote_of(quoted: discord.Message, viewer: Viewer, me: discord.abc.Snowflake, store: Store) -> Quote:
    place, ours = viewer.place, quoted.author.id == me.id
    if place.channel_id:
        if ours and (private := await _own_private_answer(quoted, viewer, store)):
            return private
        if not viewer.reads_here:
            return NO_QUOTE
        # Where history is closed, those who would see the answer may not read what it quotes.
        label = viewer.label_of_history(place) if viewer.history_is_closed_here else PLAIN
        return Quote(label | (viewer.label_of_copied_answer() if ours else PLAIN), quoted)
    if not ours:
        return Quote(PLAIN, quoted)
    answer = await store.private.answer(place.server_id, await store.replies.question_of(quoted.id))
    return (
        Quote(answer.label.passed_on(), quoted)
        if answer and await viewer.may_read(answer.label)
        else NO_QUOTE
    )


async def _own_private_answer(stub: discord.Message, viewer: Viewer, store: Store) -> Quote | None:
    """Returns the answer behind their own `Show answer`. Even a locked one makes the turn private."""
    if not (answer_id := answer_behind(stub)):
        return None
    stored = await store.private.answer(viewer.place.server_id, answer_id)
    if viewer.person.id not in ([stored.label.owner_id] if stored else stub.raw_mentions):
        return None
    if stored:
        with suppress(Locked):
            answer = await stored.open_for(viewer)
            return Quote(
                stored.label.passed_on(), text=prompt.line(speaker(stub.author), answer.for_people, "")
            )
    return Quote(Label.of(person_lock(viewer.person.id)))
