"""`/audit`."""

import io
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import discord

from bot.access.labels import Lock
from bot.access.rules import Resource
from bot.agent.profiles import Profiles
from bot.discord.commands.context import CommandContext, admins, admins_or
from bot.discord.commands.declaring import action, by_name_or_title, slash
from bot.discord.commands.explaining import member_text
from bot.discord.commands.permissions import nameable
from bot.discord.places import can_view
from bot.discord.ui.paging import paged
from bot.discord.ui.screens import Screen
from bot.locales import Refused, catalogue, literal
from bot.store.audit import CHANGE, AuditFilter, AuditLog, AuditRow, Readable
from bot.store.audit_csv import csv_header, csv_line
from bot.store.settings import Setting
from bot.text.times import start_of_day
from tools import File

AUDIT_ROLE = Setting("audit_role", "role")
MAX_ROWS = 500
MAX_EXPORT_BYTES = 8_000_000
SHOWN_CHARACTERS = 500  # of a call's arguments, and of its subjects
APPROVAL_STEPS = ("APPROVED", "REJECTED", "WITHDRAWN", "EXPIRED", "VOIDED")

auditors = admins_or(AUDIT_ROLE)


def time_since(typed: str, zone: ZoneInfo) -> float:
    """Returns the Unix time that an option `since` stands for, which is 0 if it was left out."""
    if (start := start_of_day(typed, zone) if typed else 0) is None:
        raise Refused("audit.no_such_date", date=literal(typed, 40))
    return start


def _may_know(context: CommandContext, name: str) -> bool:
    """Says whether they may learn a name. A resource that is gone may have had a secret one."""
    if admins(context) or Lock.parse(name).kind == "tool":
        return True
    known = context.viewer.subjects().get(name)
    return isinstance(known, Resource) and (not known.secret_name or context.viewer.may_use(known))


@dataclass
class AuditCommands:
    log: AuditLog
    profiles: Profiles

    def _tool_names(self, context: CommandContext) -> dict[str, str]:
        return by_name_or_title(name for name in nameable(context) if _may_know(context, name))

    @slash("audit", auditors, suggest={"tool": _tool_names})
    async def audit(
        self,
        context: CommandContext,
        member: discord.User | None = None,
        tool: str = "",
        since: str = "",
        export: bool = False,
    ) -> Screen:
        start = time_since(since, self.profiles.server_zone(context.server))
        only = AuditFilter(member.id if member else 0, tool.strip()[:64], max(0, int(start)))
        return await (self._export(context, only) if export else self._page(context, only, "0"))

    @action("audits", auditors, in_place=True)
    async def turn_page(self, context: CommandContext, filters: str, tool: str, page: str) -> Screen:
        user_id, since = (int(number, 16) for number in filters.split("/"))
        return await self._page(context, AuditFilter(user_id, tool, since), page)

    async def _page(self, context: CommandContext, only: AuditFilter, page: str) -> Screen:
        lines: list[str] = []
        notes = []
        async for row in self._rows(context, only):
            if len(lines) == MAX_ROWS:
                notes.append(context.say("audit.only_newest", count=MAX_ROWS))
                break
            lines.append(_line(context, row))
        # In hex, as a control's id has room for 100 characters.
        again = ["audits", f"{only.user_id:x}/{int(only.since):x}", only.tool]
        title = context.say("audit.title")
        return paged(context.language, title, lines or [context.say("audit.none")], page, again, notes)

    async def _export(self, context: CommandContext, only: AuditFilter) -> Screen:
        zone, data, count = self.profiles.server_zone(context.server), io.BytesIO(), 0
        data.write(csv_header().encode())
        async for row in self._rows(context, only):
            data.write(csv_line(row, zone).encode())
            count += 1
            if data.tell() > MAX_EXPORT_BYTES:
                raise Refused("audit.too_large")
        return Screen(
            context.say("audit.exported", count=count), files=[File("deskhand-audit.csv", data.getvalue())]
        )

    async def _rows(self, context: CommandContext, only: AuditFilter) -> AsyncIterator[AuditRow]:
        async for row in self.log.rows(context.viewer, _readable(context), only):
            if _may_know(context, row.tool):
                yield row


def _readable(context: CommandContext) -> Readable:
    reader = context.member
    channels = reader.guild.channels
    rights = {channel.id: channel.permissions_for(reader) for channel in channels}
    if context.parent:  # of a channel that is hidden from the bot, only an interaction tells
        rights[context.parent.id] = context.interaction.permissions
    read = [
        one.id for one in channels if can_view(one, rights[one.id]) and rights[one.id].read_message_history
    ]
    threads = [channel for channel in read if rights[channel].manage_threads]
    return Readable(read, threads, reader.guild_permissions.administrator)


def _line(context: CommandContext, row: AuditRow) -> str:
    when, who = f"<t:{row.at}:f>", member_text(context, row.user_id)
    if row.outcome == CHANGE:
        change = context.say("audit.locked_change") if row.detail is None else row.detail
        return " · ".join(filter(None, [when, who, row.tool and f"`{row.tool}`", change]))
    where = f"<#{row.conversation_id}>" if row.channel_id else row.conversation_id and context.say("list.dm")
    tool = f"`{row.tool}`" if row.tool else context.say("audit.unknown_tool")
    outcome = catalogue(context.language).get(f"outcome.{row.outcome}") or f"⚠️ {literal(row.outcome, 64)}"
    asked, returned = _arguments(context, row), _subjects(context, row)
    cells = [when, who, where, tool, asked, returned, outcome, row.ms and f"{row.ms} ms"]
    return " · ".join(str(cell) for cell in cells if cell)


def _arguments(context: CommandContext, row: AuditRow) -> str:
    if row.detail is None:
        return context.say("audit.locked_arguments")
    if row.outcome in APPROVAL_STEPS and re.fullmatch(r"(<@\d+>)?", row.detail):
        return row.detail  # who asked
    known = context.viewer.subjects().get(row.tool)
    if not (row.detail or row.subjects or row.locked_subjects) and known and not known.public:
        return context.say("audit.no_arguments")
    return literal(row.detail, SHOWN_CHARACTERS)


def _subjects(context: CommandContext, row: AuditRow) -> str:
    shown = [literal(", ".join(row.subjects), SHOWN_CHARACTERS)] if row.subjects else []
    if row.locked_subjects:
        shown.append(context.say("audit.locked_subjects", count=row.locked_subjects))
    return context.say("audit.returned", subjects=", ".join(shown)) if shown else ""
