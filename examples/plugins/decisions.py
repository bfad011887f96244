"""A team's decision log. Copy this file to `plugins/`; it keeps `decisions.jsonl` beside `.env`."""

import json
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from tools import ToolContext, ToolError, tool

LOG = Path("decisions.jsonl")
MAX_SHOWN = 20


@tool(writes=True, max_concurrent=1)
def record_decision(
    decision: Annotated[str, Field(min_length=1, max_length=500)], context: ToolContext
) -> str:
    """Add a decision to the team's log. Use only when someone asks to record one.

    Args:
        decision: What was decided and why, in the asker's own words.
    """
    entry = {
        "server": context.server_id,
        "date": datetime.now(context.timezone).date().isoformat(),
        "by": context.user_name,
        "decision": decision,
    }
    with LOG.open("a", encoding="utf-8") as log:
        log.write(json.dumps(entry, ensure_ascii=False) + "\n")
    return "Recorded."


@tool
def find_decisions(context: ToolContext, words: str = "") -> dict[str, Any]:
    """Search the team's decision log, newest first. Use when someone asks what was decided, or when.

    Args:
        words: Words that must all appear. Leave out for the latest decisions.
    """
    if not LOG.exists():
        raise ToolError("No decision has been recorded yet.", code="LOG_EMPTY")
    with LOG.open(encoding="utf-8") as log:
        entries = [json.loads(line) for line in log if line.strip()]
    matches = [
        entry
        for entry in reversed(entries)
        if entry.pop("server") == context.server_id
        and all(word in entry["decision"].casefold() for word in words.casefold().split())
    ]
    return {"matches": matches[:MAX_SHOWN], "total": len(matches)}
