"""What a feature adds to the bot.

The folder `memory` has a `feature.py` with the class `MemoryFeature`. If it also has an `on_discord.py`, the
bot calls `build(feature, discord)` there. The terminal never imports that file, as discord.py loads slowly.
"""

from collections.abc import Sequence

from bot.agent.core import Core
from bot.agent.hooks import Hooks
from bot.agent.library import DocumentLibrary
from bot.store.records import Records
from bot.store.settings import Setting
from tools import Tool


class Feature:
    """What one feature adds. A subclass builds its parts from the core, and sets those that it has."""

    tools: Sequence[Tool] = ()
    records: Sequence[Records] = ()  # its tables, and how they are erased
    settings: Sequence[Setting] = ()  # its options of /settings
    hooks = Hooks()
    library: DocumentLibrary | None = None  # it becomes `Core.library`

    def __init__(self, core: Core) -> None:
        pass

    async def after_terminal_answer(self, server_id: int) -> list[str]:
        """Returns lines to print in the operator's conversation."""
        return []

    async def faults(self) -> list[str]:
        """Returns what `deskhand doctor` is to report as failed, each with how to mend it."""
        return []

    async def close(self) -> None:
        """Ends what it has started."""
