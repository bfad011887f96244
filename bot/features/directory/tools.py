"""`search_employee`, for those whom an admin allows, and `my_profile`, for whoever is linked."""

from typing import Annotated

from pydantic import Field

from bot.access.labelled import Labelled
from bot.agent.caller import Caller
from bot.agent.feature_tool import feature_tool
from bot.features.directory.results import Results
from bot.features.directory.store import Directory
from tools.base import Json, Tool, ToolError

MAX_FILTER_CHARS = 200


def directory_tools(directory: Directory) -> list[Tool]:
    @feature_tool()
    async def search_employee(
        caller: Caller,
        query: Annotated[str, Field(description="Name, pinyin, staff number, email or job title")] = "",
        department: str = "",
        location: str = "",
        manager: Annotated[str, Field(description="Lists this person's direct reports")] = "",
        offset: Annotated[int, Field(ge=0)] = 0,
    ) -> Labelled[Json]:
        """Look up colleagues in the staff directory: contact details, role, team. Give at least one
        filter. Not for public figures or people outside this organization."""
        given = {"query": query, "department": department, "location": location, "manager": manager}
        filters = {name: text.strip()[:MAX_FILTER_CHARS] for name, text in given.items() if text.strip()}
        if not filters:
            raise ToolError("Give a query, a department, a location or a manager.", "INVALID_ARGUMENTS")
        query, server_id = filters.pop("query", ""), caller.server.id
        while roster := await directory.live(server_id):
            found = await Results(roster, caller.viewer).of_search(query, filters, offset)
            if await directory.live(server_id) == roster:  # else it was replaced meanwhile
                return found
        raise ToolError(
            "No staff directory has been imported. An admin can add one with /directory import.",
            "DIRECTORY_EMPTY",
        )

    @feature_tool(public=True, private_results=True)
    async def my_profile(caller: Caller) -> Labelled[Json]:
        """The asker's own entry in the staff directory, with their manager and direct reports."""
        server_id, user_id = caller.server.id, caller.person.id
        while own := await directory.links.row_of(server_id, user_id):
            found = await Results(own.roster, caller.viewer).of_profile(own, user_id)
            if await directory.live(server_id) == own.roster:
                return found
        raise ToolError(
            "The asker is not linked to the staff directory. An admin can do that with /directory link.",
            "NOT_LINKED",
        )

    return [search_employee, my_profile]
