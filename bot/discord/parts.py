"""What a feature is offered of Discord, and what it adds there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import discord

from bot.background import Chore
from bot.discord.incoming.inbox import Inbox
from bot.discord.incoming.questions import Questions
from bot.discord.incoming.recorder import Recorder
from bot.discord.members import Members
from bot.discord.outgoing.addressees import Addressees
from bot.discord.outgoing.notices import Notices
from bot.discord.outgoing.pacing import Pacer
from bot.discord.serving import Serving
from bot.timer import Timer


@dataclass(frozen=True)
class DiscordCore:
    """Like Core, it is only for code that puts parts together."""

    client: discord.Client
    serving: Serving
    members: Members
    recorder: Recorder
    questions: Questions
    inbox: Inbox
    pacer: Pacer
    timer: Timer
    notices: Notices
    addressees: Addressees


@dataclass(frozen=True)
class DiscordPart:
    commands: Sequence[object] = ()  # with methods under @slash and @action
    listeners: Sequence[object] = ()  # with methods named as discord.py's events are: `on_message`
    chores: Sequence[Chore] = ()


OnDiscord = Callable[[DiscordCore], DiscordPart]
