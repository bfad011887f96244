"""`Solved`, `Ask a person` and `Not right`."""

import json
from dataclasses import dataclass

import discord

from bot.agent.library import DocumentLibrary
from bot.background import spawn
from bot.discord.commands.context import CommandContext, anyone
from bot.discord.commands.declaring import action
from bot.discord.ui.screens import Screen, control_id, view_of
from bot.features.helpdesk.cases import Handover, HelpCases
from bot.features.helpdesk.outcomes import Outcome, Outcomes, opening_of
from bot.features.helpdesk.store import HelpChannels
from bot.features.helpdesk.tools import role_name
from bot.locales import Refused, as_list, literal

MAX_COMMENT_CHARACTERS = 500


@dataclass
class OutcomeButtons:
    channels: HelpChannels
    outcomes: Outcomes
    cases: HelpCases
    library: DocumentLibrary

    @action("solved", anyone)
    async def solved(self, context: CommandContext, question_id: str) -> Screen:
        """Marks an answer as solved, and ends the case that its question led to or was asked in."""
        outcome = await self._outcome(context, question_id)
        desk = self.channels.desks.get(outcome.channel_id)
        _check_may_end(context, outcome.author_id, desk.team_id if desk else 0)
        await self.outcomes.solve(outcome.question_id)
        thread_id = 0 if outcome.solved else outcome.conversation_id  # a second click ends no later case
        for case in await self.outcomes.cases_about(outcome.question_id, thread_id):
            if case.author_id == outcome.author_id and case.channel_id == outcome.channel_id:
                await self.cases.solve(case, context.member.id)
        _take_away_clicked(context)
        return Screen(context.say("case.noted"))

    @action("case_solved", anyone)
    async def case_solved(self, context: CommandContext, question_id: str) -> Screen:
        cases = await self.outcomes.cases_about(int(question_id))
        if not (case := next((c for c in cases if c.conversation_id == context.place.conversation_id), None)):
            raise Refused("case.gone")
        _check_may_end(context, case.author_id, case.team_id)
        await self.cases.solve(case, context.member.id)
        _take_away_clicked(context)
        return Screen(context.say("case.noted"))

    @action("ask_person", anyone)
    async def ask_person(self, context: CommandContext, question_id: str) -> Screen:
        outcome, member = await self._own(context, question_id), context.member
        if not (desk := self.channels.desks.get(outcome.channel_id)):
            raise Refused("case.no_team")
        since = await self.outcomes.since(outcome.server_id, outcome.conversation_id)
        cases = await self.outcomes.cases_about(thread_id=outcome.conversation_id)
        asked = opening_of(outcome, since, cases)
        post_id, answer = asked.question_id, context.interaction.message
        if asked.slash:  # only the answer shows the question
            post_id = answer.id if answer and not answer.flags.ephemeral else 0
        handover = Handover(
            desk,
            member.id,
            member.display_name,
            context.language,
            outcome.place,
            outcome.question_id,
            post_id,
            post_channel_id=asked.conversation_id,
        )
        told = await self.cases.open(handover)
        _take_away_clicked(context)
        return Screen(told)

    @action("not_right", anyone, defers=False)
    async def not_right(self, context: CommandContext, question_id: str) -> None:
        outcome = await self._own(context, question_id)
        await context.ask_for_text(
            control_id("flagged", question_id),
            "comment",
            context.say("button.not_right"),
            context.say("flag.label"),
            MAX_COMMENT_CHARACTERS,
            required=False,
            note=context.say("flag.will_be_seen", who=self._readers(context, outcome)),
        )

    @action("flagged", anyone)
    async def flagged(self, context: CommandContext, question_id: str) -> Screen:
        outcome = await self._own(context, question_id)
        await self.outcomes.flag(outcome.question_id, context.typed.strip(), self._editors(context, outcome))
        return Screen(context.say("flag.thanks", who=self._readers(context, outcome)))

    def _editors(self, context: CommandContext, outcome: Outcome) -> set[int]:
        return self.library.editor_roles(context.server, json.loads(outcome.collections))

    def _readers(self, context: CommandContext, outcome: Outcome) -> str:
        client, server_id = context.interaction.client, context.server.id
        names = sorted(literal(role_name(client, server_id, one)) for one in self._editors(context, outcome))
        if roles := as_list(context.language, filter(None, names)):
            return context.say("flag.admins_and_editors", roles=roles)
        return context.say("flag.admins")

    async def _outcome(self, context: CommandContext, question_id: str) -> Outcome:
        if not (outcome := await self.outcomes.one(context.server.id, int(question_id))):
            raise Refused("case.gone")
        return outcome

    async def _own(self, context: CommandContext, question_id: str) -> Outcome:
        outcome = await self._outcome(context, question_id)
        context.check_is(outcome.author_id)
        return outcome


def _check_may_end(context: CommandContext, asker_id: int, team_id: int) -> None:
    if context.member.id != asker_id and team_id not in context.person.role_ids:
        raise Refused("case.not_yours", asker=asker_id)


def _take_away_clicked(context: CommandContext) -> None:
    """Removes the button from its message. It stays on an ephemeral one, and if Discord refuses."""
    message, clicked = context.interaction.message, context.sent["custom_id"]
    if message and not message.flags.ephemeral:
        buttons = discord.ui.View.from_message(message).children
        others = [one for one in buttons if getattr(one, "custom_id", None) != clicked]
        spawn(message.edit(view=view_of(others) or None, suppress=True), quiet=True)
