"""What a bare mention gets: a few questions that this person can really ask here."""

from collections.abc import Iterator

from bot.access.labels import Lock
from bot.access.viewer import Viewer
from bot.agent.titles import tool_title
from bot.agent.toolbox import Toolbox
from bot.discord.ui.forms import summary
from bot.locales import catalogue, literal, say
from bot.store.servers import Server
from tools import Tool

EXAMPLES = 3
# The company's own data first.
_BUILT_IN = (
    "search_employee",
    "read_channel",
    "set_reminder",
    "get_weather",
    "calculate",
    "get_current_time",
)


def example_questions(toolbox: Toolbox, server: Server, viewer: Viewer, language: str) -> str:
    usable = {tool.name: tool for tool in toolbox.offer(server, viewer).usable}
    built_in = toolbox.registry.tools(extensions=False)
    own = [_of_tool(tool, language) for name, tool in usable.items() if name not in built_in]
    documents = list(dict.fromkeys(_of_documents(viewer, language))) if "search_documents" in usable else []
    general = (catalogue(language)[f"example.{name}"] for name in _BUILT_IN if name in usable)
    examples = [
        *own[:1],
        *documents[:1],
        *own[1:],
        *documents[1:],
        *general,
        say(language, "example.no_tool"),
    ]
    return "\n".join(f"- {example}" for example in examples[:EXAMPLES])


def _of_tool(tool: Tool, language: str) -> str:
    return say(language, "example.own_tool", tool=tool_title(language, tool), does=summary(language, tool))


def _of_documents(viewer: Viewer, language: str) -> Iterator[str]:
    """The reply is public, so it names only what every member may read."""
    for name, subject in viewer.subjects().items():
        lock = Lock.parse(name)
        if lock.kind == "docs" and viewer.may_use(subject):
            if viewer.place.channel_id and viewer.is_restricted(lock):
                yield say(language, "example.documents")
            else:
                yield say(language, "example.collection", name=literal(lock.id))
