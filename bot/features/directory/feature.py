"""All that the staff directory adds."""

from bot.agent.core import Core
from bot.features.base import Feature
from bot.features.directory.hooks import DirectoryHooks
from bot.features.directory.store import Directory
from bot.features.directory.tools import directory_tools
from bot.store.settings import Setting

DIRECTORY_ROLE = Setting("directory_role", "role")


class DirectoryFeature(Feature):
    settings = (DIRECTORY_ROLE,)

    def __init__(self, core: Core) -> None:
        self.directory = directory = Directory(core.store.db)
        self.tools, self.records = directory_tools(directory), [directory, directory.links]
        self.hooks = DirectoryHooks(directory)
