"""How a call that waits for the asker's click is shown."""

import asyncio
from dataclasses import dataclass, field

from bot.agent.turn import Confirmation
from bot.discord.ui.forms import form
from bot.discord.ui.screens import Screen, confirm_or_cancel
from bot.discord.ui.waitlist import Waiting
from bot.locales import say


@dataclass(frozen=True)
class PendingCall:
    """A confirmation, and the turn that waits for it."""

    confirmation: Confirmation
    question_id: int
    confirmed_before: bool  # an earlier try at this question may have made a change
    # What follows Confirm in a private form, such as the next call to review. None: the stored answer.
    next_screen: asyncio.Future[Screen | None] = field(default_factory=asyncio.Future)


def confirmation_screen(waiting: Waiting[PendingCall], language: str, action: str) -> Screen:
    request = waiting.request.confirmation
    tool = request.tool
    leaves = not tool.writes and not request.note and (tool.outbound or tool.mcp_server or tool.url_argument)
    lines = [
        say(language, "confirm.outbound" if leaves else "confirm.write", asker=waiting.user_id),
        form(language, tool, request.arguments, request.worded),
        request.note,
        say(language, "confirm.again") if waiting.request.confirmed_before else "",
    ]
    return Screen("\n".join(filter(None, lines)), confirm_or_cancel(language, action, waiting.token))
