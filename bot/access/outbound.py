"""Whether a call could carry restricted data to somewhere new, and so needs the asker's click."""

from bot.access.labels import Label
from tools import Tool


def could_leak(tool: Tool, read: Label) -> bool:
    """`read` is what the model had read when it wrote the call."""
    if tool.mcp_server:
        return any(not str(source).startswith(f"{tool.mcp_server}__") for source in read.restricted)
    return tool.outbound and bool(read.restricted)
