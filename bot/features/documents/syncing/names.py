"""The names that a source's pages and files get as documents."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from bot.features.documents.terms import as_document_name, digest_of
from bot.sources.base import Entry
from tools.text import shorten

MAX_TITLE = 100
MAX_STEM = 200  # leaves room for the mark that tells namesakes apart


def by_name(entries: Sequence[Entry]) -> dict[str, Entry]:
    """Names each entry by its title or its file. Namesakes go by their path, and failing that get a mark."""
    names = [as_document_name(_own_name(entry)) for entry in entries]
    for longer_name in (_path, _marked_path):
        uses = Counter(names)
        names = [
            name if uses[name] == 1 else as_document_name(longer_name(entry))
            for name, entry in zip(names, entries, strict=True)
        ]
    return dict(zip(names, entries, strict=True))


def _own_name(entry: Entry) -> str:
    title = shorten(entry.title, MAX_TITLE).replace("/", "-")  # a slash would make it a path
    return title or entry.path.rpartition("/")[2]


def _path(entry: Entry) -> str:
    return entry.path


def _marked_path(entry: Entry) -> str:
    extension = PurePosixPath(entry.path).suffix
    stem = entry.path.removesuffix(extension)[:MAX_STEM]
    return f"{stem} ({digest_of(entry.id.encode())[:8]}){extension}"
