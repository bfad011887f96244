"""An import, from the file to the moment when it replaces the directory."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from bot.child import Child, ChildFailed
from bot.features.directory.importing.refusal import (
    MAX_MEMORY_MEGABYTES,
    MAX_SECONDS,
    ImportRefused,
    check_size,
)
from bot.features.directory.importing.report import ImportReport
from bot.features.directory.links import LinkChanges
from bot.features.directory.store import Directory

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StagedImport:
    """A directory that is written, and that no search sees until `commit`."""

    _directory: Directory
    _import_id: int
    _report: ImportReport
    _links: LinkChanges

    @property
    def replaces(self) -> bool:
        return self._report.replaced > 0

    @property
    def people(self) -> int:
        return self._report.people

    def report(self, language: str, markdown: bool = True) -> str:
        return self._report.render(language, markdown)

    async def commit(self) -> None:
        """Replaces the directory. Raises ImportRefused if that has changed, or an hour has passed."""
        if not await self._directory.commit(self._import_id, self.people, self._links):
            raise ImportRefused("lapsed")

    async def discard(self) -> None:
        await self._directory.discard(self._import_id)


async def stage_import(
    directory: Directory, server_id: int, filename: str, data: bytes, columns: str = "", encoding: str = ""
) -> StagedImport:
    """Stages a file. `columns` names columns by hand, as in `name=Full Name, phone=Desk, manager=`."""
    check_size(len(data))
    filename = filename.encode(errors="replace").decode()  # a path may hold bytes that are not text
    import_id = await directory.begin(server_id, filename)
    job = {"file": asdict(directory.file), "server_id": server_id, "import_id": import_id}
    try:
        answer = await _run_worker(job | {"columns": columns, "encoding": encoding}, data)
    except BaseException:
        await directory.discard(import_id)
        raise
    report = ImportReport(**answer["report"] | {"filename": filename})
    return StagedImport(directory, import_id, report, LinkChanges(*answer["links"]))


async def _run_worker(job: Mapping[str, object], data: bytes) -> Any:
    variables = {"PYPINYIN_NO_PHRASES": "1"}  # they are slow to load, and names need none
    try:
        async with Child(
            f"{__package__}.worker:job", MAX_MEMORY_MEGABYTES, ImportRefused, **variables
        ) as child:
            return await child.run(data, job, MAX_SECONDS)
    except ChildFailed as failure:
        if failure.cause == "too_slow":
            raise ImportRefused("too_slow", limit=MAX_SECONDS) from None
        log.error("The staff import failed: %s", failure)
        raise ImportRefused("too_much_memory" if failure.cause == "died" else "failed") from None
