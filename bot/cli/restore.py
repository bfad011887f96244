"""`deskhand restore`: puts a backup in the database's place, less what was erased since."""

import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from bot.app import open_features
from bot.config.settings import Settings
from bot.store.connection import StorageError
from bot.store.files import DatabaseRefused, back_up, check_backup, draft_of, prepare, put_in_place, sole_bot
from bot.store.restoring import Repeated, Replaced, read_replaced, repeat_erasures, rules_of
from bot.store.store import Store, database_file
from bot.terminal.front import printable, server_name
from bot.terminal.session import Stop, confirm, load_settings

_SUBJECTS = {
    "person": "the person {id}",
    "history": "the history of the channel {id}",
    "channels": "the deleted channel {id}",
    "server": "the whole server, with its documents and directory",
}


async def main(options: Namespace) -> int:
    settings, source = load_settings(), Path(options.file)
    path, live = settings.database_path, database_file(settings)
    if not source.is_file():
        raise Stop(f"There is no file {source}.")
    if path.exists() and source.samefile(path):
        raise Stop(f"{source} is the database itself. Name a backup.")
    backup = replace(live, path=str(source))
    check_backup(backup)
    with (
        sole_bot(path),
        draft_of(Path(f"{path.resolve()}.erasing")) as draft,
        draft_of(Path(f"{path.resolve()}.restored")) as clean_copy,
    ):
        back_up(backup, draft)
        async with open_features(settings.model_copy(update={"database_path": draft})) as (core, _):
            await _bring_up_to_date(core.store, settings)
        Path(f"{draft}.lock").unlink(missing_ok=True)  # left by looking for a bot on a large draft
        saved = time.strftime("%Y-%m-%d %H:%M", time.localtime(source.stat().st_mtime))
        await confirm(f"Replace {path} with {source}, which was saved on {saved}?", options)
        back_up(replace(live, path=str(draft)), clean_copy)  # a copy has no trace of deleted rows
        prepare(replace(live, path=str(clean_copy)))
        kept = put_in_place(clean_copy, live)
    print(f"Restored {path} from {source}. Requests that waited for approval are void.")
    if kept:
        print(f"The database that it replaced is now {kept}. Delete that once you are sure.")
    return 0


async def _bring_up_to_date(backup: Store, settings: Settings) -> None:
    """Repeats erasures in a copy of the backup, and says what restoring that copy will change."""
    await backup.erase.resume()
    if replaced := await _read_replaced(backup, settings):
        _print_erasures(backup, replaced, await repeat_erasures(backup, replaced))
        restored_rules = await rules_of(backup)
        lost, back = replaced.rules - restored_rules, restored_rules - replaced.rules
        _print_rules(backup, "These rules are not in the backup. To keep one, run it again in Discord:", lost)
        _print_rules(backup, "These rules of the backup come back. Undo any that you do not want:", back)
        if not lost and not back:
            print("The backup has the same permission and approval rules.")
    for part in backup.parts:
        await part.restored()


async def _read_replaced(backup: Store, settings: Settings) -> Replaced | None:
    """Reads the current database, or else says why it cannot."""
    path = settings.database_path
    cause = f"There is no database at {path}."
    if path.exists() and path.stat().st_size:
        try:
            async with open_features(settings) as (core, _):
                return await read_replaced(core.store, backup)
        except (DatabaseRefused, StorageError) as error:
            cause = str(error)
    print(f"Could not repeat erasures or compare rules, as the current database cannot be read.\n  {cause}")
    print("Whatever was erased since the backup comes back: repeat any `deskhand forget`.")
    return None


def _print_erasures(backup: Store, replaced: Replaced, repeated: Repeated) -> None:
    lines = [
        f"{server_name(backup, one.server_id)}: {_SUBJECTS[one.cause].format(id=one.subject_id)}"
        for one in repeated.erasures
    ]
    if repeated.expired_rows:
        lines.append(f"Records that have outlived the retention: {repeated.expired_rows:,}")
    if repeated.deleted_rows:
        lines.append(f"Facts and reminders that were removed or have ended: {repeated.deleted_rows:,}")
    if lines:
        print("What was erased since the backup is erased again:", *lines, sep="\n  ")
    if not replaced.grew_from_backup:
        print("The current database did not grow from this backup, so it may not know of every erasure.")
        print("Repeat any other `deskhand forget` since the backup.")
    print("Documents and a staff directory that were removed by themselves come back.")


def _print_rules(backup: Store, heading: str, rules: set[tuple[int, str]]) -> None:
    if rules:
        lines = (f"{server_name(backup, server_id)}: {printable(rule)}" for server_id, rule in sorted(rules))
        print(heading, *lines, sep="\n  ")
