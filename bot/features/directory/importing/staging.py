"""An import, from the file to the moment when it replaces the directory."""

import logging
from dataclasses import asdict, dataclass

from bot.child import Child, ChildFailed
from bot.features.directory.importing.refusal import ImportRefused, check_size
from bot.features.directory.importing.report import ImportReport
from bot.features.directory.links import LinkChanges
from bot.features.directory.store import Directory

log = logging.getLogger(__name__)

MAX_MEMORY_MEGABYTES = 2048
MAX_SECONDS = 120


@dataclass(frozen=True)
class StagedImport:
    """A directory that is written, and that no search sees until `commit`."""

    directory: Directory
    import_id: int
    report: ImportReport
    links: LinkChanges

    async def commit(self) -> None:
        """Replaces the directory. Raises ImportRefused if that has changed, or an hour has passed."""
        if not await self.directory.commit(self.import_id, self.report.people, self.links):
            raise ImportRefused("lapsed")

    async def discard(self) -> None:
        await self.directory.discard(self.import_id)


async def stage_import(
    directory: Directory, server_id: int, filename: str, data: bytes, columns: str = "", encoding: str = ""
) -> StagedImport:
    """Stages a file. `columns` names columns by hand, as in `name=Full Name, phone=Desk, manager=`."""
    check_size(len(data))
    filename = filename.encode(errors="replace").decode()  # a path may hold bytes that are not text
    import_id = await directory.begin(server_id, filename)
    job = {"file": asdict(directory.file), "server_id": server_id, "import_id": import_id}
    # pypinyin's phrases are slow to load, and names need none.
    child = Child(f"{__package__}.worker:job", MAX_MEMORY_MEGABYTES, ImportRefused, PYPINYIN_NO_PHRASES="1")
    try:
        async with child:
            report, links = await child.run(
                data, job | {"columns": columns, "encoding": encoding}, MAX_SECONDS
            )
    except BaseException as error:
        await directory.discard(import_id)
        if isinstance(error, ChildFailed):
            raise _refusal_for(error) from None
        raise
    report["filename"] = filename
    return StagedImport(directory, import_id, ImportReport(**report), LinkChanges(*links))


def _refusal_for(failure: ChildFailed) -> ImportRefused:
    if failure.cause == "too_slow":
        return ImportRefused("too_slow", limit=MAX_SECONDS)
    log.error("The staff import failed: %s", failure)
    return ImportRefused("too_much_memory" if failure.cause == "died" else "failed")
