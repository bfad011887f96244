"""`/audit`."""

from dataclasses import dataclass

import discord

from bot.discord.commands.context import CommandContext, admins
from bot.discord.commands.declaring import action, slash
from bot.discord.commands.explaining import member_text
from bot.discord.commands.permissions import SUBJECT_NAMES
from bot.discord.ui.paging import paged
from bot.discord.ui.screens import Screen
from bot.locales import catalogue, literal
from bot.store.audit import AuditLog, AuditRow, Readable

MAX_ROWS = 500
SHOWN_ARGUMENT_CHARACTERS = 500


@dataclass
class AuditCommands:
    log: AuditLog

    @slash("audit", admins, suggest=SUBJECT_NAMES)
    async def audit(
        self, context: CommandContext, member: discord.User | None = None, tool: str = ""
    ) -> Screen:
        return await self.audited(context, str(member.id if member else 0), tool.strip()[:64])

    @action("audited", admins, in_place=True)
    async def audited(self, context: CommandContext, user_id: str, tool: str, page: str = "0") -> Screen:
        admin = context.member
        rights = {channel.id: channel.permissions_for(admin) for channel in admin.guild.channels}
        read = [channel for channel, can in rights.items() if can.view_channel and can.read_message_history]
        threads = [channel for channel in read if rights[channel].manage_threads]
        readable = Readable(read, threads, admin.guild_permissions.administrator)
        rows = await self.log.rows(context.server.id, readable, int(user_id), tool, MAX_ROWS)
        lines = [_line(context, row) for row in rows] or [context.say("audit.none")]
        return paged(context.language, context.say("audit.title"), lines, page, ["audited", user_id, tool])


def _line(context: CommandContext, row: AuditRow) -> str:
    who = member_text(context, row.user_id)
    if row.outcome == "CHANGE":
        return " · ".join(filter(None, [f"<t:{row.at}:f>", who, row.tool and f"`{row.tool}`", row.detail]))
    where = f"<#{row.conversation_id}>" if row.channel_id else row.conversation_id and context.say("list.dm")
    tool = f"`{row.tool}`" if row.tool else context.say("audit.unknown_tool")
    arguments = literal(row.detail, SHOWN_ARGUMENT_CHARACTERS)
    if not arguments and (known := context.viewer.subjects().get(row.tool)) and not known.public:
        arguments = context.say("audit.no_arguments")
    outcome = catalogue(context.language).get(f"outcome.{row.outcome}") or f"⚠️ {literal(row.outcome, 64)}"
    cells = [f"<t:{row.at}:f>", who, where, tool, arguments, outcome, row.ms and f"{row.ms} ms"]
    return " · ".join(str(cell) for cell in cells if cell)
