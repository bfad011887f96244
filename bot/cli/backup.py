"""`deskhand backup`: a consistent copy of the database, also while the bot runs."""

from argparse import Namespace
from pathlib import Path

from bot.store.database import Database
from bot.store.store import database_file
from bot.terminal.session import Stop, load_settings


async def main(options: Namespace) -> int:
    settings = load_settings()
    source, target = settings.database_path, Path(options.file)
    if not source.exists():
        raise Stop(f"There is no database at {source}. Run this in the bot's folder, or set DATABASE_PATH.")
    async with Database.open(database_file(settings)) as db:
        try:
            await db.back_up(target)
        except OSError as error:
            raise Stop(f"Cannot write {target}: {error.strerror}") from None
    print(f"Copied {source} to {target}.")
    return 0
