"""A change to a collection, in the audit."""

from collections.abc import Iterable

from bot.access.labels import Label
from bot.features.documents.terms import Collection
from bot.locales import literal
from bot.store.audit import AuditLog

MAX_NAMES_CHARACTERS = 300


async def record_change(
    audit: AuditLog,
    collection: Collection,
    user_id: int,
    verb: str,
    documents: Iterable[str],
    readers: int | None = None,
) -> None:
    """Writes a row that only the collection's readers see. `readers` are given for a new one."""
    names, server_id, lock = list(documents), collection.server_id, collection.lock
    opened_to = {None: "", server_id: " → @everyone"}.get(readers, f" → <@&{readers}>")
    detail = f"/docs {verb} ({len(names)}) {literal(', '.join(names), MAX_NAMES_CHARACTERS)}{opened_to}"
    await audit.record_change(server_id, user_id, detail, lock.subject, Label.of(lock))
