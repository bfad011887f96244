"""Collections, documents and passages, and how each is named."""

import hashlib
import re
import unicodedata
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from bot.access.labels import Lock
from bot.access.rules import Resource
from bot.locales import Refused
from bot.text.keywords import HAN_RUN
from bot.text.reader import READER_VERSION
from tools.text import HAN, shorten

MAX_COLLECTION_NAME = 32
MAX_DOCUMENT_NAME = 255
POSITION_BITS = 20  # a passage's id is its document's id, followed by its position there

_LATIN_WORD = re.compile("[A-Za-z]+")
_SAYS_SOMETHING = re.compile(rf"[^\W\d_]{{2}}|[{HAN}]")

Origin = Literal["added", "source", "answer"]  # who brought a document: a person or plugin, a sync, an editor


class Collection(NamedTuple):
    """A named set of documents with its own readers."""

    id: int
    server_id: int
    name: str
    instance: int = 0  # of its lock
    documents: int = 0
    newest_id: int = 0  # of a document, so that a collection differs once one is replaced
    passages: int = 0
    spreadsheets: int = 0  # documents that can be queried
    editor_role_id: int = 0
    source: str = ""  # the address that it follows

    def goes_with(self, removed_documents: int) -> bool:
        """Says whether it ends with so many of its documents. With a source or editors, it outlives them."""
        return removed_documents == self.documents and not (self.source or self.editor_role_id)

    @property
    def lock(self) -> Lock:
        return Lock("docs", self.name, self.instance)

    @property
    def resource(self) -> Resource:
        return resource_of(self.lock)


class Document(NamedTuple):
    id: int
    name: str
    digest: str
    pages: int
    passages: int
    added_at: int  # when its text was stored, or last changed
    reader_version: str
    updated: str  # the ISO date that the file gives itself, if any
    url: str  # the address that the file gives itself, if any
    folder: str
    source_date: str
    source_url: str
    origin: Origin
    editor_id: int
    entry_id: str
    entry_version: str

    def is_current(self, digest: str) -> bool:
        """Says whether reading the file with this digest again would be of no use."""
        return self.digest == digest and self.reader_version == READER_VERSION


class Original(NamedTuple):
    """Where a document came from. The date and link that the file gives itself go before these."""

    folder: str = ""
    source_date: str = ""  # ISO
    source_url: str = ""
    origin: Origin = "added"
    editor_id: int = 0  # of a saved answer
    entry_id: str = ""  # in its source
    entry_version: str = ""


class Destination(NamedTuple):
    """Where a document is to go, as that was when the rights were checked."""

    server_id: int
    name: str
    collection_id: int | None  # None: it is to be made
    readers: int | None = None  # the role that may read a new one; @everyone has the server's id


class StoredPassage(NamedTuple):
    id: int
    lock: Lock  # of its collection
    document: str
    page: int | None
    part: int
    outline: str
    text: str
    table: int = 0
    folder: str = ""  # in its source
    updated: str = ""  # an ISO date
    link: str = ""  # to the original
    editor_id: int | None = None  # only a saved answer has one, which is 0 once they are erased
    query: str = ""  # the SQL, where it stands for the result of a query on its table

    @property
    def heading(self) -> str:
        return self.outline.rpartition("\n")[2]

    @property
    def document_id(self) -> int:
        return self.id >> POSITION_BITS

    @property
    def path(self) -> str:
        """Its document's name, behind the folder unless it holds that."""
        return self.document if "/" in self.document else str(PurePosixPath(self.folder, self.document))

    @property
    def title(self) -> str:
        return title_of(self.document, self.outline)

    @property
    def searched_text(self) -> str:
        return f"{self.title}\n{self.text}"


def resource_of(lock: Lock) -> Resource:
    return Resource(
        lock.subject, results_follow_readers=True, instance=lock.instance, secret_name=True, listed_first=True
    )


def as_collection_name(typed: str) -> str:
    """Gives a name its one spelling, so that `HR Policies` and `docs:hr-policies` are the same."""
    return "-".join(unicodedata.normalize("NFKC", typed).lower().strip().removeprefix("docs:").split())


def checked_collection_name(typed: str) -> str:
    if not re.fullmatch(rf"[\w-]{{1,{MAX_COLLECTION_NAME}}}", name := as_collection_name(typed)):
        raise Refused("docs.bad_name", most=MAX_COLLECTION_NAME)
    return name


def as_document_name(name: str) -> str:
    """Spells a name alike everywhere: macOS parts accents from their letters, and Linux takes any bytes."""
    return shorten(unicodedata.normalize("NFC", name.encode(errors="replace").decode()), MAX_DOCUMENT_NAME)


def title_of(document: str, outline: str) -> str:
    """Returns what a passage is indexed under. A file's name counts, unless it is a mere number."""
    stem = re.sub("[_-]+", " ", PurePosixPath(document).stem)
    return "\n".join(filter(None, [stem if _SAYS_SOMETHING.search(stem) else "", outline]))


def is_chinese(text: str) -> bool:
    return sum(map(len, HAN_RUN.findall(text))) > len(_LATIN_WORD.findall(text))


def passage_ids(document_id: int) -> range:
    """Returns the ids that a document's passages may have."""
    return range(document_id << POSITION_BITS, (document_id + 1) << POSITION_BITS)


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
