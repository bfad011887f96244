"""`/forget`: erases a person from one server or, by DM, from all."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import discord

from bot.clock import time_of
from bot.discord.commands.context import CONFIRM_WITHIN_S, CommandContext, UserContext, admins, any_user
from bot.discord.commands.declaring import action, slash
from bot.discord.incoming.questions import Questions
from bot.discord.ui.screens import Screen, confirm_or_cancel
from bot.locales import Refused, literal
from bot.store.personal import Amount
from bot.store.store import Store


@dataclass
class ForgetCommands:
    store: Store
    questions: Questions

    @slash("forget", any_user, in_dms=True)
    async def forget(self, context: UserContext, member: discord.User | None = None) -> Screen:
        user_id = (member or context.interaction.user).id
        if isinstance(context, CommandContext):
            return await self._ask_in_server(context, user_id)
        if user_id != context.interaction.user.id:
            raise Refused("forget_by_dm.only_yourself")
        return await self._ask_by_dm(context, user_id)

    @action("forget_everywhere", any_user, in_place=True)
    async def forget_everywhere(self, context: UserContext, asked_id: str, choice: str) -> Screen:
        """Erases whoever clicks, from every server that holds anything of theirs."""
        if choice != "yes":
            return Screen(context.say("confirm.cancelled"))
        if time_of(context.interaction.id) - time_of(int(asked_id)) > CONFIRM_WITHIN_S:
            raise Refused("refused.expired")
        user_id, servers = context.interaction.user.id, self.store.servers
        self.questions.cancel(lambda asked: asked.user_id == user_id)
        # Where nothing is stored now, their earlier messages could still be fetched.
        server_ids = {*await servers.where_seen(user_id), await servers.last_used_by(user_id)}
        server_ids |= (await self._amounts(user_id)).keys()
        for server_id in server_ids & servers.known.keys():
            await self.store.erase.person(server_id, user_id, context.interaction.id)
        return Screen(context.say("forget_by_dm.done"))

    async def _ask_by_dm(self, context: UserContext, user_id: int) -> Screen:
        if not (amounts := await self._amounts(user_id)):
            return Screen(context.say("forget_by_dm.nothing"))
        total = Amount(*map(sum, zip(*amounts.values(), strict=True)))
        question = context.say("forget_by_dm.question", servers=self._names(amounts))
        buttons = confirm_or_cancel(context.language, "forget_everywhere", context.interaction.id)
        return Screen(f"{question}\n{context.say('forget.amount', **total._asdict())}", buttons)

    async def _ask_in_server(self, context: CommandContext, user_id: int) -> Screen:
        server = context.server
        is_own = user_id == context.member.id
        if not is_own:
            admins.check(context)
            context = replace(context, who=admins)  # so that Confirm checks it again
        whose = "own" if is_own else "other"
        named = {"server": self._names([server.id]), "member": user_id}

        async def erase(context: CommandContext) -> Screen:
            self.questions.cancel(lambda asked: asked.user_id == user_id and asked.is_in(server.id))
            if not is_own:
                await context.audit(f"/forget <@{user_id}>")
            await self.store.erase.person(server.id, user_id, context.interaction.id)
            done = context.say(f"forget.done_{whose}", **named)
            # DMs are filed under one server, which need not be this one.
            if is_own and (elsewhere := [one for one in await self._amounts(user_id) if one != server.id]):
                done += " " + context.say("forget.left_elsewhere", servers=self._names(elsewhere))
            return Screen(done)

        amount = await self.store.personal.count(server.id, user_id)
        question = context.say(f"forget.question_{whose}", **named)
        return context.ask_first(f"{question}\n{context.say('forget.amount', **amount._asdict())}", erase)

    async def _amounts(self, user_id: int) -> dict[int, Amount]:
        """Counts what is stored of someone, for each server that holds anything."""
        amounts = {
            one: await self.store.personal.count(one, user_id) for one in list(self.store.servers.known)
        }
        return {server_id: amount for server_id, amount in amounts.items() if any(amount)}

    def _names(self, server_ids: Iterable[int]) -> str:
        known = self.store.servers.known
        return ", ".join(literal(known[one].standing.name or str(one), 100) for one in server_ids)
