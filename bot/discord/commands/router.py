"""Every command, click and form comes through here: who is it, may they, and how is the result shown."""

import asyncio
import inspect
import logging
from collections.abc import Coroutine
from functools import partial
from typing import Any, TypeVar

import discord
from discord import app_commands

from bot.access.labelled import Locked
from bot.access.rules import Place
from bot.agent.footnotes import apology
from bot.discord.application import DISCORD_FAILURES
from bot.discord.commands import tree
from bot.discord.commands.context import (
    Audience,
    CommandContext,
    Step,
    UserContext,
    any_user,
    anyone,
    interface_language,
    unchecked,
)
from bot.discord.commands.declaring import Declaration, Handler, Suggest, action, message_command, slash
from bot.discord.members import Members
from bot.discord.outgoing.outlets import InteractionOutlet, acknowledge, has_expired, send_screen
from bot.discord.places import locate
from bot.discord.serving import Serving
from bot.discord.ui.screens import Screen, parts_of_id
from bot.discord.ui.waitlist import Waitlist
from bot.locales import Refused, say
from bot.store.store import Store

log = logging.getLogger(__name__)

DEFER_AFTER_S = 0.04  # a quicker result is sent as the acknowledgement itself, which saves a round trip
DEFER_AT_LAST_S = 1  # for a handler that responds by itself; Discord waits three seconds
MAX_SUGGESTIONS = 25

Interaction = discord.Interaction[Any]
T = TypeVar("T")


class Router:
    def __init__(self, client: discord.Client, serving: Serving, members: Members, store: Store) -> None:
        self._serving = serving
        self._members = members
        self._store = store
        self._steps: Waitlist[Step] = Waitlist()
        self._actions: dict[str, tuple[Declaration, Handler]] = {}
        self.tree = app_commands.CommandTree(client)
        self.tree.error(_failed_before_any_handler)
        self.add(self)

    def add(self, *owners: object) -> None:
        """Registers each object's methods that are marked with `@slash`, `@message_command` or `@action`."""
        for owner in owners:
            for name, method in vars(type(owner)).items():
                for declared in getattr(method, "declarations", ()):
                    self._add(owner, declared, getattr(owner, name))

    async def sync(self) -> None:
        await tree.sync(self.tree, self._store.servers)

    async def on_interaction(self, interaction: Interaction) -> None:
        if interaction.type in (discord.InteractionType.component, discord.InteractionType.modal_submit):
            name, *arguments = parts_of_id(str(dict(interaction.data or {})["custom_id"]))
            declared, handler = self._actions.get(name, (action(name, anyone), _expired))
            await self._respond(declared, handler, interaction, *arguments)

    @action("confirm_step", anyone, in_place=True)
    async def _confirm_step(self, context: CommandContext, token: str, choice: str) -> Screen:
        waiting = self._steps.of(context.member.id, token)
        waiting.request.who.check(context)
        waiting.decide(choice == "yes")
        if choice != "yes":
            return Screen(context.say("confirm.cancelled"))
        return await waiting.request.run(context)

    def _add(self, owner: object, declared: Declaration, handler: Handler) -> None:
        respond = partial(self._respond, declared, handler)
        if isinstance(declared, slash):
            command = tree.add_command(self.tree, declared, handler, respond)
            for option, source in declared.suggest.items():
                command.autocomplete(option)(self._autocomplete(owner, declared.who, source))
        elif isinstance(declared, message_command):
            tree.add_message_command(self.tree, declared, respond)
        elif self._actions.setdefault(declared.name, (declared, handler))[1] is not handler:
            raise ValueError(f"Two handlers have the id {declared.name}")

    def _autocomplete(self, owner: object, who: Audience, source: Suggest) -> Any:
        async def suggestions(interaction: Interaction, typed: str) -> list[app_commands.Choice[str]]:
            try:
                offered = source(owner, await self._admit(interaction, who))
                values = await offered if inspect.isawaitable(offered) else offered
            except Refused:
                return []
            wanted = typed.strip().lower().replace(" ", "_")
            found = list(dict.fromkeys(value for words, value in values.items() if wanted in words))
            return [app_commands.Choice(name=value, value=value) for value in found[:MAX_SUGGESTIONS]]

        return suggestions

    async def _admit(self, interaction: Interaction, who: Audience) -> CommandContext:
        """Finds out who this is and which server's rules hold. Raises Refused if they may not go on."""
        await self._store.refresh()
        member = interaction.user
        if isinstance(member, discord.Member):
            if not (server := await self._serving.server(member.guild, member)):
                raise Refused("refused.not_served", server=member.guild.id)
            place, parent = await locate(member.guild, interaction.channel)
        elif home := await self._serving.home_of(member):
            (server, member), parent = home, None
            place = Place(server.id, interaction.channel_id or 0)
        else:
            raise Refused("refused.not_a_member")
        reads_history = not parent or interaction.permissions.read_message_history
        viewer = self._members.viewer(server, member, place, reads_history)
        context = CommandContext(
            interaction, member, server, viewer, parent, who, self._steps, self._store.audit
        )
        who.check(context)
        return context

    async def _context(self, interaction: Interaction, who: Audience) -> UserContext:
        if who is unchecked:
            return UserContext(interaction)
        if who is any_user and not interaction.guild_id:
            await self._store.refresh()
            return UserContext(interaction)
        return await self._admit(interaction, who)

    async def _respond(
        self, declared: Declaration, handler: Handler, interaction: Interaction, /, *args: Any, **kwargs: Any
    ) -> None:
        """Runs a handler and shows its result, or what went wrong."""

        async def deferring(work: Coroutine[Any, Any, T], after_s: float) -> T:
            working = asyncio.create_task(work)
            await asyncio.wait([working], timeout=after_s)
            if not working.done():
                await acknowledge(interaction, declared.in_place, kwargs.get(declared.private_if, True))
            return await working

        async def handle() -> Screen | None:
            context = await self._context(interaction, declared.who)
            return await handler(context, *args, **kwargs)

        language, in_place = interface_language(interaction), False
        try:
            if declared.defers:
                screen = await deferring(handle(), DEFER_AFTER_S)
            else:
                context = await deferring(self._context(interaction, declared.who), DEFER_AT_LAST_S)
                screen = await handler(context, *args, **kwargs)
            in_place = declared.in_place
        except Refused as refusal:
            screen = Screen(refusal.sentence(language))
        except Locked:
            screen = Screen(say(language, "private.locked"))
        except Exception as error:
            screen = Screen(apology(language, error))
        try:
            if screen:
                await _show(interaction, screen, in_place)
        except DISCORD_FAILURES as error:
            log.warning("Could not respond to an interaction: %s", error)


async def _expired(context: CommandContext, *arguments: str) -> Screen:
    raise Refused("refused.expired")


async def _failed_before_any_handler(interaction: Interaction, error: Exception) -> None:
    await interaction.response.send_message(apology(interface_language(interaction), error), ephemeral=True)


async def _show(interaction: Interaction, screen: Screen, in_place: bool) -> None:
    """Shows a screen in private. Only its last part, with the controls, replaces a clicked message."""
    outlet, language = InteractionOutlet(interaction, True, in_place), interface_language(interaction)
    try:
        if in_place:
            await outlet.edit(0, screen.whole(language)[-1])
        else:
            await send_screen(outlet, screen, language)
    except discord.HTTPException as error:
        if not has_expired(error):
            raise
        await send_screen(await outlet.successor(), screen, language)
