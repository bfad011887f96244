"""`search_employee`: the staff directory, for those whom an admin allows."""

from typing import Annotated

from pydantic import Field

from bot.features.directory.search import EXACT, NEAR, Search, Tier
from bot.features.directory.store import Directory
from tools.base import Json, Tool, ToolContext, ToolError
from tools.decorator import tool

PAGE_SIZE = 10
MAX_FILTER_CHARS = 200


def employee_tool(staff: Directory) -> Tool:
    @tool
    async def search_employee(
        context: ToolContext,
        query: Annotated[str, Field(description="Name, pinyin, staff number, email or job title")] = "",
        department: str = "",
        manager: Annotated[str, Field(description="Lists this person's direct reports")] = "",
        offset: Annotated[int, Field(ge=0)] = 0,
    ) -> Json:
        """Look up colleagues in the staff directory: contact details, role, team. Give at least one
        filter. Not for public figures or people outside this organization."""
        filters = [text.strip()[:MAX_FILTER_CHARS] for text in (query, department, manager)]
        if not any(filters):
            raise ToolError("Give a query, a department or a manager.", "INVALID_ARGUMENTS")
        while (import_id := await staff.live_import(context.server_id)) is not None:
            tiers = await Search(staff, import_id).find(*filters)
            result = await _page(staff, import_id, tiers, offset)
            if await staff.live_import(context.server_id) == import_id:  # else it was replaced meanwhile
                return result
        raise ToolError(
            "No staff directory has been imported. An admin can add one with /directory import.",
            "DIRECTORY_EMPTY",
        )

    return search_employee


async def _page(staff: Directory, import_id: int, tiers: list[Tier], offset: int) -> Json:
    shown: dict[int, str] = {}
    total = 0
    for quality, numbers in tiers:
        start, end = max(offset - total, 0), max(offset + PAGE_SIZE - total, 0)
        shown |= dict.fromkeys(sorted(numbers)[start:end], quality)
        total += len(numbers)
    people = await staff.people(import_id, list(shown))
    matches = [
        {field: value for field, value in people[number]._asdict().items() if value}
        | ({} if quality == EXACT else {"match": quality})
        for number, quality in shown.items()
        if number in people
    ]
    result: Json = {"matches": matches, "total": total}
    if offset + PAGE_SIZE < total:
        result["next_offset"] = offset + PAGE_SIZE
    if NEAR in shown.values():
        result["note"] = "Nobody matches exactly. Say so: these are only spelt or pronounced alike."
    return result
