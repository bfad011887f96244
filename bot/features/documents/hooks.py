"""The documents' part in every turn."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bot.access.rules import Resource
from bot.access.viewer import Viewer
from bot.agent.caller import Caller
from bot.agent.finder import FoundTools
from bot.agent.hooks import FinishedTurn, Guess, Hooks, Turn
from bot.features.documents.citations import Citations
from bot.features.documents.first_look import FirstLook
from bot.features.documents.store import Library
from bot.features.documents.tools import collection_names
from bot.locales import literal, say
from bot.store.servers import Server
from tools import Tool

TOOL_NAMES = ("search_documents", "read_document", "query_table")
GUIDANCE = (
    "Take this team's rules and facts from its documents{names}, never from general knowledge. "
    "Prefer the rule in force to an archived one. Cite the refs that you use, like [1]."
)


@dataclass
class DocumentHooks(Hooks):
    library: Library
    first_look: FirstLook

    def resources(self, server: Server) -> Mapping[str, Resource]:
        return self.library.resources(server.id)

    def hidden_tools(self, server: Server, viewer: Viewer) -> Sequence[str]:
        if not (readable := self.library.readable(viewer).values()):
            return TOOL_NAMES
        return () if any(collection.spreadsheets for collection in readable) else ["query_table"]

    def examples(self, viewer: Viewer, language: str) -> Iterator[str]:
        if not self._may_search(viewer):
            return
        for collection in self.library.readable(viewer).values():
            if viewer.place.channel_id and viewer.is_restricted(collection.lock):
                yield say(language, "example.documents")
            else:
                yield say(language, "example.collection", name=literal(collection.name))

    async def brief(self, turn: Turn) -> None:
        caller = turn.caller
        if turn.question.attachments.sheets:
            self._offer_query_table(caller)
        if self._may_search(caller.viewer):
            turn.tool_guidance.append(GUIDANCE.format(names=collection_names(self.library, caller)))

    async def guess(self, turn: Turn) -> Guess | None:
        return await self.first_look.guess(turn) if self.library.collections(turn.caller.server.id) else None

    def editor(self, caller: Caller) -> Citations | None:
        citations = caller.state(Citations)
        return citations if citations.is_in_use else None

    async def after_turn(self, turn: FinishedTurn) -> None:
        if citations := self.editor(turn.caller):
            citations.add_sources(turn)

    def _offer_query_table(self, caller: Caller) -> None:
        """Offers `query_table` for this turn, where it is hidden as the asker's collections have no table."""
        viewer, tool = caller.viewer, caller.viewer.subjects()["query_table"]
        is_hidden = tool.name in self.hidden_tools(caller.server, viewer)
        if is_hidden and isinstance(tool, Tool) and viewer.may_use(tool):
            caller.state(FoundTools)[tool.name] = tool

    def _may_search(self, viewer: Viewer) -> bool:
        return bool(self.library.readable(viewer)) and viewer.may_use(viewer.subjects()["search_documents"])
