"""How a call that waits for the asker's click is shown."""

import json
import re

from bot.agent.turn import Confirmation
from bot.discord.ui.screens import Screen, confirm_or_cancel
from bot.discord.ui.waitlist import Waiting
from bot.locales import say


def confirmation_screen(waiting: Waiting[Confirmation], language: str, action: str) -> Screen:
    tool = waiting.request.tool
    key = "confirm.write" if tool.writes else "confirm.outbound"
    text = say(language, key, asker=waiting.user_id, tool=tool.name)
    arguments = f"```json\n{_exactly(waiting.request.arguments)}\n```"
    return Screen(f"{text}\n{arguments}", confirm_or_cancel(language, action, waiting.token))


def _exactly(arguments: object) -> str:
    """JSON in which nothing is invisible, and nothing can end the code block."""

    def visible(found: re.Match[str]) -> str:
        if found[0] == "`":
            return "\\u0060"
        return found[0] if found[0].isprintable() else json.dumps(found[0])[1:-1]

    return re.sub(r"(?<=`)`|[^ -~\n]", visible, json.dumps(arguments, ensure_ascii=False, indent=1))
