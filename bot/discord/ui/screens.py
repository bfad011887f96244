"""Text with buttons. A control's id names its action, so that it keeps working after a restart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import discord

from bot.discord.ui.markdown import for_discord
from bot.discord.ui.splitting import split
from bot.locales import say
from bot.store.history import Button

MESSAGE_LIMIT = 2000

Control = discord.ui.Item[Any]


@dataclass(frozen=True)
class Screen:
    """What a reply shows."""

    text: str
    controls: Sequence[Control] = ()
    notes: Sequence[str] = ()  # small lines under the text

    def parts(self) -> list[str]:
        """As messages. Notes come after splitting, so that they never land inside a code block."""
        parts = split(for_discord(self.text))
        for note in self.notes:
            joined = f"{parts[-1]}\n-# {note}" if parts else ""
            if joined and len(joined.encode("utf-16-le")) // 2 <= MESSAGE_LIMIT:
                parts[-1] = joined
            else:
                parts += split(f"-# {note}")
        return parts


def control_id(action: str, *arguments: object) -> str:
    """Everyone who sees the message receives it: put nothing private in."""
    return ":".join(str(part).replace("%", "%25").replace(":", "%3A") for part in (action, *arguments))


def parts_of_id(custom_id: str) -> list[str]:
    return list(map(unquote, custom_id.split(":")))


def button(label: str, action: str, *arguments: object, **looks: Any) -> Control:
    return discord.ui.Button(label=label, custom_id=control_id(action, *arguments), **looks)


def confirm_or_cancel(language: str, action: str, *arguments: object) -> list[Control]:
    return [
        button(say(language, "button.confirm"), action, *arguments, "yes", style=discord.ButtonStyle.danger),
        button(say(language, "button.cancel"), action, *arguments, "no"),
    ]


def show_answer(language: str, answer_id: int) -> Control:
    return button(say(language, "button.show"), "show", answer_id, style=discord.ButtonStyle.primary)


def follow_up(language: str) -> Control:
    return button(say(language, "button.follow_up"), "follow_up")


def view_of(controls: Sequence[Control]) -> Any:
    """A stopped view, which discord.py does not keep; without controls, its marker for none given."""
    if not controls:
        return discord.utils.MISSING
    view = discord.ui.View(timeout=None)
    for control in controls:
        view.add_item(control)
    view.stop()
    return view


def buttons_of(buttons: Sequence[Button]) -> list[Control]:
    return [button(*one) for one in buttons]
