"""What a plugin imports: `@tool`, `ToolError`, `ToolContext` and `File`."""

from tools.base import File, Tool, ToolContext, ToolError
from tools.decorator import tool

__all__ = ["File", "Tool", "ToolContext", "ToolError", "tool"]
