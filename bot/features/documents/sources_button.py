"""The `Sources` button: the exact passages and queries, in private, for whoever may read them now."""

from dataclasses import dataclass

from bot.access.labelled import Locked
from bot.discord.commands.context import CommandContext, anyone
from bot.discord.commands.declaring import action
from bot.discord.ui.screens import Screen
from bot.features.documents import passages
from bot.features.documents.citations import Cited, checksum_of, cited_in, source_of
from bot.locales import literal
from bot.store.encoding import load_rounds
from bot.store.store import Store
from tools.base import Json

_TABLE_RULE = "|-: \t"


@dataclass
class SourcesButton:
    store: Store

    @action("sources", anyone)
    async def show(self, context: CommandContext, argument: str) -> Screen:
        blocks, notes = [], set()
        for cited in cited_in(argument):
            try:
                if block := await self._block(context, cited):
                    blocks.append(block)
                else:
                    notes.add("docs.source_gone" if cited.passage_id else "docs.query_gone")
            except Locked:
                notes.add("docs.source_locked")
        return Screen("\n\n".join([*blocks, *map(context.say, sorted(notes, reverse=True))]))

    async def _block(self, context: CommandContext, cited: Cited) -> str:
        """Returns a source's name and text, or nothing if it has gone. Raises Locked."""
        query = await self._query(context, cited) if cited.question_id else {}
        source, text = literal(query.get("document", ""), 100), ""
        if cited.passage_id:
            if not (stored := await passages.fetch(self.store.db, context.server.id, [cited.passage_id])):
                return ""
            passage = await stored[0].open_for(context.viewer)
            source, text = source_of(passage, context.language), passage.text
        if query:
            sql = query["sql"].replace("``", "`\u200b`\u200b")  # or it could end its block
            shown = f"```sql\n{sql}\n```"
        elif cited.question_id:
            shown = context.say("docs.query_gone")
        else:
            lines = (line for line in text.splitlines() if line.strip(_TABLE_RULE if "|" in line else None))
            shown = "\n".join(f"> {literal(line)}" for line in lines)
        return f"**[{cited.ref}] {source}**\n{shown}" if source else ""

    async def _query(self, context: CommandContext, cited: Cited) -> Json:
        """Finds the arguments of a query among the calls that are stored with its answer. Raises Locked."""
        viewer = context.viewer
        if private := await self.store.private.answer(context.server.id, cited.question_id):
            rounds = (await private.open_for(viewer)).rounds
        else:
            public = await self.store.history.listed(context.server, viewer.place, [cited.question_id])
            rounds = load_rounds("".join(message.rounds for message in await public.open_for(viewer)))
        calls = (call.arguments for calls in rounds for call in calls if call.name == "query_table")
        for arguments in calls:
            if "document" in arguments and checksum_of(str(arguments.get("sql"))) == cited.checksum:
                return arguments
        return {}
