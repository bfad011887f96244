"""What a plugin imports: `@tool`, `ToolError`, `ToolContext` and `File`."""

from typing import TYPE_CHECKING

from tools.base import File, Tool, ToolContext, ToolError

if TYPE_CHECKING:
    from tools.decorator import tool
else:

    def __getattr__(name: str) -> object:
        """Imports `tool` on first use, as pydantic would slow the start of every child process."""
        if name != "tool":
            raise AttributeError(f"module 'tools' has no attribute {name!r}")
        from tools.decorator import tool

        return tool


__all__ = ["File", "Tool", "ToolContext", "ToolError", "tool"]
