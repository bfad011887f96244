import discord
import pytest

from bot.discord.commands.context import anyone
from bot.discord.commands.declaring import action
from bot.discord.commands.router import Router
from bot.discord.ui.screens import control_id, parts_of_id


class Buttons:
    @action("review", anyone)
    async def any_name(self, context): ...


def test_a_second_handler_cannot_take_an_id():
    router = Router(discord.Client(intents=discord.Intents.none()), None, None, None)
    router.add(Buttons())
    with pytest.raises(ValueError, match="review"):
        router.add(Buttons())


def test_an_ids_arguments_come_back_whole():
    assert control_id("show", 12) == "show:12"
    assert parts_of_id(control_id("panel_set", "docs:100%3A", 1)) == ["panel_set", "docs:100%3A", "1"]
