"""An import, from the file to the moment when it replaces the directory."""

import asyncio
import json
import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from bot.features.directory.importing.refusal import MAX_SECONDS, ImportRefused, check_size
from bot.features.directory.importing.report import ImportReport
from bot.features.directory.links import LinkChanges
from bot.features.directory.store import Directory
from tools.child import bare_environment, run_python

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
        """Raises ImportRefused if the directory has changed since the report, or an hour has passed."""
        if not await self._directory.commit(self._import_id, self.people, self._links):
            raise ImportRefused("lapsed")

    async def discard(self) -> None:
        await self._directory.discard(self._import_id)


async def stage_import(
    directory: Directory, server_id: int, filename: str, data: bytes, columns: str = "", encoding: str = ""
) -> StagedImport:
    """`columns` names columns by hand, as in `name=Full Name, phone=Desk, manager=`."""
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
    """The worker gets none of the bot's secrets."""
    environment = bare_environment() | {"PYPINYIN_NO_PHRASES": "1"}
    request = json.dumps(job).encode() + b"\n" + data
    try:
        async with asyncio.timeout(MAX_SECONDS):
            status, output = await run_python(["-m", f"{__package__}.worker"], request, environment)
    except TimeoutError:
        raise ImportRefused("too_slow", limit=MAX_SECONDS) from None
    if status:
        log.error("The staff import ended with status %s", status)
        raise ImportRefused("too_much_memory")
    answer = json.loads(output)
    if "crash" in answer:
        log.error("The staff import failed: %s", answer["crash"])
        raise ImportRefused("failed")
    if "cause" in answer:
        raise ImportRefused(answer["cause"], **answer["values"])
    return answer
