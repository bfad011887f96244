"""`/directory import`, `status` and `clear`."""

import asyncio

import discord

from bot.background import spawn
from bot.discord.commands.context import CommandContext, action, admins
from bot.discord.commands.declaring import group, slash
from bot.discord.ui.screens import Refused, Screen, confirm_or_cancel
from bot.features.directory.importing import ImportRefused, StagedImport, check_size, stage_import
from bot.locales import literal

CONFIRM_WITHIN_S = 600

_staged: dict[str, StagedImport] = {}  # by the id of the command, whose reply only its sender sees


def keepers(context: CommandContext) -> bool:
    return admins(context) or context.server.settings.directory_role_id in context.person.role_ids


directory = group("directory", keepers)


@slash(keepers, directory, name="import")
async def import_file(context: CommandContext, file: discord.Attachment, columns: str = "") -> Screen:
    try:
        check_size(file.size)
        staged = await stage_import(
            context.store.directory, context.server.id, file.filename, await file.read(), columns
        )
    except ImportRefused as refusal:
        return Screen(refusal.message(context.language))
    report = staged.report(context.language)
    if not staged.replaces:
        return Screen(f"{report}\n{await _commit(context, staged)}")
    token = str(context.interaction.id)
    _staged[token] = staged
    spawn(_discard_later(token))
    controls = confirm_or_cancel(context.language, "replace_directory", token)
    return Screen(f"{report}\n{context.say('directory.replace')}", controls)


@action(keepers, in_place=True)
async def replace_directory(context: CommandContext, token: str, choice: str) -> Screen:
    if not (staged := _staged.pop(token, None)):
        raise Refused("refused.expired")
    if choice != "yes":
        await staged.discard()
        return Screen(context.say("confirm.cancelled"))
    return Screen(f"{staged.report(context.language)}\n{await _commit(context, staged)}")


async def _commit(context: CommandContext, staged: StagedImport) -> str:
    try:
        await staged.commit()
    except ImportRefused:
        raise Refused("refused.expired") from None
    await context.audit("CHANGE", f"/directory import ({staged.people})")
    return context.say("directory.imported", people=staged.people)


async def _discard_later(token: str) -> None:
    await asyncio.sleep(CONFIRM_WITHIN_S)
    if staged := _staged.pop(token, None):
        await staged.discard()


@slash(keepers, directory)
async def status(context: CommandContext) -> Screen:
    if not (found := await context.store.directory.status(context.server.id)):
        raise Refused("directory.empty")
    file = literal(found.filename)
    return Screen(context.say("directory.status", people=found.people, file=file, time=found.imported_at))


@slash(keepers, directory)
async def clear(context: CommandContext) -> Screen:
    people = await context.store.directory.clear(context.server.id)
    await context.audit("CHANGE", f"/directory clear ({people})")
    return Screen(context.say("directory.cleared", people=people))
