"""`/directory import`, `status` and `clear`."""

from dataclasses import dataclass
from functools import partial

import discord

from bot.discord.commands.context import CommandContext, admins
from bot.discord.commands.declaring import Group, slash
from bot.discord.ui.screens import Screen
from bot.features.directory.importing import ImportRefused, StagedImport, check_size, stage_import
from bot.features.directory.store import Directory
from bot.locales import Refused, literal


def keepers(context: CommandContext) -> bool:
    return admins(context) or context.server.settings.directory_role_id in context.person.role_ids


DIRECTORY = Group("directory", keepers)


@dataclass
class DirectoryCommands:
    directory: Directory

    @slash("import", keepers, DIRECTORY)
    async def import_file(
        self, context: CommandContext, file: discord.Attachment, columns: str = ""
    ) -> Screen:
        try:
            check_size(file.size)
            staged = await stage_import(
                self.directory, context.server.id, file.filename, await file.read(), columns
            )
        except ImportRefused as refusal:
            return Screen(refusal.message(context.language))
        report = staged.report(context.language)
        if not staged.replaces:
            return await _commit(staged, context)
        return context.ask_first(
            f"{report}\n{context.say('directory.replace')}", partial(_commit, staged), staged.discard
        )

    @slash("status", keepers, DIRECTORY)
    async def status(self, context: CommandContext) -> Screen:
        if not (found := await self.directory.status(context.server.id)):
            raise Refused("directory.empty")
        file = literal(found.filename)
        return Screen(context.say("directory.status", people=found.people, file=file, time=found.imported_at))

    @slash("clear", keepers, DIRECTORY)
    async def clear(self, context: CommandContext) -> Screen:
        people = await self.directory.clear(context.server.id)
        await context.audit(f"/directory clear ({people})")
        return Screen(context.say("directory.cleared", people=people))


async def _commit(staged: StagedImport, context: CommandContext) -> Screen:
    try:
        await staged.commit()
    except ImportRefused:
        raise Refused("refused.expired") from None
    await context.audit(f"/directory import ({staged.people})")
    return Screen(
        f"{staged.report(context.language)}\n{context.say('directory.imported', people=staged.people)}"
    )
