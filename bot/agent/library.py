"""What other code may ask of the documents, without importing that feature."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from bot.access.labelled import Labelled
from bot.access.viewer import Viewer


class FoundPassage(NamedTuple):
    collection: str
    document: str
    text: str


class DocumentLibrary(Protocol):
    """Adds, removes and searches. Whoever asks for a change has checked that `user_id` may make it."""

    async def add(
        self,
        server_id: int,
        collection: str,
        files: Mapping[str, bytes],
        user_id: int,
        readers: int | None = None,
    ) -> None:
        """Adds or replaces documents by name, and audits that. If one is unreadable, it raises Refused first.

        `readers` is the role that may read a new collection. With none, that is locked.
        """

    async def remove(self, server_id: int, collection: str, name: str, user_id: int) -> bool:
        """Erases a document, and audits that. Returns whether there was one."""

    async def search(self, viewer: Viewer, query: str, most: int) -> Sequence[Labelled[FoundPassage]]:
        """Finds the best passages that the viewer may read. A turn uses `search_documents`, past the gate."""
