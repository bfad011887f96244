"""`/forget`."""

from dataclasses import dataclass

from bot.discord.commands.context import CommandContext, anyone
from bot.discord.commands.declaring import action, slash
from bot.discord.incoming.questions import Questions
from bot.discord.ui.screens import Screen, confirm_or_cancel
from bot.store.store import Store


@dataclass
class ForgetCommands:
    store: Store
    questions: Questions

    @slash("forget", anyone)
    async def forget(self, context: CommandContext) -> Screen:
        return Screen(context.say("forget.question"), confirm_or_cancel(context.language, "forget_now"))

    @action("forget_now", anyone, in_place=True)
    async def forget_now(self, context: CommandContext, choice: str) -> Screen:
        if choice != "yes":
            return Screen(context.say("confirm.cancelled"))
        server, user_id, store = context.server, context.member.id, self.store
        self.questions.cancel(lambda asked: asked.user_id == user_id and asked.is_in(server.id))
        await store.servers.mark_erased(server, [user_id], context.interaction.id)
        await store.erase.person(server.id, user_id)
        await store.db.scrub()
        return Screen(context.say("forget.done"))
