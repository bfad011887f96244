"""A change to a collection, in the audit."""

from collections.abc import Iterable

from bot.access.labels import Label, Lock
from bot.features.documents.store import Destination
from bot.locales import literal
from bot.store.audit import AuditLog

MAX_NAMES_CHARACTERS = 300


async def record_change(
    audit: AuditLog, where: Destination, user_id: int, verb: str, documents: Iterable[str]
) -> None:
    """It names documents, so only the collection's readers see it."""
    names = list(documents)
    readers = {None: "", where.server_id: " → @everyone"}.get(where.readers, f" → <@&{where.readers}>")
    detail = f"/docs {verb} ({len(names)}) {literal(', '.join(names), MAX_NAMES_CHARACTERS)}{readers}"
    lock = Lock("docs", where.name)
    await audit.record_change(where.server_id, user_id, detail, str(lock), Label.of(lock))
