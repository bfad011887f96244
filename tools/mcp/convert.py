"""From MCP's terms to ours: a tool's name, and its result as text."""

import hashlib
import json
import re

from mcp import types

from tools.text import json_or_text

_MAX_NAME = 64


def tool_name(server: str, name: str) -> str:
    """Makes a name that providers take. Rules hold it, so it depends on no other tool of the server."""
    whole = f"{server}__{name}"
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", whole)
    if plain == whole and len(whole) <= _MAX_NAME:
        return whole
    return f"{plain[: _MAX_NAME - 7]}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def result_text(result: types.CallToolResult) -> str:
    """Writes a result as text. What is not text is only named."""
    parts = [_block_text(block) for block in result.content]
    texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
    if result.structured_content is not None and not _only_repeats(result.structured_content, texts):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(filter(None, parts)) or "[no content]"


def _only_repeats(structured: object, texts: list[str]) -> bool:
    """Says whether the structured result only repeats the texts, perhaps wrapped as {"result": …}."""
    values = [json_or_text(text) for text in texts]
    forms = [*texts, *values, texts, values] if texts else []
    wrapped = list(structured.values()) if isinstance(structured, dict) else []
    return structured in forms or (len(wrapped) == 1 and wrapped[0] in forms)


def _block_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ResourceLink():
            return " ".join(filter(None, [f"[link: {block.name}]", block.uri, block.description]))
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"[resource: {resource.uri}]\n{resource.text}"
        case types.EmbeddedResource(resource=resource):
            return f"[resource: {resource.uri}, {resource.mime_type or 'binary'}, cannot be shown]"
        case _:
            return f"[{block.type}: {block.mime_type}, cannot be shown]"
