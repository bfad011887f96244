"""The files of a folder, under the names that they get as documents."""

import os
from collections import Counter
from pathlib import Path

from bot.features.documents.terms import as_document_name
from bot.text.limits import Unreadable, check_size

_LEFT_BY_PROGRAMS = ("thumbs.db", "desktop.ini", "__macosx")


def files_in(folder: Path) -> dict[str, Path]:
    """Lists the files, in subfolders too, or raises OSError. Only namesakes have their path in the name."""

    def fail(error: OSError) -> None:
        raise error  # or its documents would seem to have gone

    paths = []
    for parent, folders, files in os.walk(folder, onerror=fail):
        folders[:] = sorted(filter(_is_wanted, folders))
        paths += [Path(parent, name) for name in sorted(filter(_is_wanted, files))]
    uses = Counter(as_document_name(path.name) for path in paths)

    def name_of(path: Path) -> str:
        name = as_document_name(path.name)
        return name if uses[name] == 1 else as_document_name(path.relative_to(folder).as_posix())

    return {name_of(path): path for path in paths}


def content_of(path: Path, folder: Path) -> bytes:
    """Reads a file, or raises Unreadable or OSError. Refuses a link that leads out of the folder."""
    if not path.is_file() or not path.resolve().is_relative_to(folder.resolve()):
        raise Unreadable("unreadable.not_a_file")
    check_size(path.stat().st_size)
    return path.read_bytes()


def _is_wanted(name: str) -> bool:
    return not name.startswith((".", "~$")) and name.lower() not in _LEFT_BY_PROGRAMS
