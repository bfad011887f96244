"""Importing a staff file.

`staging` runs `worker` as a process of its own, which takes the file through `sheets` (bytes to
rows), `columns` (which column is what), `people` (rows to people), `comparing` (who is still there) and
`index` (people to search terms).
"""

from bot.features.directory.importing.refusal import MAX_BYTES, ImportRefused, check_size
from bot.features.directory.importing.staging import StagedImport, stage_import

__all__ = ["MAX_BYTES", "ImportRefused", "StagedImport", "check_size", "stage_import"]
