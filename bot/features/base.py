"""What a feature adds to the bot. Its `feature.py` has a function `build(core)` that returns this."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.agent.hooks import Hooks
from bot.store.records import Records
from tools import Tool

if TYPE_CHECKING:  # the terminal does without discord.py, which is slow to import
    from bot.discord.parts import OnDiscord


@dataclass(frozen=True)
class Feature:
    tools: Sequence[Tool] = ()
    records: Sequence[Records] = ()  # its tables, and how they are erased
    hooks: Hooks | None = None
    on_discord: "OnDiscord | None" = None  # its commands, listeners and chores
    close: Callable[[], Awaitable[None]] | None = None
    after_terminal_answer: Callable[[int], Awaitable[list[str]]] | None = None  # lines to print, by server
