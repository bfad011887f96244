"""How a request and its outcome read."""

import json
from contextlib import suppress
from typing import Any

from bot.agent.titles import tool_title
from bot.discord.ui.forms import form
from bot.features.approvals.store import ApprovalRequest, State
from bot.locales import literal, say
from tools import Tool
from tools.base import Json


def definition_of(tool: Tool) -> Json:
    """Returns what a form is drawn from, as it comes back from the store."""
    kept = {name: getattr(tool, name) for name in ("title", "labels", "parameters", "mcp_server")}
    return dict(json.loads(json.dumps(kept, default=dict)))


def role_text(language: str, server_id: int, role_id: int) -> str:
    return say(language, "approval.anyone" if role_id == server_id else "approval.role", role=role_id)


def title(language: str, request: ApprovalRequest) -> str:
    return tool_title(language, _as_confirmed(request))


def filled_form(language: str, request: ApprovalRequest) -> str:
    return form(language, _as_confirmed(request), request.arguments)


def heading(language: str, request: ApprovalRequest) -> str:
    return say(language, "approval.heading", asker=request.author_id, title=title(language, request))


def status(language: str, request: ApprovalRequest) -> str:
    """Says how a request ended, in words that suit the asker and the approvers alike."""
    return say(language, f"ended.{request.state}", asker=request.author_id, decider=request.decider_id)


def ending(language: str, request: ApprovalRequest) -> str:
    """Tells the approvers whose request it was, and how it ended."""
    return f"{heading(language, request)}\n{status(language, request)}"


def detail_lines(request: ApprovalRequest) -> list[str]:
    """Shows a result or a reason as it came, as plain text: no model is there to put it into words."""
    if not (detail := request.detail):
        return []
    lines = detail.splitlines()
    if request.state is State.DONE:
        with suppress(ValueError, AttributeError):
            lines = [f"{name}: {_plain(value)}" for name, value in json.loads(detail).items()]
    label = say(request.language, "approval.reason" if request.state is State.REJECTED else "approval.result")
    return [label, *(f"> {literal(line)}" for line in lines if line.strip())]


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _as_confirmed(request: ApprovalRequest) -> Tool:
    """Returns a tool that is only for showing, as the real one may have changed or gone."""
    never_called: Any = None
    return Tool(request.tool, "", validate=never_called, run=never_called, **request.definition)
