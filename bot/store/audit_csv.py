"""The audit as a file for a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from datetime import datetime
from zoneinfo import ZoneInfo

from bot.store.audit import AuditRow

COLUMNS = ("time", "server", "channel", "member", "tool", "outcome", "detail", "subjects", "ms")
LOCKED = "(locked)"


def csv_header() -> str:
    """Returns the header, behind the mark by which Excel knows UTF-8."""
    return "\ufeff" + _line(COLUMNS)


def csv_line(row: AuditRow, zone: ZoneInfo) -> str:
    ids = (str(one or "") for one in (row.server_id, row.conversation_id, row.user_id))
    detail = LOCKED if row.detail is None else row.detail
    subjects = " | ".join(row.subjects + [LOCKED] * row.locked_subjects)
    texts = map(_as_text, (*ids, row.tool, row.outcome, detail, subjects))
    return _line((datetime.fromtimestamp(row.at, zone).isoformat(), *texts, row.ms))


def _as_text(cell: str) -> str:
    """Keeps a spreadsheet from running a formula or rounding an id, also where it splits at semicolons."""
    cell = re.sub(r"([;\t\r\n][\s\"]*)(?=[=+\-@])", r"\1'", cell)
    return f"'{cell}" if re.match(r"[\s=+\-@＝＋－＠\d]", cell) else cell


def _line(cells: Iterable[object]) -> str:
    csv.writer(text := io.StringIO()).writerow(cells)
    return text.getvalue()
