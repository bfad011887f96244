"""What a feature is offered of Discord, and what it adds there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import discord

from bot.agent.core import Core
from bot.agent.hooks import Hooks
from bot.background import Chore
from bot.discord.incoming.inbox import Inbox
from bot.discord.incoming.questions import Questions
from bot.discord.incoming.recorder import Recorder
from bot.discord.incoming.verifier import Verifier
from bot.discord.members import Members
from bot.discord.outgoing.addressees import Addressees
from bot.discord.outgoing.notices import Notices
from bot.discord.serving import Serving
from tools import Tool
from tools.mcp import McpServers


@dataclass(frozen=True)
class DiscordCore:
    """The parts that features share on Discord. Like Core, it is only for code that puts parts together."""

    core: Core
    mcp: McpServers
    client: discord.Client
    serving: Serving
    members: Members
    recorder: Recorder
    questions: Questions
    inbox: Inbox
    verifier: Verifier
    notices: Notices
    addressees: Addressees


@dataclass(frozen=True)
class DiscordPart:
    """What a feature adds on Discord."""

    commands: Sequence[object] = ()  # with methods under @slash and @action
    # With methods named as discord.py's events are, such as `on_message`, or `on_messages_deleted`.
    listeners: Sequence[object] = ()
    chores: Sequence[Chore] = ()
    tools: Sequence[Tool] = ()  # they take the place of the feature's tools of the same names
    hooks: Hooks | None = None  # they take the place of the feature's own


OnDiscord = Callable[[DiscordCore], Sequence[DiscordPart]]
