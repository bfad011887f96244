"""`/ask`, and the private follow-up."""

from dataclasses import dataclass
from typing import Any

import discord
from discord.app_commands import Range

from bot.agent.toolbox import Toolbox
from bot.agent.turn import Question
from bot.discord.commands.context import CommandContext, anyone
from bot.discord.commands.declaring import action, by_name_or_title, slash
from bot.discord.incoming import reading
from bot.discord.incoming.questions import Asked, Questions
from bot.discord.incoming.recorder import Recorder
from bot.discord.outgoing.outlets import InteractionOutlet
from bot.locales import Refused, literal
from bot.store.history import Message

MAX_QUESTION_CHARACTERS = 4000


@dataclass
class AskCommands:
    toolbox: Toolbox
    questions: Questions
    recorder: Recorder

    def usable_tools(self, context: CommandContext) -> list[str]:
        offer = self.toolbox.offer(context.server, context.viewer)
        return [tool.name for tool in offer.offered + offer.left_out]

    @slash(
        "ask",
        anyone,
        defers=False,
        suggest={"tool": lambda self, context: by_name_or_title(self.usable_tools(context))},
    )
    async def ask(
        self,
        context: CommandContext,
        question: Range[str, 1, MAX_QUESTION_CHARACTERS],
        private: bool = False,
        tool: str = "",
    ) -> None:
        if tool and tool not in self.usable_tools(context):
            raise Refused("refused.tool_locked", tool=literal(tool, 100))
        if refusal := self.questions.refusal(context.member.id):
            raise refusal[0]
        interaction, member = context.interaction, context.member
        asked = Question(
            server=context.server,
            viewer=context.viewer,
            name=member.display_name,
            language=context.language,
            direct=private,
            message=Message(interaction.id, member.id, reading.speaker(member), question, slash=True),
            tool_choice=tool,
        )

        async def prepare() -> Question:
            assert context.parent
            await self.recorder.take_in(asked, interaction.channel, context.parent)
            return asked

        # Discord shows only that /ask was used, not what was asked.
        heading = f"> {literal(question, 300)}\n\n"
        outlet = InteractionOutlet(interaction, ephemeral=private)
        self.questions.start(
            Asked(interaction.id, member.id, interaction.channel, outlet, context.language, prepare, heading)
        )

    @action("follow_up", anyone, defers=False)
    async def follow_up(self, context: CommandContext) -> None:
        form = discord.ui.Modal(title=context.say("private.follow_up_title"), custom_id="followed_up")
        field: Any = discord.ui.TextInput(
            custom_id="question", style=discord.TextStyle.paragraph, max_length=MAX_QUESTION_CHARACTERS
        )
        form.add_item(discord.ui.Label(text=context.say("private.follow_up_label"), component=field))
        form.stop()  # its answer goes to `followed_up`, also after a restart
        await context.interaction.response.send_modal(form)

    @action("followed_up", anyone, defers=False)
    async def followed_up(self, context: CommandContext) -> None:
        await self.ask(context, context.sent["components"][0]["component"]["value"], private=True)
