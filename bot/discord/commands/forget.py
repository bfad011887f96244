"""`/forget`."""

from dataclasses import dataclass

import discord

from bot.discord.commands.context import CommandContext, admins, anyone
from bot.discord.commands.declaring import slash
from bot.discord.incoming.questions import Questions
from bot.discord.ui.screens import Screen
from bot.locales import Refused, literal
from bot.store.store import Store


@dataclass
class ForgetCommands:
    store: Store
    questions: Questions

    @slash("forget", anyone)
    async def forget(self, context: CommandContext, member: discord.User | None = None) -> Screen:
        server, user_id = context.server, member.id if member else context.member.id
        is_own = user_id == context.member.id
        whose = "own" if is_own else "other"

        def check_allowed(context: CommandContext) -> None:
            if not is_own and not admins(context):
                raise Refused("refused.admins_only")

        async def erase(context: CommandContext) -> Screen:
            check_allowed(context)
            self.questions.cancel(lambda asked: asked.user_id == user_id and asked.is_in(server.id))
            if not is_own:
                await context.audit(f"/forget <@{user_id}>")
            await self.store.erase.person(server.id, user_id, context.interaction.id)
            elsewhere = await self._left_elsewhere(context, server.id) if is_own else []
            return Screen(" ".join([context.say(f"forget.done_{whose}", **named), *elsewhere]))

        check_allowed(context)
        named = {"server": literal(server.standing.name, 100), "member": user_id}
        amount = await self.store.personal.count(server.id, user_id)
        question = context.say(f"forget.question_{whose}", **named)
        return context.ask_first(f"{question}\n{context.say('forget.amount', **amount._asdict())}", erase)

    async def _left_elsewhere(self, context: CommandContext, server_id: int) -> list[str]:
        """DMs are filed under one server, which need not be this one."""
        others = [
            literal(server.standing.name or str(server.id), 100)
            for server in list(self.store.servers.known.values())
            if server.id != server_id and any(await self.store.personal.count(server.id, context.member.id))
        ]
        return [context.say("forget.left_elsewhere", servers=", ".join(others))] if others else []
