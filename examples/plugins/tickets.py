"""The asker's own tickets, from a help desk's HTTP API. See docs/directory.md.

Copy this file to `plugins/`, and set TICKETS_URL and TICKETS_TOKEN in `.env`. Whose tickets are read is
decided by the asker's link to the staff directory, so the model cannot ask for anyone else's.
"""

import os
from typing import Any, Literal

import aiohttp

from tools import ToolContext, ToolError, tool

MAX_SHOWN = 20
SHOWN_FIELDS = ("id", "subject", "status")


@tool(title={"en": "My tickets", "zh-CN": "我的工单"})
async def my_tickets(context: ToolContext, status: Literal["open", "closed"] = "open") -> dict[str, Any]:
    """List the asker's own help desk tickets."""
    if not context.employee or not context.employee.email:
        raise ToolError(
            "The asker is not linked to a row of the staff directory with an email.", "NOT_LINKED"
        )
    url, token = os.environ.get("TICKETS_URL"), os.environ.get("TICKETS_TOKEN")
    if not url or not token:
        raise ToolError("The operator has not set TICKETS_URL and TICKETS_TOKEN.")
    query = {"requester": context.employee.email, "status": status}
    headers = {"Authorization": f"Bearer {token}", "Accept-Language": context.language}
    try:
        async with aiohttp.request("GET", url, params=query, headers=headers, raise_for_status=True) as reply:
            tickets = await reply.json()
    except aiohttp.ClientError:
        raise ToolError("The help desk did not answer.") from None
    shown = [{field: ticket.get(field) for field in SHOWN_FIELDS} for ticket in tickets[:MAX_SHOWN]]
    return {"tickets": shown, "total": len(tickets)}
