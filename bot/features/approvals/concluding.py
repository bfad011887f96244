"""Ends requests whose time is up, and tells both sides how each has ended, also after a restart."""

from dataclasses import dataclass
from functools import partial

from bot.access.labels import Label
from bot.clock import now, time_of
from bot.discord.outgoing.addressees import Addressee, Addressees, Gone
from bot.discord.outgoing.notices import Notice, Notices, new_id
from bot.discord.ui.screens import Screen, show_answer
from bot.features.approvals import wording
from bot.features.approvals.deciding import Decider
from bot.features.approvals.store import ApprovalRequest, ApprovalRequests, State
from bot.locales import Refused, say
from bot.timer import Due

# What a request becomes if it is found so while nobody is at work on it.
_LEFT_OVER = {State.POSTING: State.NOT_POSTED, State.WAITING: State.EXPIRED, State.RUNNING: State.UNSURE}
_ASKERS_DOING = (State.WITHDRAWN, State.REPLACED)


@dataclass
class Concluder:
    requests: ApprovalRequests
    decider: Decider
    addressees: Addressees
    notices: Notices

    async def due_by(self, unix_time: float) -> list[Due]:
        return [
            Due(("request", request_id), due, ("request", request_id), partial(self._conclude, request_id))
            for request_id, due in await self.requests.due_by(unix_time)
            if not self.requests.is_in_hand(request_id)
        ]

    async def tell_of_lost_right(self, request: ApprovalRequest, approver_id: int) -> None:
        """Tells the asker that someone tried to decide who no longer may. The request waits on."""
        lost = say(request.language, "approval.right_lost", decider=approver_id)
        await self._tell(request._replace(first_tried=None), lost, f"l{new_id():x}")

    async def _conclude(self, request_id: int) -> None:
        request = await self.requests.get(request_id)
        if request and request.state in _LEFT_OVER:
            is_early = request.state is State.WAITING and request.expires > now()
            if is_early or self.requests.is_in_hand(request_id):
                return
            try:
                request = await self.decider.move(request, _LEFT_OVER[request.state])
            except Refused:
                await self._conclude(request_id)  # a click came first
                return
        if post := await self.requests.post_of(request_id):
            channel_id, message_id, language = post
            text = wording.ending(language, request) if request else say(language, "approval.erased")
            await self.notices.edit(channel_id, message_id, text)
        if request and request.state not in _ASKERS_DOING and await self.requests.begin_telling(request_id):
            await self._tell(request, wording.status(request.language, request), f"o{request_id:x}")
        self.decider.extras.pop(request_id, None)
        await self.requests.remove(request_id)

    async def _tell(self, request: ApprovalRequest, status: str, key: str) -> None:
        language, asked_at = request.language, round(time_of(request.id))
        opening = say(language, "approval.news", asker=request.author_id, time=asked_at)
        heading = Notice(key, language, Screen(opening), [request.author_id], first_tried=request.first_tried)
        news = Screen(f"**{wording.title(language, request)}**\n{status}")
        try:
            asker = await self.addressees.find(request.place, request.author_id)
        except Gone as gone:
            if gone.cause != "not_served":
                await self.notices.dm(request.author_id, heading.followed_by(news))
            return
        # The arguments are the asker's own. The result is a tool's, which may have been closed to them since.
        is_private = (
            asker.needs_privacy(request.label) or request.state is State.DENIED or not request.question_id
        )
        with_result = bool(request.detail) and await asker.viewer.may_read(request.label)
        label = request.label if with_result else asker.viewer.label_of_own(request.label)
        news = self._in_full(request, status, with_result)
        if is_private or not asker.place.channel_id:
            await self._tell_privately(asker, heading, news, label)
        else:
            await self.addressees.tell(asker, heading.followed_by(news))

    async def _tell_privately(self, asker: Addressee, heading: Notice, news: Screen, label: Label) -> None:
        """Tells the asker by DM, or else behind `Show answer`. Their next private question knows of it."""
        answer_id = await self.notices.keep_private(asker.place, asker.member.id, news, label)
        delivered = await self.notices.dm(asker.member.id, heading.followed_by(news))
        if not delivered and asker.parent and asker.bot_may_write:
            stub = heading.followed_by(Screen("", [show_answer(heading.language, answer_id)]))
            posted = await self.notices.post(asker.place.conversation_id, stub)
            await self.notices.link(asker.place, answer_id, posted)

    def _in_full(self, request: ApprovalRequest, status: str, with_result: bool) -> Screen:
        lines = [wording.filled_form(request.language, request), status]
        if not with_result:
            return Screen("\n".join(lines))
        lines += wording.detail_lines(request)
        extras = self.decider.extras.get(request.id, Screen(""))
        return Screen("\n".join(lines), notes=extras.notes, files=extras.files)
