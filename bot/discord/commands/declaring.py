"""Turns a handler into a slash command, with its descriptions from the catalogue."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import discord
from discord import app_commands

from bot.discord.commands.context import Action, Audience, CommandContext, H, admins, admit, respond
from bot.discord.ui.screens import Refused
from bot.locales import LANGUAGES, catalogue, say

Suggest = Callable[[CommandContext], Mapping[str, str]]  # the words that find a value, and that value

MAX_SUGGESTIONS = 25

TOP_LEVEL: list[app_commands.Command[Any, ..., Any] | app_commands.Group] = []


class Translator(app_commands.Translator):
    async def translate(
        self, string: app_commands.locale_str, locale: discord.Locale, context: Any
    ) -> str | None:
        key = string.extras.get("key")
        return say("zh-CN", key) if key and locale is discord.Locale.chinese else None


def described(key: str) -> app_commands.locale_str:
    return app_commands.locale_str(say("en", key), key=key)


def group(name: str, who: Audience) -> app_commands.Group:
    made = app_commands.Group(name=name, description=described(f"command.{name}"))
    _publish(made, who)
    return made


def slash(
    who: Audience,
    parent: app_commands.Group | None = None,
    *,
    name: str = "",
    defers: bool = True,
    choices: dict[str, Iterable[str]] | None = None,
    suggest: Mapping[str, Suggest] | None = None,
) -> Callable[[H], H]:
    """The handler takes a CommandContext where discord.py would pass the interaction; the rest are its options."""

    def declare(handler: H) -> H:
        @functools.wraps(handler)
        async def callback(interaction: discord.Interaction[Any], **options: Any) -> None:
            await respond(interaction, Action(handler, who, defers=defers), **options)

        own_name = name or handler.__name__
        path = f"{parent.name}_{own_name}" if parent else own_name
        options = list(inspect.signature(handler).parameters)[1:]
        app_commands.describe(**{option: _option_text(path, option) for option in options})(callback)
        for option, values in (choices or {}).items():
            listed = [app_commands.Choice(name=described(f"choice.{value}"), value=value) for value in values]
            app_commands.choices(**{option: listed})(callback)
        command: app_commands.Command[Any, ..., None] = app_commands.Command(
            name=own_name, description=described(f"command.{path}"), callback=callback
        )
        for option, source in (suggest or {}).items():
            command.autocomplete(option)(_autocomplete(who, source))
        if parent:
            parent.add_command(command)
        else:
            _publish(command, who)
        return handler

    return declare


def by_name_or_label(tool_names: Iterable[str]) -> dict[str, str]:
    """Members know a built-in tool by its label, and so may ask for it by that."""

    def words(name: str) -> str:
        labels = (catalogue(language).get(f"label.{name}", "") for language in LANGUAGES)
        return "|".join([name, *labels]).lower().replace(" ", "_")

    return {words(name): name for name in tool_names}


def _option_text(path: str, option: str) -> app_commands.locale_str:
    """The command's own description of the option, else its group's, else the common one."""
    keys = (f"option.{path}_{option}", f"option.{path.split('_')[0]}_{option}", f"option.{option}")
    return described(next(key for key in keys if key in catalogue("en")))


def _publish(command: app_commands.Command[Any, ..., Any] | app_commands.Group, who: Audience) -> None:
    app_commands.guild_install(app_commands.guild_only(command))
    if who is admins:  # only hides it: a server can override this, so `admit` checks too
        command.default_permissions = discord.Permissions(manage_guild=True)
    TOP_LEVEL.append(command)


def _autocomplete(who: Audience, source: Suggest) -> Any:
    async def suggestions(
        interaction: discord.Interaction[Any], typed: str
    ) -> list[app_commands.Choice[str]]:
        try:
            context = await admit(interaction, who)
        except Refused:
            return []
        wanted = typed.strip().lower().replace(" ", "_")
        found = list({value: None for words, value in source(context).items() if wanted in words})
        return [app_commands.Choice(name=value, value=value) for value in found[:MAX_SUGGESTIONS]]

    return suggestions
