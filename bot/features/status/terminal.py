"""`deskhand status`. It never opens the database."""

from argparse import Namespace
from contextlib import suppress

from bot.config.settings import SettingsError
from bot.errors import FAILED
from bot.features.status.heartbeat import is_connected, status_file
from bot.store.files import bot_is_running
from bot.terminal.session import Stop, load_settings


async def main(options: Namespace) -> int:
    try:
        database = load_settings().database_path
    except SettingsError as error:
        raise Stop(str(error)) from None  # with 1: Docker reserves the 2 of other commands
    if not bot_is_running(database):
        print(f"Deskhand is not running on {database}.")
        return FAILED
    connected = is_connected(database)
    print(f"Deskhand is running, {'and' if connected else 'but is not'} connected to Discord.")
    with suppress(FileNotFoundError):
        print(status_file(database).read_text("utf-8", "replace").rstrip())
    return 0 if connected else FAILED
