"""`deskhand backup`: a consistent copy of the database, also while the bot runs."""

from argparse import Namespace
from pathlib import Path

from bot.store.files import back_up
from bot.store.store import database_file
from bot.terminal.session import Stop, clean_up_on_sigterm, load_settings, require_database


async def main(options: Namespace) -> int:
    settings, target = load_settings(), Path(options.file)
    require_database(settings)
    if target.exists():
        raise Stop(f"Cannot write {target}: File exists")
    clean_up_on_sigterm()
    try:
        back_up(database_file(settings), target)
    except OSError as error:
        raise Stop(f"Cannot write {target}: {error.strerror}") from None
    print(f"Copied {settings.database_path} to {target}.")
    if settings.database_key:
        print("It opens only with DATABASE_KEY. Keep a copy of the key, apart from the backup.")
    return 0
