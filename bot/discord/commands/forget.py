"""What is stored of a member: `/reminders` and `/forget`."""

from dataclasses import replace

from bot.discord.commands.context import CommandContext, action, anyone
from bot.discord.commands.declaring import slash
from bot.discord.ui.paging import in_pages, page_controls
from bot.discord.ui.screens import Screen, button, confirm_or_cancel
from bot.locales import literal

REMINDERS_ON_A_PAGE = 5


@slash(anyone)
async def reminders(context: CommandContext) -> Screen:
    return await reminders_page(context)


@action(anyone, in_place=True)
async def reminders_page(context: CommandContext, page: str = "0") -> Screen:
    own = await context.store.reminders.of(context.server.id, context.member.id)
    if not own:
        return Screen(context.say("reminder.none"))
    pages = in_pages(own, REMINDERS_ON_A_PAGE)
    number = min(int(page), len(pages) - 1)
    lines, cancels = [context.say("reminder.title")], []
    for one in pages[number]:
        text = literal(one.text, 120)
        where = f"<#{one.place.conversation_id}>" if one.place.channel_id else context.say("list.dm")
        shown = text if context.may_see(one.provenance) else context.say("reminder.hidden")
        lines.append(f"`{one.id}` <t:{one.due}:f> · {where} · {shown}")
        cancels.append(
            button(context.say("reminder.cancel", id=one.id), "cancel_reminder", one.id, number, row=0)
        )
    controls, notes = page_controls(context, number, len(pages), ["reminders_page"])
    return Screen("\n".join(lines), [*cancels, *controls], notes)


@action(anyone, in_place=True)
async def cancel_reminder(context: CommandContext, reminder_id: str, page: str) -> Screen:
    await context.store.reminders.remove(int(reminder_id), context.member.id)
    screen = await reminders_page(context, page)
    return replace(screen, notes=[context.say("reminder.cancelled", id=reminder_id), *screen.notes])


@slash(anyone)
async def forget(context: CommandContext) -> Screen:
    return Screen(context.say("forget.question"), confirm_or_cancel(context.language, "forget_now"))


@action(anyone, in_place=True)
async def forget_now(context: CommandContext, choice: str) -> Screen:
    if choice != "yes":
        return Screen(context.say("confirm.cancelled"))
    server, user_id, store = context.server, context.member.id, context.store
    context.bot.questions.cancel(lambda asked: asked.user_id == user_id and asked.is_in(server.id))
    await store.servers.mark_erased(server, [user_id], context.interaction.id)
    await store.erase.person(server.id, user_id)
    await store.db.scrub()
    return Screen(context.say("forget.done"))
