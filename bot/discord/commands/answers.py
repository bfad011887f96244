"""The buttons that only the asker may press: Show answer, Review, Confirm and Cancel."""

from dataclasses import dataclass

from bot.access.labelled import Locked
from bot.discord.commands.context import CommandContext, UserContext, anyone, unchecked
from bot.discord.commands.declaring import action
from bot.discord.incoming.questions import Questions
from bot.discord.outgoing.front import confirmation_screen
from bot.discord.outgoing.outlets import InteractionOutlet
from bot.discord.outgoing.reply import LiveReply
from bot.discord.ui.screens import Screen, buttons_of, follow_up
from bot.locales import Refused
from bot.store.private import PrivateHistory


@dataclass
class AnswerButtons:
    private: PrivateHistory
    questions: Questions

    @action("show", anyone)
    async def show(self, context: CommandContext, answer_id: str) -> Screen:
        asked = self.questions.in_progress.get(int(answer_id))
        if asked and not (asked.answered or asked.failed):
            raise Refused("private.not_ready")
        if not (stored := await self.private.answer(context.server.id, int(answer_id))):
            raise Refused("private.gone")
        context.check_is(stored.label.owner_id)
        answer = await stored.open_for(context.viewer)
        controls = [follow_up(context.language), *buttons_of(answer.buttons)]
        notes = answer.notes if answer.saved else [*answer.notes, context.say("note.not_saved")]
        return Screen(answer.for_people, controls, notes, answer.files)

    @action("review", anyone)
    async def review(self, context: CommandContext, token: str) -> Screen:
        waiting = self.questions.confirmations.of(context.member.id, token)
        if not await context.viewer.may_read(waiting.request.confirmation.label):
            raise Locked
        return confirmation_screen(waiting, context.language, "decide_reviewed")

    @action("decide", unchecked, defers=False)
    async def decide(self, context: UserContext, token: str, choice: str) -> None:
        """Takes Confirm or Cancel. The form is the reply itself, which moves on by itself."""
        self.questions.confirmations.of(context.interaction.user.id, token).decide(choice == "yes")
        await context.interaction.response.defer()

    @action("decide_reviewed", anyone, in_place=True, defers=False)
    async def decide_reviewed(self, context: CommandContext, token: str, choice: str) -> Screen | None:
        """Takes the click on a private form. After Confirm, the private answer takes the form's place."""
        waiting = self.questions.confirmations.of(context.member.id, token)
        waiting.decide(choice == "yes")
        if choice != "yes":
            return Screen(context.say("confirm.cancelled"))
        answer_id = waiting.request.question_id
        outlet = InteractionOutlet(context.interaction, True, in_place=True)
        reply = LiveReply(outlet, context.language, answer_id)
        ending = Screen(context.say("confirm.confirmed"))
        try:
            ending = await waiting.request.next_screen or await self.show(context, str(answer_id))
        finally:
            reply.finish(ending)
        return None
