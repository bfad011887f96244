"""The declared commands, in the form in which discord.py takes them and Discord lists them."""

import asyncio
import functools
import hashlib
import inspect
import json
from collections.abc import Awaitable, Callable
from typing import Any

import discord
from discord import app_commands

from bot.discord.application import DISCORD_FAILURES, is_transient
from bot.discord.commands.context import Audience, admins
from bot.discord.commands.declaring import Handler, message_command, slash
from bot.locales import catalogue, say
from bot.store.servers import Servers

RETRY_SYNC_S = 30

Command = app_commands.Command[Any, ..., None]


class _Translator(app_commands.Translator):
    async def translate(
        self, string: app_commands.locale_str, locale: discord.Locale, context: Any
    ) -> str | None:
        key = string.extras.get("key")
        return say("zh-CN", key) if key and locale is discord.Locale.chinese else None


def add_command(
    tree: app_commands.CommandTree,
    declared: slash,
    handler: Handler,
    respond: Callable[..., Awaitable[None]],
) -> Command:
    @functools.wraps(handler, assigned=["__module__"])  # discord.py reads the options from its signature
    async def callback(interaction: discord.Interaction[Any], **options: Any) -> None:
        await respond(interaction, **options)

    group = declared.group
    path = f"{group.name}_{declared.name}" if group else declared.name
    signature = vars(callback)["__signature__"] = _signature(declared, handler)
    options = list(signature.parameters)[1:]
    app_commands.describe(**{option: _option_text(path, option) for option in options})(callback)
    for option, values in declared.choices.items():
        listed = [app_commands.Choice(name=_described(f"choice.{value}"), value=value) for value in values]
        app_commands.choices(**{option: listed})(callback)
    command: Command = app_commands.Command(
        name=declared.name, description=_described(f"command.{path}"), callback=callback
    )
    if not group:
        _publish(tree, command, declared.who, declared.in_dms)
        return command
    parent = tree.get_command(group.name)
    if not isinstance(parent, app_commands.Group):
        parent = app_commands.Group(name=group.name, description=_described(f"command.{group.name}"))
        _publish(tree, parent, group.who)
    parent.add_command(command)
    return command


def add_message_command(
    tree: app_commands.CommandTree, declared: message_command, respond: Callable[..., Awaitable[None]]
) -> None:
    async def callback(interaction: discord.Interaction[Any], message: discord.Message) -> None:
        await respond(interaction, message)

    _publish(tree, app_commands.ContextMenu(name=_described(declared.name), callback=callback), declared.who)


async def sync(tree: app_commands.CommandTree, servers: Servers) -> None:
    """Sends Discord the commands if they have changed, as it limits how many may be created in a day."""
    translator = _Translator()
    await tree.set_translator(translator)
    payload = [await command.get_translated_payload(tree, translator) for command in tree.get_commands()]
    digest = hashlib.sha256(json.dumps([tree.client.application_id, payload]).encode()).hexdigest()
    while digest != await servers.install_note("commands"):
        try:
            await tree.sync()
            await servers.set_install_note("commands", digest)
        except DISCORD_FAILURES as error:
            if not is_transient(error):
                raise
            await asyncio.sleep(RETRY_SYNC_S)


def _signature(declared: slash, handler: Any) -> inspect.Signature:
    """Returns the handler's signature, without `page`, and with further options for its keywords."""
    parameters = inspect.signature(handler).parameters.values()
    own = [one for one in parameters if one.kind is not one.VAR_KEYWORD and one.name != "page"]
    more = declared.more_options(handler.__self__) if declared.more_options else {}
    optional = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY, default=None)
    return inspect.Signature([*own, *(optional(name, annotation=kind) for name, kind in more.items())])


def _described(key: str) -> app_commands.locale_str:
    return app_commands.locale_str(say("en", key), key=key)


def _option_text(path: str, option: str) -> app_commands.locale_str:
    """Returns the command's own description of the option, else its group's, else the common one."""
    keys = (f"option.{path}_{option}", f"option.{path.split('_')[0]}_{option}", f"option.{option}")
    return _described(next(key for key in keys if key in catalogue("en")))


def _publish(
    tree: app_commands.CommandTree,
    command: Command | app_commands.Group | app_commands.ContextMenu,
    who: Audience,
    in_dms: bool = False,
) -> None:
    app_commands.guild_install(command)
    app_commands.allowed_contexts(guilds=True, dms=in_dms, private_channels=False)(command)
    command.guild_only = not in_dms
    if who is admins:  # only hides it: a server can override this, so the router checks too
        command.default_permissions = discord.Permissions(manage_guild=True)
    tree.add_command(command)
