"""The steps of one question: compose it, store it, wait for its turn, run the agent, and end the reply."""

import asyncio
from dataclasses import dataclass, field, replace

from bot.agent.footnotes import apology, despite_storage
from bot.agent.loop import Agent
from bot.agent.profiles import Profiles
from bot.agent.turn import Question
from bot.background import spawn
from bot.discord.asked import Asked, InProgress
from bot.discord.incoming.composing import Composer
from bot.discord.incoming.recorder import Recorder
from bot.discord.members import Members
from bot.discord.outgoing.front import DiscordFront, PendingCall
from bot.discord.outgoing.recovery import checksum, note_open
from bot.discord.outgoing.reply import LiveReply
from bot.discord.ui.screens import Screen, button
from bot.discord.ui.waitlist import Waitlist
from bot.locales import Refused, say
from bot.store.store import Store


@dataclass
class Answering:
    composer: Composer
    recorder: Recorder
    agent: Agent
    members: Members
    profiles: Profiles
    store: Store
    in_progress: InProgress = field(default_factory=InProgress)
    confirmations: Waitlist[PendingCall] = field(default_factory=Waitlist)

    async def answer(self, asked: Asked) -> Screen | None:
        """Streams the answer into the reply, and returns how that ends. None means that nothing is said."""
        try:
            await self.store.refresh()
            question = asked.question = asked.question or await self.composer.compose(asked)
            if not question:
                return None
            if asked.reply:
                await self._record(asked, question)
            if ahead := self.in_progress.ahead_of(asked):
                await asyncio.wait([one.delivery for one in ahead])
            await self._check_budget(question)
            question = replace(question, in_progress=self.in_progress)
            front = DiscordFront(asked, question, self.in_progress, self.members, self.confirmations)
            return await front.render(self.agent.answer(question, front))
        except Refused as refusal:
            return Screen(refusal.sentence(asked.language))
        except Exception as error:
            asked.failed = True
            return Screen(apology(asked.language, error))

    async def finish(self, asked: Asked, reply: LiveReply) -> None:
        """Writes the reply's ending, and stores which messages answer the question."""
        parts = reply.finish(_ending(asked, reply))
        question = None if reply.outlet.ephemeral else asked.question
        if question and len(parts) > 1:
            spawn(note_open(self.store.replies, asked, checksum(parts[-1].text)))
        await asyncio.wait([reply.writer])
        self.store.private.link_unsaved(asked.id, asked.message_ids)
        if asked.withdrawn:
            self.store.private.drop_unsaved([asked.id])
        if reply.outlet.ephemeral or reply.stranded:
            return
        with despite_storage(asked.language, []):
            await self.store.replies.close(asked.id)
            if question:
                await self.store.replies.link(
                    question.place, asked.id, reply.outlet.message_ids, asked.answered
                )

    async def _record(self, asked: Asked, question: Question) -> None:
        is_dm = bool(asked.lines) and question.direct
        if not is_dm:
            await self.recorder.record_question(question)
        if earlier := [line.id for line in asked.lines[:-1]]:
            with despite_storage(asked.language, []):
                await self.store.replies.add_lines(question.place, asked.user_id, asked.id, earlier)
        spawn(note_open(self.store.replies, asked))  # it is stored long before the model's first word

    async def _check_budget(self, question: Question) -> None:
        server = question.server
        budget = server.settings.daily_tokens
        if budget and await self.store.usage.tokens_on(server.id, self.profiles.server_day(server)) >= budget:
            raise Refused("refused.budget")


def _ending(asked: Asked, reply: LiveReply) -> Screen | None:
    """Returns the reply's last state, or None if the reply is to be taken away."""
    if asked.withdrawn:
        return None
    if not asked.work.cancelled():
        ending = asked.work.result()
    elif asked.stop_note:
        ending = Screen(reply.text, notes=[say(asked.language, asked.stop_note)])
    else:
        return None
    if not ending or not asked.may_retry:
        return ending
    label = say(asked.language, "button.retry")
    retry = button(label, "retry", asked.user_id, asked.id, int(asked.confirmed_write))
    warning = [say(asked.language, "note.confirmed_write")] if asked.confirmed_write else []
    return replace(ending, controls=[*ending.controls, retry], notes=[*ending.notes, *warning])
