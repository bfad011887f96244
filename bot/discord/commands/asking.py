"""`/tools`, `/ask`, and the private follow-up."""

from typing import Any

import discord
from discord.app_commands import Range

from bot.access.rules import has_public_results
from bot.agent.turn import Question
from bot.discord.commands.context import CommandContext, action, anyone
from bot.discord.commands.declaring import by_name_or_label, slash
from bot.discord.incoming import reading
from bot.discord.incoming.questions import Asked
from bot.discord.outgoing.outlets import InteractionOutlet
from bot.discord.ui.paging import paged
from bot.discord.ui.screens import Refused, Screen
from bot.locales import catalogue, literal
from bot.store.history import Message
from tools import Tool

MAX_QUESTION_CHARACTERS = 4000


def usable_tools(context: CommandContext) -> list[str]:
    offer = context.bot.app.toolbox.offer(context.server, context.person, context.place)
    return [tool.name for tool in offer.offered + offer.left_out]


def summary(context: CommandContext, tool: Tool) -> str:
    first_sentence = " ".join(tool.description.split()).split(". ")[0].rstrip(".")
    return catalogue(context.language).get(f"about.{tool.name}") or literal(first_sentence, 80)


@slash(anyone)
async def tools(context: CommandContext) -> Screen:
    return await tools_page(context)


@action(anyone, in_place=True)
async def tools_page(context: CommandContext, page: str = "0") -> Screen:
    offer = context.bot.app.toolbox.offer(context.server, context.person, context.place)

    def line(mark: str, tool: Tool, *remarks: str) -> str:
        private = not has_public_results(context.server.rules, tool, context.place)
        keys = [*remarks, *["tools.private"] * private, *["tools.confirmed"] * tool.writes]
        return " · ".join(
            [f"{mark} `{tool.name}` {summary(context, tool)}", *(f"*{context.say(k)}*" for k in keys)]
        )

    lines = [line("✅", tool) for tool in offer.offered]
    lines += [line("⚠️", tool, "tools.left_out") for tool in offer.left_out]
    lines += [line("🔒", tool, "tools.locked") for tool in offer.locked]
    title = context.say("tools.title", usable=len(lines) - len(offer.locked), locked=len(offer.locked))
    return paged(context, title, lines, page, ["tools_page"], [context.say("tools.footer")])


@slash(anyone, defers=False, suggest={"tool": lambda context: by_name_or_label(usable_tools(context))})
async def ask(
    context: CommandContext,
    question: Range[str, 1, MAX_QUESTION_CHARACTERS],
    private: bool = False,
    tool: str = "",
) -> None:
    if tool and tool not in usable_tools(context):
        raise Refused("refused.tool_locked", tool=literal(tool, 100))
    if refusal := context.bot.questions.refusal(context.member.id):
        raise refusal[0]
    interaction, member = context.interaction, context.member
    asked = Question(
        Message(interaction.id, member.id, reading.speaker(member), question, slash=True),
        context.person,
        context.place,
        context.server,
        context.language,
        member.display_name,
        direct=private,
        reads_history=interaction.permissions.read_message_history,
        tool_choice=tool,
    )

    async def prepare() -> Question:
        assert context.parent
        await context.bot.recorder.take_in(asked, interaction.channel, context.parent)
        return asked

    # Discord shows only that /ask was used, not what was asked.
    heading = f"> {literal(question, 300)}\n\n"
    outlet = InteractionOutlet(interaction, ephemeral=private)
    context.bot.questions.start(
        Asked(interaction.id, member.id, interaction.channel, outlet, context.language, prepare, heading)
    )


@action(anyone, defers=False)
async def follow_up(context: CommandContext) -> None:
    form = discord.ui.Modal(title=context.say("private.follow_up_title"), custom_id="followed_up")
    field: Any = discord.ui.TextInput(
        custom_id="question", style=discord.TextStyle.paragraph, max_length=MAX_QUESTION_CHARACTERS
    )
    form.add_item(discord.ui.Label(text=context.say("private.follow_up_label"), component=field))
    form.stop()  # its answer goes to `followed_up`, also after a restart
    await context.interaction.response.send_modal(form)


@action(anyone, defers=False)
async def followed_up(context: CommandContext) -> None:
    await ask(context, context.sent["components"][0]["component"]["value"], private=True)
