"""`query_table`, and what a search says of a table that it shows in part."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from bot.access.labelled import Labelled
from bot.access.labels import Label, person_lock
from bot.agent.caller import Caller
from bot.agent.feature_tool import feature_tool
from bot.features.documents.citations import Citations
from bot.features.documents.naming import audited, document_named, is_loosely_named
from bot.features.documents.store import Library
from bot.features.documents.terms import POSITION_BITS, StoredPassage, as_document_name
from bot.store.sheets.jobs import MAX_QUERY_SECONDS, Sheets
from bot.store.sheets.outline import MAX_DESCRIPTION_CHARACTERS, described
from tools import Tool, ToolError
from tools.base import Json

MAX_SQL_CHARACTERS = 4000
_NO_TABLE = (
    "That is no spreadsheet with a table. Name one that search_documents found, or that is attached to this "
    "question. An earlier question's file must be attached again."
)


def table_tool(library: Library) -> Tool:
    @feature_tool(public=True, timeout=3 * MAX_QUERY_SECONDS)
    async def query_table(
        caller: Caller,
        document: Annotated[str, Field(description="The file's name")],
        sql: Annotated[str, Field(max_length=MAX_SQL_CHARACTERS)],
    ) -> Labelled[Json]:
        """Run one SQLite SELECT over all rows of a spreadsheet or CSV that a search found, or that is
        attached to this question. Use it for every count, total or full list. Its tables are t1, t2 and so
        on, with the header's names as columns. Numbers are plain (15% is 15), and dates are YYYY-MM-DD
        (subtract only their julianday). Cite the result's ref, like [1], and tell of any note that affects
        the answer."""
        source, sheets = _attached(caller, document) or await _stored(library, caller, document)
        answer = await sheets.query(sql)
        if "error" in answer:
            tables = json.dumps(described((table, {}) for table in sheets.tables), ensure_ascii=False)
            hint = "Give one SELECT, with names in \"double quotes\" and text in 'single quotes'"
            raise ToolError(f"{answer['error']}. {hint}. The tables: {tables}", "INVALID_ARGUMENTS")
        read = [table for table in sheets.tables if table.name in answer["read"]]
        notes = [f"{table.name}: {note}" for table in read for note in table.notes]
        source = source._replace(outline=", ".join(filter(None, (one.heading for one in read))), query=sql)
        if source.id and read:
            source = source._replace(id=source.id + read[0].first)
        result = {"columns": answer["columns"], "rows": answer["rows"]}
        if answer["cut"]:
            result["cut"] = f"Only the first {len(answer['rows'])} rows are given. Aggregate, or use OFFSET."
        if notes:
            result["notes"] = _fitting(notes)
        result["ref"] = caller.state(Citations).ref_for(source)
        stored = [source] if source.id else []
        return Labelled(result, Label.of(*(one.lock for one in stored)), audited(caller, stored))

    return query_table


def _attached(caller: Caller, typed: str) -> tuple[StoredPassage, Sheets] | None:
    """Finds a file of this question, whose label the turn has already. Its source has the id 0."""
    wanted, files = as_document_name(typed), caller.question.attachments.sheets
    found = [file for file in files if file[0] == typed] or [
        file for file in files if is_loosely_named(as_document_name(file[0]), wanted)
    ]
    if len(found) > 1:
        raise ToolError(
            "Several attached files have that name. Ask to have one renamed.", "INVALID_ARGUMENTS"
        )
    for name, sheets in found:
        return StoredPassage(0, person_lock(caller.person.id), name, None, 0, "", ""), sheets
    return None


async def _stored(library: Library, caller: Caller, typed: str) -> tuple[StoredPassage, Sheets]:
    collection, document = await document_named(library, caller, typed, _NO_TABLE)
    if not (sheets := await library.sheets(document.id, with_image=True)).image:
        raise ToolError(_NO_TABLE, "NOT_FOUND")
    source = StoredPassage(document.id << POSITION_BITS, collection.lock, document.name, None, 0, "", "")
    return source._replace(folder=document.folder, link=document.url or document.source_url), sheets


def _fitting(notes: list[str]) -> list[str]:
    room = MAX_DESCRIPTION_CHARACTERS
    for count, note in enumerate(notes):
        if (room := room - len(note)) < 0:
            return [*notes[:count], f"{len(notes) - count} more columns have cells that are in doubt."]
    return notes


async def partly_shown(library: Library, found: Sequence[StoredPassage]) -> Json:
    """Returns the fields that describe each table of which these passages hold only some rows."""
    shown = Counter((one.document_id, one.document, one.table) for one in found if one.table)
    partial = []
    for (document_id, name, number), count in shown.items():
        for table in (await library.sheets(document_id)).tables:
            if table.number == number and count < table.passages:
                partial.append(
                    (table, {"document": name, "use": "query_table" if table.kinds else "read_document"})
                )
    if not partial:
        return {}
    warning = "The passages show only some rows of these tables. Do not count or add up from them."
    return {"tables_note": warning, "tables": described(partial)}
