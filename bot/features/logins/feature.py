"""Logins add no tool and no slash command: only their table."""

from bot.agent.core import Core
from bot.features.base import Feature
from bot.store.logins import Logins


def build(core: Core) -> Feature:
    return Feature(records=[Logins(core.store.db)])
