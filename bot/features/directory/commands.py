"""`/directory import`, `link`, `unlink`, `status` and `clear`."""

from dataclasses import dataclass
from functools import partial

import discord
from discord.app_commands import Range

from bot.discord.commands.context import CommandContext, admins_or
from bot.discord.commands.declaring import Group, slash
from bot.discord.incoming.reading import name_of
from bot.discord.ui.screens import Screen
from bot.features.directory.feature import DIRECTORY_ROLE
from bot.features.directory.importing.refusal import ImportRefused, check_size
from bot.features.directory.importing.staging import StagedImport, stage_import
from bot.features.directory.store import Directory, Status
from bot.features.directory.terms import Employee
from bot.locales import Refused, literal
from bot.store.servers import Servers

MAX_NAMESAKES_LISTED = 5
USUAL_ENCODINGS = {
    name: name
    for name in ("gbk", "big5", "shift_jis", "euc-kr", "utf-8", *(f"windows-{n}" for n in range(1250, 1259)))
}

keepers = admins_or(DIRECTORY_ROLE)
DIRECTORY = Group("directory", keepers)


@dataclass
class DirectoryCommands:
    directory: Directory
    servers: Servers

    @slash("import", keepers, DIRECTORY, suggest={"encoding": lambda self, context: USUAL_ENCODINGS})
    async def import_file(
        self, context: CommandContext, file: discord.Attachment, columns: str = "", encoding: str = ""
    ) -> Screen:
        try:
            check_size(file.size)
            staged = await stage_import(
                self.directory, context.server.id, name_of(file), await file.read(), columns, encoding
            )
        except ImportRefused as refusal:
            return Screen(refusal.message(context.language))
        if not staged.report.replaced:
            return await _commit(staged, context)
        question = f"{staged.report.render(context.language)}\n{context.say('directory.replace')}"
        return context.ask_first(question, partial(_commit, staged), staged.discard)

    @slash("link", keepers, DIRECTORY)
    async def link(
        self, context: CommandContext, member: discord.Member, employee: Range[str, 1, 200]
    ) -> Screen:
        links = self.directory.links
        if member.bot:
            raise Refused("link.bot")
        if not (roster := await self.directory.live(context.server.id)):
            raise Refused("directory.empty")
        found = await roster.named(employee)
        if not found:
            raise Refused("link.nobody", employee=literal(employee, 100))
        if len(found) > 1:
            listed = [f"- {_described(one)}" for one in list(found.values())[:MAX_NAMESAKES_LISTED]]
            return Screen("\n".join([context.say("link.several", count=len(found)), *listed]))
        ((number, row),) = found.items()
        earlier = await links.member_of(roster.import_id, number)
        if not await links.add(roster.import_id, number, member.id):
            raise Refused("refused.expired")
        await context.audit(f"/directory link <@{member.id}> {literal(row.name, 100)}")
        lines = [context.say("link.made", member=member.id, employee=_described(row))]
        if earlier not in (None, member.id):
            lines.append(context.say("link.ended", member=earlier))
        return Screen("\n".join(lines))

    @slash("unlink", keepers, DIRECTORY)
    async def unlink(self, context: CommandContext, member: discord.User) -> Screen:
        if not await self.directory.links.remove(context.server.id, member.id):
            raise Refused("link.none", member=member.id)
        await context.audit(f"/directory unlink <@{member.id}>")
        return Screen(context.say("link.ended", member=member.id))

    @slash("status", keepers, DIRECTORY)
    async def status(self, context: CommandContext) -> Screen:
        found = await self._status(context)
        file = literal(found.filename)
        held = context.say("directory.status", people=found.people, file=file, time=found.imported_at)
        return Screen(f"{held}\n{context.say('directory.links', links=found.links)}")

    @slash("clear", keepers, DIRECTORY)
    async def clear(self, context: CommandContext) -> Screen:
        found = await self._status(context)
        return context.ask_first(
            context.say("directory.clear", people=found.people, links=found.links), self._clear
        )

    async def _clear(self, context: CommandContext) -> Screen:
        people = await self.directory.clear(context.server.id)
        await self.servers.load()
        await context.audit(f"/directory clear ({people})")
        return Screen(context.say("directory.cleared", people=people))

    async def _status(self, context: CommandContext) -> Status:
        if not (found := await self.directory.status(context.server.id)):
            raise Refused("directory.empty")
        return found


def _described(person: Employee) -> str:
    return literal(" · ".join(filter(None, (person.name, person.id, person.department))), 200)


async def _commit(staged: StagedImport, context: CommandContext) -> Screen:
    try:
        await staged.commit()
    except ImportRefused:
        raise Refused("refused.expired") from None
    report = staged.report
    await context.audit(f"/directory import ({report.people})")
    return Screen(
        f"{report.render(context.language)}\n{context.say('directory.imported', people=report.people)}"
    )
