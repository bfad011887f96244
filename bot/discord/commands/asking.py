"""`/ask` and the private follow-up, and `Stop` and `Retry` for any question."""

from dataclasses import dataclass
from typing import Any

from discord.app_commands import Range

from bot.agent.toolbox import Toolbox
from bot.agent.turn import Question
from bot.discord.application import DISCORD_FAILURES
from bot.discord.asked import Asked
from bot.discord.commands.context import CommandContext, UserContext, anyone, unchecked
from bot.discord.commands.declaring import action, by_name_or_title, slash
from bot.discord.incoming import reading
from bot.discord.incoming.inbox import Inbox
from bot.discord.incoming.questions import Questions
from bot.discord.outgoing.outlets import InteractionOutlet, acknowledge
from bot.locales import Refused, literal
from bot.store.history import Message

MAX_QUESTION_CHARACTERS = 4000


@dataclass
class AskCommands:
    toolbox: Toolbox
    questions: Questions
    inbox: Inbox

    def usable_tools(self, context: CommandContext) -> list[str]:
        return [tool.name for tool in self.toolbox.offer(context.server, context.viewer).usable]

    @slash(
        "ask",
        anyone,
        defers=False,
        private_if="private",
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
        self.questions.admit(context.member.id)
        interaction, member = context.interaction, context.member
        said = Message(interaction.id, member.id, reading.speaker(member), question, slash=True)
        self._start(context, said, InteractionOutlet(interaction, ephemeral=private), tool)

    def _start(
        self,
        context: CommandContext,
        said: Message,
        outlet: InteractionOutlet,
        tool: str,
        confirmed_write: bool = False,
    ) -> None:
        """Starts an admitted command's question, with the asker's rights of this moment."""
        question = Question(
            server=context.server,
            viewer=context.viewer,
            name=context.member.display_name,
            language=context.language,
            direct=outlet.ephemeral or not context.parent,
            title=reading.title_here(context.interaction.channel, context.server, context.place),
            message=said,
            tool_choice=tool,
        )
        asked = Asked.of(question, context.interaction.channel)
        asked.confirmed_write = confirmed_write
        # Discord shows only that /ask was used, not what was asked.
        self.questions.start(asked, outlet, heading=f"> {literal(said.text, 300)}\n\n")

    @action("follow_up", unchecked, defers=False)
    async def follow_up(self, context: UserContext) -> None:
        title, label = context.say("private.follow_up_title"), context.say("private.follow_up_label")
        await context.ask_for_text("followed_up", "question", title, label, MAX_QUESTION_CHARACTERS)

    @action("followed_up", anyone, defers=False)
    async def followed_up(self, context: CommandContext) -> None:
        await self.ask(context, context.typed, private=True)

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
            self._start(context, question.message, outlet, question.tool_choice, confirmed_write)
