"""What the status and the alerts add on Discord."""

from bot.background import Chore
from bot.discord.parts import DiscordCore, DiscordPart
from bot.features.status.alerts import Alerts
from bot.features.status.commands import StatusCommands
from bot.features.status.feature import StatusFeature
from bot.features.status.heartbeat import BEAT_EVERY_S, Heartbeat
from bot.features.status.overview import Overview
from bot.features.status.watching import BUDGETS_EVERY_S, LOOK_EVERY_S, Watcher


def build(feature: StatusFeature, discord: DiscordCore) -> DiscordPart:
    core, store = discord.core, discord.core.store
    watcher = Watcher(core.settings, store, core.profiles, core.toolbox.registry)
    overview = Overview(core.settings, store.db, core.toolbox)
    heartbeat = Heartbeat(core.settings.database_path, overview.for_operator)
    alerts = Alerts(
        core.health, store.servers, overview, discord.notices, discord.serving, watcher.own_causes
    )
    chores = [
        Chore(alerts.run),
        Chore(watcher.look, LOOK_EVERY_S),
        Chore(watcher.check_budgets, BUDGETS_EVERY_S),
        Chore(heartbeat.beat, BEAT_EVERY_S),
    ]
    return DiscordPart([StatusCommands(overview, watcher)], [heartbeat], chores, hooks=watcher)
