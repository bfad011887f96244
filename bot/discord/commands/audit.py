"""`/audit` and `/usage`."""

from datetime import timedelta

import discord

from bot.discord.commands.context import CommandContext, action, admins
from bot.discord.commands.declaring import slash
from bot.discord.commands.permissions import TOOL_NAMES
from bot.discord.ui.paging import paged
from bot.discord.ui.screens import Screen
from bot.locales import catalogue, literal
from bot.store.audit import AuditRow, Readable

MAX_ROWS = 500
SHOWN_ARGUMENT_CHARACTERS = 500
USAGE_DAYS = 30


@slash(admins, suggest=TOOL_NAMES)
async def audit(context: CommandContext, member: discord.User | None = None, tool: str = "") -> Screen:
    return await audited(context, str(member.id if member else 0), tool.strip()[:64].replace(":", ""))


@action(admins, in_place=True)
async def audited(context: CommandContext, user_id: str, tool: str, page: str = "0") -> Screen:
    admin = context.member
    rights = {channel.id: channel.permissions_for(admin) for channel in admin.guild.channels}
    read = [channel for channel, can in rights.items() if can.view_channel and can.read_message_history]
    threads = [channel for channel in read if rights[channel].manage_threads]
    readable = Readable(read, threads, admin.guild_permissions.administrator)
    rows = await context.store.ledger.audited(context.server.id, readable, int(user_id), tool, MAX_ROWS)
    lines = [_line(context, row) for row in rows] or [context.say("audit.none")]
    return paged(context, context.say("audit.title"), lines, page, ["audited", user_id, tool])


def _line(context: CommandContext, row: AuditRow) -> str:
    who = _member(context, row.user_id)
    if row.outcome == "CHANGE":
        return " · ".join(filter(None, [f"<t:{row.at}:f>", who, row.tool and f"`{row.tool}`", row.detail]))
    where = f"<#{row.conversation_id}>" if row.channel_id else row.conversation_id and context.say("list.dm")
    tool = f"`{row.tool}`" if row.tool else context.say("audit.unknown_tool")
    arguments = literal(row.detail, SHOWN_ARGUMENT_CHARACTERS)
    if not arguments and (known := context.tools.get(row.tool)) and not known.public:
        arguments = context.say("audit.no_arguments")
    outcome = catalogue(context.language).get(f"outcome.{row.outcome}") or f"⚠️ {literal(row.outcome, 64)}"
    cells = [f"<t:{row.at}:f>", who, where, tool, arguments, outcome, row.ms and f"{row.ms} ms"]
    return " · ".join(str(cell) for cell in cells if cell)


def _member(context: CommandContext, user_id: int) -> str:
    return f"<@{user_id}>" if user_id else context.say("audit.terminal")


@slash(admins)
async def usage(context: CommandContext) -> Screen:
    return await usage_page(context)


@action(admins, in_place=True)
async def usage_page(context: CommandContext, page: str = "0") -> Screen:
    server, ledger = context.server, context.store.ledger
    today = context.bot.app.today(server)
    rows = await ledger.usage_since(server.id, today - timedelta(days=USAGE_DAYS - 1))
    lines = [context.say("usage.row", member=_member(context, row.user_id), **row._asdict()) for row in rows]
    budget = (
        f"{server.settings.daily_tokens:,}"
        if server.settings.daily_tokens
        else context.say("settings.no_limit")
    )
    title = context.say(
        "usage.title", days=USAGE_DAYS, today=await ledger.tokens_on(server.id, today), budget=budget
    )
    return paged(context, title, lines or [context.say("audit.none")], page, ["usage_page"])
