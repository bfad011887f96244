"""`deskhand restore`: puts a backup in the database's place, and keeps what it replaces."""

import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from bot.app import open_features
from bot.store.files import back_up, check_backup, draft_of, put_in_place, sole_bot
from bot.store.store import database_file
from bot.terminal.session import Stop, confirm, load_settings


async def main(options: Namespace) -> int:
    settings, source = load_settings(), Path(options.file)
    path, live = settings.database_path, database_file(settings)
    if not source.is_file():
        raise Stop(f"There is no file {source}.")
    if path.exists() and source.samefile(path):
        raise Stop(f"{source} is the database itself. Name a backup.")
    check_backup(backup := replace(live, path=str(source)))
    with sole_bot(path):
        saved = time.strftime("%Y-%m-%d %H:%M", time.localtime(source.stat().st_mtime))
        await confirm(f"Replace {path} with {source}, which was saved on {saved}?", options)
        with draft_of(Path(f"{path.resolve()}.restored")) as draft:
            back_up(backup, draft)
            async with open_features(settings.model_copy(update={"database_path": draft})) as (core, _):
                await core.store.restored()
            kept = put_in_place(draft, live)
    print(f"Restored {path} from {source}. Requests that waited for approval are void.")
    print("Whatever was erased since that backup is back: repeat any `deskhand forget`.")
    if kept:
        print(f"The database that it replaced is now {kept}. Delete that once you are sure.")
    return 0
