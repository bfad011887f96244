"""Slash commands and buttons. Each module declares its own when it is imported."""

import asyncio
import hashlib
import json
from typing import Any

import discord
from discord import app_commands

from bot.agent.footnotes import apology
from bot.discord.application import DISCORD_FAILURES, is_transient
from bot.discord.commands import answers, asking, history, panel, permissions, settings
from bot.discord.commands import audit as ledger
from bot.discord.commands import forget as own
from bot.discord.commands.context import language_of
from bot.discord.commands.declaring import TOP_LEVEL, Translator
from bot.features.directory import commands as directory
from bot.store.servers import Servers

__all__ = ["answers", "asking", "directory", "history", "ledger", "own", "panel", "permissions", "settings"]

RETRY_SYNC_S = 30


def tree_of(client: discord.Client) -> app_commands.CommandTree:
    tree = app_commands.CommandTree(client)
    for command in TOP_LEVEL:
        tree.add_command(command)

    @tree.error
    async def before_any_handler(interaction: discord.Interaction[Any], error: Exception) -> None:
        await interaction.response.send_message(apology(language_of(interaction), error), ephemeral=True)

    return tree


async def sync(tree: app_commands.CommandTree, servers: Servers) -> None:
    """Only when the commands have changed: Discord limits how many may be created in a day."""
    translator = Translator()
    await tree.set_translator(translator)
    payload = [await command.get_translated_payload(tree, translator) for command in tree.get_commands()]
    digest = hashlib.sha256(json.dumps([tree.client.application_id, payload]).encode()).hexdigest()
    while digest != await servers.fact("commands"):
        try:
            await tree.sync()
            await servers.set_fact("commands", digest)
        except DISCORD_FAILURES as error:
            if not is_transient(error):
                raise
            await asyncio.sleep(RETRY_SYNC_S)
