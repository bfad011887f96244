"""Every command, click and form comes through here: who is it, may they, and how is the result shown."""

import asyncio
import inspect
import logging
from functools import partial
from typing import Any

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
    language_of,
)
from bot.discord.commands.declaring import Declaration, Handler, Suggest, action
from bot.discord.members import Members
from bot.discord.outgoing.outlets import InteractionOutlet, send_screen
from bot.discord.places import locate
from bot.discord.serving import Serving
from bot.discord.ui.screens import Screen, parts_of_id
from bot.discord.ui.waitlist import Waitlist
from bot.locales import Refused, say
from bot.store.store import Store

log = logging.getLogger(__name__)

DEFER_AFTER_S = 0.04  # a quicker result is sent as the acknowledgement itself, which saves a round trip
MAX_SUGGESTIONS = 25

Interaction = discord.Interaction[Any]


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
        """Registers each object's methods that are marked with `@slash` or `@action`."""
        for owner in owners:
            for name, method in vars(type(owner)).items():
                if declared := getattr(method, "declaration", None):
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
        if not waiting.request.who(context):
            raise Refused("refused.admins_only")
        waiting.decide(choice == "yes")
        if choice != "yes":
            return Screen(context.say("confirm.cancelled"))
        return await waiting.request.run(context)

    def _add(self, owner: object, declared: Declaration, handler: Handler) -> None:
        if declared.is_slash:
            command = tree.add_command(
                self.tree, declared, handler, partial(self._respond, declared, handler)
            )
            for option, source in declared.suggest.items():
                command.autocomplete(option)(self._autocomplete(owner, declared.who, source))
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
        if not who(context):
            raise Refused("refused.admins_only")
        return context

    async def _respond(
        self, declared: Declaration, handler: Handler, interaction: Interaction, /, *args: Any, **kwargs: Any
    ) -> None:
        """Runs a handler and shows its result, or what went wrong."""

        async def work() -> tuple[Screen | None, bool]:
            """Returns the screen, and whether it replaces the message that was clicked."""
            try:
                if declared.who is any_user and not interaction.guild_id:
                    await self._store.refresh()
                    context = UserContext(interaction)
                else:
                    context = await self._admit(interaction, declared.who)
                return await handler(context, *args, **kwargs), declared.in_place
            except Refused as refusal:
                return Screen(refusal.sentence(language_of(interaction))), False
            except Locked:
                return Screen(say(language_of(interaction), "private.locked")), False
            except Exception as error:
                return Screen(apology(language_of(interaction), error)), False

        working = asyncio.create_task(work())
        try:
            await asyncio.wait([working], timeout=DEFER_AFTER_S if declared.defers else None)
            if not working.done():
                # Without `thinking`, Discord drops `ephemeral`, and the result replaces a public message.
                await interaction.response.defer(ephemeral=True, thinking=not declared.in_place)
            screen, in_place = await working
            if screen:
                await (_replace if in_place else _send)(interaction, screen)
        except DISCORD_FAILURES as error:
            log.warning("Could not respond to an interaction: %s", error)
            await working


async def _expired(context: CommandContext, *arguments: str) -> Screen:
    raise Refused("refused.expired")


async def _failed_before_any_handler(interaction: Interaction, error: Exception) -> None:
    await interaction.response.send_message(apology(language_of(interaction), error), ephemeral=True)


async def _send(interaction: Interaction, screen: Screen) -> None:
    await send_screen(InteractionOutlet(interaction, ephemeral=True), screen, language_of(interaction))


async def _replace(interaction: Interaction, screen: Screen) -> None:
    """Edits the clicked message. Of a long screen it shows the last part, which has the controls."""
    outlet = InteractionOutlet(interaction, ephemeral=True, in_place=True)
    await outlet.edit(0, *screen.whole(language_of(interaction))[-1])
