"""Repeats in a backup the erasures of the database that it is about to replace."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from bot.access.rules import Rule
from bot.clock import id_days_ago
from bot.store.erasing import PastErasure
from bot.store.records import LISTED
from bot.store.servers import Server
from bot.store.store import Store

_AUDIT_ROW = "SELECT id, at, user_id, tool FROM audit"


class UsedIds(NamedTuple):
    """The ids that a table has given out."""

    highest: int
    still_there: list[int]


@dataclass(frozen=True)
class Replaced:
    """What a restore needs to know of the database that it replaces."""

    grew_from_backup: bool
    erasures: set[PastErasure]
    servers: list[Server]
    chosen_retention: dict[int, int]  # in days, for the servers where an admin has set it
    used_ids: dict[str, UsedIds]  # of the tables whose rows stay deleted
    rules: set[tuple[int, str]]


class Repeated(NamedTuple):
    """What went from the backup."""

    erasures: list[PastErasure]  # those that found anything
    expired_rows: int
    deleted_rows: int  # forgotten facts and the like


async def read_replaced(store: Store, backup: Store) -> Replaced:
    chosen_retention = await store.db.run(
        "SELECT id, settings ->> 'retention_days' AS days FROM servers WHERE days NOT NULL"
    )
    return Replaced(
        grew_from_backup=await _grew_from(store, backup),
        erasures=await store.erase.past(),
        servers=list(store.servers.known.values()),
        chosen_retention=dict(chosen_retention),
        used_ids={t.name: await _used_ids(store, t.name) for t in store.erase.tables if t.stays_deleted},
        rules=await rules_of(store),
    )


async def repeat_erasures(backup: Store, replaced: Replaced) -> Repeated:
    """Deletes the rows. Their traces stay in the file until it is copied."""
    found_any = []
    # One that the backup knows of came before it, so all that the backup has of its subject is newer.
    for erasure in sorted(replaced.erasures - await backup.erase.past()):
        if await backup.erase.repeat(erasure):
            found_any.append(erasure)
        if erasure.until_id and (server := backup.servers.known.get(erasure.server_id)):
            await backup.servers.mark_erased(server, [erasure.subject_id], erasure.until_id)
    expired_rows = 0
    for current in replaced.servers:
        server = backup.servers.known.setdefault(current.id, Server(current.id))
        await _carry_marks(backup, server, current, replaced.grew_from_backup)
        expired_rows += await _carry_retention(backup, server, current, replaced)
    deleted_rows = await _delete_again(backup, replaced.used_ids) if replaced.grew_from_backup else 0
    return Repeated(found_any, expired_rows, deleted_rows)


async def rules_of(store: Store) -> set[tuple[int, str]]:
    """Lists all rules, each as a server's id and the slash command that sets it."""
    servers = store.servers.known.values()
    permissions = {(server.id, _as_command(server.id, rule)) for server in servers for rule in server.rules}
    return permissions | {rule for part in store.parts for rule in await part.rules_as_commands()}


async def _grew_from(store: Store, backup: Store) -> bool:
    """Tells by the backup's last audit row. A database that was begun afresh has other rows under its ids."""
    last = await backup.db.run(f"{_AUDIT_ROW} ORDER BY id DESC LIMIT 1")
    return not last or last == await store.db.run(f"{_AUDIT_ROW} WHERE id = ?", (last[0][0],))


async def _used_ids(store: Store, table: str) -> UsedIds:
    ((highest,),) = await store.db.run("SELECT max(seq) FROM sqlite_sequence WHERE name = ?", (table,))
    return UsedIds(highest or 0, [row[0] for row in await store.db.scan(f"SELECT id FROM {table}")])


async def _delete_again(backup: Store, used_ids: dict[str, UsedIds]) -> int:
    count = 0
    for table, used in used_ids.items():
        sql = f"DELETE FROM {table} WHERE id <= :highest AND id NOT {LISTED} RETURNING 1"
        count += len(await backup.db.run(sql, {"highest": used.highest, "ids": json.dumps(used.still_there)}))
    return count


async def _carry_marks(backup: Store, server: Server, current: Server, grew_from_backup: bool) -> None:
    """Copies what must not be fetched again, and the switches of `/history`."""
    for subject_id, until_id in current.erased_until.items():
        if subject_id != server.id:  # that one is retention's
            await backup.servers.mark_erased(server, [subject_id], until_id)
    taken_away = server.recording.keys() - current.recording.keys() if grew_from_backup else set()
    for subject_id in taken_away | current.recording.keys():
        await backup.servers.set_recording(server, subject_id, current.recording.get(subject_id))


async def _carry_retention(backup: Store, server: Server, current: Server, replaced: Replaced) -> int:
    """Keeps the retention that an admin chose, and erases what it has ended. Returns how many rows went.

    A database that was begun afresh has the default, which must not cut a backup that kept more.
    """
    oldest_id = current.erased_until.get(server.id, 0) if replaced.grew_from_backup else 0
    if days := replaced.chosen_retention.get(server.id):
        await backup.servers.configure(server, retention_days=days)
        oldest_id = max(oldest_id, id_days_ago(days))
    await backup.servers.mark_erased(server, [server.id], oldest_id)
    return await backup.erase.older_than(server.id, oldest_id)


def _as_command(server_id: int, rule: Rule) -> str:
    if rule.kind == "enabled":
        command = f"{'enable' if rule.value else 'disable'} tool:{rule.subject}"
    elif rule.kind == "public":
        command = f"results tool:{rule.subject} visibility:{'public' if rule.value else 'private'}"
    else:
        mention = f"<@&{rule.target_id}>" if rule.kind == "role" else f"<@{rule.target_id}>"
        target = "@everyone" if rule.target_id == server_id else mention
        command = f"{'allow' if rule.value else 'deny'} tool:{rule.subject} target:{target}"
    channel = "" if rule.scope_id == server_id else f" channel:<#{rule.scope_id}>"
    return f"/permissions {command}{channel}"
