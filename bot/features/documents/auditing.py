"""A change to a collection, in the audit."""

from collections.abc import Iterable

from bot.access.labelled import Returned
from bot.access.labels import Lock
from bot.access.rules import Place
from bot.features.documents.store import Destination
from bot.store.audit import AuditLog

MAX_NAMED = 20


async def record_change(
    audit: AuditLog, where: Destination, user_id: int, command: str, documents: Iterable[str]
) -> None:
    """The names of the collection and its documents show only to its readers."""
    names, lock = list(documents), str(Lock("docs", where.name))
    readers = {None: "", where.server_id: " @everyone"}.get(where.readers, f" <@&{where.readers}>")
    row_id = await audit.record(
        Place(where.server_id), user_id, "", "CHANGE", f"{command} ({len(names)}){readers}"
    )
    await audit.amend(
        row_id, "CHANGE", 0, [Returned(f"{where.name}/{name}", lock) for name in names[:MAX_NAMED]]
    )
