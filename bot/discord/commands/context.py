"""Every command, click and form comes through here: who is it, may they, and how is the result shown."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import discord

from bot.access.labels import Provenance
from bot.access.rules import Person, Place
from bot.agent.footnotes import apology
from bot.discord.application import DISCORD_FAILURES
from bot.discord.outgoing.outlets import InteractionOutlet
from bot.discord.places import locate, person_of
from bot.discord.ui.screens import Refused, Screen, view_of
from bot.locales import say
from bot.store.servers import Server
from bot.store.store import Store
from tools import Tool

if TYPE_CHECKING:
    from bot.discord.client import Bot

log = logging.getLogger(__name__)

DEFER_AFTER_S = 0.04  # a quicker result is sent as the acknowledgement itself, which saves a round trip


@dataclass(frozen=True)
class CommandContext:
    interaction: "discord.Interaction[Bot]"
    member: discord.Member
    server: Server
    place: Place
    parent: discord.abc.GuildChannel | None  # None in a DM
    language: str

    @property
    def bot(self) -> "Bot":
        return self.interaction.client

    @property
    def store(self) -> Store:
        return self.bot.app.store

    @property
    def person(self) -> Person:
        return person_of(self.member)

    @property
    def tools(self) -> Mapping[str, Tool]:
        return self.bot.app.toolbox.tools(self.server)

    @property
    def sent(self) -> dict[str, Any]:
        """What was picked or typed."""
        return dict(self.interaction.data or {})

    def say(self, key: str, /, **values: object) -> str:
        return say(self.language, key, **values)

    def may_see(self, held: Provenance) -> bool:
        return self.bot.app.toolbox.may_see(held, self.server, self.person, self.place)

    async def audit(self, change: str, detail: str, tool: str = "") -> None:
        """A change concerns the whole server, so every admin sees it."""
        await self.store.ledger.audit(Place(self.server.id), self.member.id, tool, change, detail)


Audience = Callable[[CommandContext], bool]
Handler = Callable[..., Awaitable[Screen | None]]  # None: the handler has responded, or will
H = TypeVar("H", bound=Handler)


def anyone(context: CommandContext) -> bool:
    return True


def admins(context: CommandContext) -> bool:
    permissions = context.interaction.permissions
    return permissions.manage_guild or permissions.administrator


@dataclass(frozen=True)
class Action:
    handler: Handler
    who: Audience
    in_place: bool = False  # the result replaces the ephemeral message that was clicked
    defers: bool = True  # False for a handler that responds by itself


_ACTIONS: dict[str, Action] = {}


def action(who: Audience, in_place: bool = False, defers: bool = True) -> Callable[[H], H]:
    """Makes a handler the target of the controls whose id starts with its name."""

    def register(handler: H) -> H:
        _ACTIONS[handler.__name__] = Action(handler, who, in_place, defers)
        return handler

    return register


async def act(interaction: "discord.Interaction[Bot]") -> None:
    name, *arguments = str(dict(interaction.data or {})["custom_id"]).split(":")
    await respond(interaction, _ACTIONS.get(name, Action(_expired, anyone)), *arguments)


async def _expired(context: CommandContext, *arguments: str) -> Screen:
    raise Refused("refused.expired")


def language_of(interaction: discord.Interaction[Any]) -> str:
    return "zh-CN" if interaction.locale.value.startswith("zh") else "en"


async def admit(interaction: "discord.Interaction[Bot]", who: Audience) -> CommandContext:
    serving, member, language = interaction.client.serving, interaction.user, language_of(interaction)
    if isinstance(member, discord.Member):
        if not (server := await serving.server(member.guild, member)):
            raise Refused("refused.not_served", server=member.guild.id)
        context = CommandContext(
            interaction, member, server, *await locate(member.guild, interaction.channel), language
        )
    elif home := await serving.home_of(member):
        context = CommandContext(
            interaction, home[1], home[0], Place(home[0].id, interaction.channel_id or 0), None, language
        )
    else:
        raise Refused("refused.not_a_member")
    if not who(context):
        raise Refused("refused.admins_only")
    return context


async def respond(
    interaction: "discord.Interaction[Bot]", action: Action, /, *args: Any, **kwargs: Any
) -> None:
    async def work() -> tuple[Screen | None, bool]:
        try:
            return await action.handler(
                await admit(interaction, action.who), *args, **kwargs
            ), action.in_place
        except Refused as refusal:
            return Screen(refusal.sentence(language_of(interaction))), False
        except Exception as error:
            return Screen(apology(language_of(interaction), error)), False

    working = asyncio.create_task(work())
    try:
        await asyncio.wait([working], timeout=DEFER_AFTER_S if action.defers else None)
        if not working.done():
            # Without `thinking`, Discord drops `ephemeral`, and the result would replace a public message.
            await interaction.response.defer(ephemeral=True, thinking=not action.in_place)
        screen, in_place = await working
        if screen:
            await (_replace if in_place else _send)(interaction, screen)
    except DISCORD_FAILURES as error:
        log.warning("Could not respond to an interaction: %s", error)
        await working


async def _send(interaction: discord.Interaction[Any], screen: Screen) -> None:
    outlet, parts = InteractionOutlet(interaction, ephemeral=True), screen.parts()
    for number, part in enumerate(parts, 1):
        await outlet.send(part, screen.controls if number == len(parts) else ())


async def _replace(interaction: discord.Interaction[Any], screen: Screen) -> None:
    """One message can hold only one part: the last, which the controls belong to."""
    done = interaction.response.is_done()
    edit = interaction.edit_original_response if done else interaction.response.edit_message
    await edit(content=screen.parts()[-1], view=view_of(screen.controls) or None)
