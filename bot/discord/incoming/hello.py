"""What a bare mention gets: a few questions that this person can really ask here."""

from collections.abc import Mapping
from operator import attrgetter

from bot.access.viewer import Viewer
from bot.agent.feature_tool import FeatureTool
from bot.agent.titles import tool_title
from bot.agent.toolbox import Toolbox
from bot.discord.ui.forms import summary
from bot.locales import catalogue, say
from bot.store.servers import Server
from tools import Tool

EXAMPLES = 3


def example_questions(toolbox: Toolbox, server: Server, viewer: Viewer, language: str) -> str:
    """Returns a few questions as a Markdown list, with the company's own tools and data first."""
    usable = {tool.name: tool for tool in toolbox.offer(server, viewer).usable}
    built_in = toolbox.registry.tools(extensions=False)
    own = [_of_tool(tool, language) for name, tool in usable.items() if name not in built_in]
    on_data = list(dict.fromkeys(one for hooks in toolbox.hooks for one in hooks.examples(viewer, language)))
    general = _of_built_in(usable, language)
    examples = [*own[:1], *on_data[:1], *own[1:], *on_data[1:], *general, say(language, "example.no_tool")]
    return "\n".join(f"- {example}" for example in examples[:EXAMPLES])


def _of_tool(tool: Tool, language: str) -> str:
    return say(language, "example.own_tool", tool=tool_title(language, tool), does=summary(language, tool))


def _of_built_in(usable: Mapping[str, Tool], language: str) -> list[str]:
    """Returns the sentence `example.NAME` of each: locked tools first, then the features', then the rest."""
    sentences = catalogue(language)
    names = (key.removeprefix("example.") for key in sentences if key.startswith("example."))
    tools = [usable[name] for name in names if name in usable]
    of_features = sorted(
        (one for one in tools if isinstance(one, FeatureTool)), key=attrgetter("public", "name")
    )
    others = [one for one in tools if not isinstance(one, FeatureTool)]
    return [sentences[f"example.{tool.name}"] for tool in [*of_features, *others]]
