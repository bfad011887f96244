"""Runs each routine once for each time that it falls due, with its owner's rights of that moment."""

from collections.abc import Hashable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial

from bot.access.labels import channel_lock
from bot.access.rules import Place
from bot.agent.history import Verify
from bot.agent.profiles import Profiles
from bot.clock import now
from bot.discord.outgoing.addressees import Addressee, Addressees, Gone
from bot.discord.outgoing.notices import Notice, Notices
from bot.discord.ui.screens import Screen, show_answer
from bot.features.routines.asking import ScheduledQuestions
from bot.features.routines.pings import may_ping
from bot.features.routines.schedule import times_after
from bot.features.routines.store import Appointment, Routine, Routines
from bot.locales import literal, say
from bot.timer import Due, Timer

ERASED_WITHIN_S = 0.2


@dataclass
class Delivery:
    routines: Routines
    profiles: Profiles
    timer: Timer
    addressees: Addressees
    notices: Notices
    questions: ScheduledQuestions
    verify: Verify

    async def due_by(self, unix_time: float) -> list[Due]:
        appointments = await self.routines.due_by(unix_time)
        self.questions.keep_answers_of({(one.id, one.due) for one in appointments})
        return [
            Due(("routine", one.id, one.due), one.due, _lane(one), partial(self._run, one.id))
            for one in appointments
        ]

    async def on_messages_deleted(self, place: Place, message_ids: set[int]) -> None:
        """Has the timer look soon, so that the owner hears of a routine that this has ended."""
        self.timer.look_by(now() + ERASED_WITHIN_S)

    async def _run(self, routine_id: int) -> None:
        routine = await self.routines.get(routine_id)
        if routine and routine.ended:
            await self._tell_of_endings(routine.place.server_id, routine.author_id)
        elif routine and routine.plan.due <= now():
            # All waiting comes before the checks, so that they are fresh.
            await self.notices.wait_for_room(routine.place.conversation_id)
            try:
                async with self.questions.slot() if routine.plan.asks else nullcontext():
                    await self._deliver(routine)
            except Gone as gone:
                if gone.cause == "channel_deleted":
                    await self.routines.end(routine.id, "channel_deleted")
                else:
                    await self.routines.remove(routine.id)

    async def _deliver(self, routine: Routine) -> None:
        owner = await self.addressees.find(routine.place, routine.author_id, as_of=routine.plan.due)
        lost_history = owner.parent and not owner.viewer.reads_here
        if lost_history and channel_lock(owner.place) in routine.text.label.locks:
            raise Gone("shut_out")
        if routine.origin.question_id:
            async with self.notices.spare_call():
                await self.verify([routine.origin])  # which ends it, if that was deleted during downtime
        if not await self.routines.begin_delivery(routine.id):
            return
        zone = (await self.profiles.of(owner.server, routine.author_id)).timezone
        next_due = next(times_after(routine.plan.repeat, now(), zone), None)
        text, notice = await routine.text.open_for(owner.viewer), _heading(routine, next_due)
        await (self.questions.ask if routine.plan.asks else self._remind)(routine, owner, text, notice)
        await self.routines.move_on(routine.id, next_due)

    async def _remind(self, routine: Routine, owner: Addressee, text: str, heading: Notice) -> None:
        label = owner.viewer.label_of_own(routine.text.label)
        role_id, words = routine.plan.role_id, Screen(literal(text))
        notice = in_dm = heading.followed_by(words)
        answer_id = 0
        if owner.bot_may_write and owner.needs_privacy(label):
            answer_id = await self.notices.keep_private(owner.place, routine.author_id, words, label)
            notice = heading.followed_by(Screen("", [show_answer(routine.language, answer_id)]))
        elif may_ping(owner, owner.member.guild.get_role(role_id)):
            notice = replace(heading.followed_by(Screen(f"<@&{role_id}> {words.text}")), role_ids=[role_id])
        if role_id and not notice.role_ids:
            notice = notice.followed_by(Screen("", notes=[say(routine.language, "reminder.not_pinged")]))
        posted = await self.addressees.tell(owner, notice, in_dm)
        if answer_id:
            await self.notices.link(owner.place, answer_id, posted)

    async def _tell_of_endings(self, server_id: int, author_id: int) -> None:
        """Sends one DM for all of a person's routines that have just ended, with none of their text."""
        if not (ended := await self.routines.of(server_id, author_id, ended=True)):
            return
        with suppress(Gone):
            await self.addressees.member(server_id, author_id)
            lines = [
                say(one.language, f"reminder.{one.ended}", id=one.id, time=one.plan.due) for one in ended
            ]
            await self.notices.dm(
                author_id, Notice(f"ended-{ended[0].id:x}", ended[0].language, Screen("\n".join(lines)))
            )
        for one in ended:
            await self.routines.remove(one.id)


def _lane(one: Appointment) -> Hashable:
    """Returns a routine's lane. A person hears of all endings at once; no reminder waits for a question."""
    return ("endings", one.author_id) if one.has_ended else (one.conversation_id, one.asks)


def _heading(routine: Routine, next_due: int | None) -> Notice:
    plan, language = routine.plan, routine.language
    key = "reminder.question" if plan.asks else "reminder.ping"
    text = say(language, key, owner=routine.author_id, time=plan.due, id=routine.id)
    notes = [say(language, "reminder.next", time=next_due)] if next_due else []
    return Notice(
        f"r{routine.id:x}-{plan.due:x}",
        language,
        Screen(text, notes=notes),
        user_ids=[routine.author_id],
        first_tried=routine.first_tried,
    )
