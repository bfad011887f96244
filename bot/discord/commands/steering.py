"""`Stop` and `Retry`, which only the asker may press."""

from dataclasses import dataclass
from typing import Any

from bot.discord.application import DISCORD_FAILURES
from bot.discord.commands.asking import AskCommands
from bot.discord.commands.context import CommandContext, UserContext, anyone, unchecked
from bot.discord.commands.declaring import action
from bot.discord.incoming.inbox import Inbox
from bot.discord.incoming.questions import Questions
from bot.discord.outgoing.outlets import InteractionOutlet, acknowledge
from bot.locales import Refused


@dataclass
class SteeringButtons:
    questions: Questions
    inbox: Inbox
    asking: AskCommands

    @action("stop", unchecked, defers=False)
    async def stop(self, context: UserContext, asker_id: str, question_id: str) -> None:
        context.check_is(int(asker_id))
        if asked := self.questions.in_progress.get(int(question_id)):
            asked.stop("note.stopped")
        await context.interaction.response.defer()

    @action("retry", anyone, in_place=True, defers=False)
    async def retry(self, context: CommandContext, asker_id: str, question_id: str, confirmed: str) -> None:
        """Runs a new turn in the failed reply's place, with the rights of this moment."""
        context.check_is(int(asker_id))
        interaction, asked_id = context.interaction, int(question_id)
        await acknowledge(interaction, in_place=True)
        assert interaction.message
        outlet = InteractionOutlet(interaction, interaction.message.flags.ephemeral, in_place=True)
        confirmed_write = confirmed == "1"
        channel: Any = interaction.channel
        command = self.questions.failed_commands.get(asked_id)
        try:
            message = None if command else await channel.fetch_message(asked_id)
        except DISCORD_FAILURES:
            raise Refused("refused.question_gone") from None
        earlier = await self.inbox.earlier_lines(message) if message else []
        if not await self.questions.lacks_answer(asked_id):
            raise Refused("refused.expired")
        self.questions.admit(context.member.id)
        if message:
            asked = self.inbox.asked([*earlier, message], context.server)
            asked.confirmed_write = confirmed_write
            self.questions.start(asked, outlet)
        elif command and (question := command.question):
            self.asking.start(context, question.message, outlet, question.tool_choice, confirmed_write)
