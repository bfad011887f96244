"""`deskhand directory import`, `list`, `status` and `clear`."""

import json
import sys
from argparse import Namespace
from datetime import datetime
from pathlib import Path

from bot.access.rules import OPERATOR
from bot.features.directory.importing.refusal import ImportRefused, check_size
from bot.features.directory.importing.staging import stage_import
from bot.features.directory.store import Directory
from bot.features.directory.terms import Employee
from bot.store.store import Store, open_store
from bot.terminal.session import Stop, agreed, chosen_server, confirm, load_settings


async def main(options: Namespace) -> int:
    settings = load_settings()
    async with open_store(settings) as store:
        server_id = chosen_server(settings, store, options).id
        verbs = {"import": _import, "list": _list, "status": _status, "clear": _clear}
        try:
            await verbs[options.verb](store, server_id, options)
        except ImportRefused as refusal:
            raise Stop(refusal.message("en", markdown=False)) from None
    return 0


async def _import(store: Store, server_id: int, options: Namespace) -> None:
    file = Path(options.file)
    try:
        check_size(file.stat().st_size)
        data = file.read_bytes()
    except OSError as error:
        raise Stop(f"Cannot read {file}: {error.strerror}") from None
    staged = await stage_import(
        Directory(store.db), server_id, file.name, data, options.columns, options.encoding
    )
    print(staged.report.render("en", markdown=False), flush=True)
    if staged.report.replaced and not options.yes and not await agreed("Replace the current directory?"):
        await staged.discard()
        raise Stop("The directory is unchanged. To replace it without being asked, add --yes.")
    await staged.commit()
    await store.audit.record_change(server_id, OPERATOR.id, f"/directory import ({staged.report.people})")
    print(f"The directory now holds {staged.report.people:,} people.")


async def _list(store: Store, server_id: int, options: Namespace) -> None:
    people = await Directory(store.db).everyone(server_id)
    if options.json:
        print(json.dumps([person._asdict() for person in people], ensure_ascii=False))
    elif people:
        for row in (Employee._fields, *people):
            print(*row, sep="\t")
    else:
        print("There is no directory yet.", file=sys.stderr)


async def _status(store: Store, server_id: int, options: Namespace) -> None:
    if status := await Directory(store.db).status(server_id):
        when = datetime.fromtimestamp(status.imported_at)
        print(f"{status.people:,} people, imported from {status.filename} on {when:%Y-%m-%d %H:%M}.")
    else:
        print("There is no directory yet.")


async def _clear(store: Store, server_id: int, options: Namespace) -> None:
    directory = Directory(store.db)
    if status := await directory.status(server_id):
        await confirm(f"Erase the directory of {status.people:,} people, and its links to members?", options)
    people = await directory.clear(server_id)
    await store.audit.record_change(server_id, OPERATOR.id, f"/directory clear ({people})")
    print(f"Erased {people:,} people.")
