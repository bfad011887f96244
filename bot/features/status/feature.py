"""What the status adds outside Discord: its setting. Only the running bot is watched."""

from bot.features.base import Feature
from bot.store.settings import Setting

ALERTS_CHANNEL = Setting("alerts_channel", "channel")


class StatusFeature(Feature):
    settings = (ALERTS_CHANNEL,)
