"""What other code may ask of the documents, without importing that feature."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from bot.access.labelled import Labelled
from bot.access.viewer import Viewer
from bot.agent.events import Result
from bot.store.servers import Server


class FoundPassage(NamedTuple):
    collection: str
    document: str
    text: str


class DocumentLibrary(Protocol):
    """Adds, removes and searches. Whoever asks for a change has checked that `user_id` may make it."""

    # The action that opens the form `Save as answer`. Its arguments are the ids of
    # the question's channel, of the question, and of the answer, which is in the button's own thread.
    # An id of 0 leaves its field empty.
    save_action: str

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

    def has_documents(self, server_id: int) -> bool: ...

    def editor_roles(self, server: Server, locks: Collection[str] | None = None) -> set[int]:
        """Returns the roles that, besides admins, edit the collections with these locks, or else any."""

    def was_searched(self, results: Sequence[Result]) -> bool:
        """Whether one of a turn's calls looked into the documents."""

    def texts_given(self, results: Sequence[Result]) -> list[str]:
        """Returns the passages, and the cells of queried tables, that a turn's calls gave the model."""

    async def vectors(self, texts: list[str]) -> Sequence[Sequence[float]]:
        """Returns a vector for each text, or none at all if no embedder gives them soon."""
