"""The commands that belong to no feature, each with what it needs."""

from bot.agent.core import Core
from bot.discord.commands.answers import AnswerButtons
from bot.discord.commands.asking import AskCommands
from bot.discord.commands.audit import AUDIT_ROLE, AuditCommands
from bot.discord.commands.forget import ForgetCommands
from bot.discord.commands.history import HistoryCommands
from bot.discord.commands.panel import Panel
from bot.discord.commands.permissions import PermissionCommands
from bot.discord.commands.settings import SettingsCommands
from bot.discord.commands.tools import ToolsCommands
from bot.discord.commands.usage import UsageCommands
from bot.discord.parts import DiscordCore


def builtin_commands(core: Core, discord: DiscordCore) -> list[object]:
    store = core.store
    return [
        AnswerButtons(store.private, discord.questions),
        AskCommands(core.toolbox, discord.questions, discord.inbox),
        AuditCommands(store.audit, core.profiles),
        ForgetCommands(store, discord.questions),
        HistoryCommands(store),
        PermissionCommands(store.servers),
        Panel(store.servers),
        SettingsCommands(store, core.profiles, [*core.server_settings, AUDIT_ROLE]),
        ToolsCommands(core.toolbox),
        UsageCommands(store.usage, core.profiles),
    ]
