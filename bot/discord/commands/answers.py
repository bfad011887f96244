"""The buttons that only the asker may press: Show answer, Review, Confirm and Cancel."""

from bot.access.labels import Provenance
from bot.discord.commands.context import CommandContext, action, anyone
from bot.discord.outgoing.confirmations import Waiting
from bot.discord.ui.screens import Refused, Screen, follow_up


@action(anyone)
async def show(context: CommandContext, answer_id: str) -> Screen:
    answer = await context.store.history.private_answer(context.server.id, int(answer_id))
    if not answer:
        raise Refused("private.gone")
    _check_asker(context, answer.author_id)
    _check_may_see(context, answer.provenance)
    return Screen(answer.text, [follow_up(context.language)], answer.notes)


@action(anyone)
async def review(context: CommandContext, token: str) -> Screen:
    waiting = _own(context, token)
    _check_may_see(context, waiting.request.provenance)
    return waiting.screen(context.language, "decide_reviewed")


@action(anyone, defers=False)
async def decide(context: CommandContext, token: str, choice: str) -> None:
    """The prompt is the reply itself, which moves on by itself."""
    _own(context, token).decide(choice == "yes")
    await context.interaction.response.defer()


@action(anyone, in_place=True)
async def decide_reviewed(context: CommandContext, token: str, choice: str) -> Screen:
    _own(context, token).decide(choice == "yes")
    return Screen(context.say("confirm.confirmed" if choice == "yes" else "confirm.cancelled"))


def _own(context: CommandContext, token: str) -> Waiting:
    if not (waiting := context.bot.confirmations.find(token)):
        raise Refused("refused.expired")
    _check_asker(context, waiting.asker_id)
    return waiting


def _check_asker(context: CommandContext, asker_id: int) -> None:
    if context.member.id != asker_id:
        raise Refused("private.not_yours", asker=asker_id)


def _check_may_see(context: CommandContext, held: Provenance) -> None:
    if not context.may_see(held):
        raise Refused("private.locked")
