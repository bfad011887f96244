"""The `Sources` button: the exact passages, in private, for whoever may read them now."""

from contextlib import suppress
from dataclasses import dataclass

from bot.access.labelled import Locked
from bot.discord.commands.context import CommandContext, anyone
from bot.discord.commands.declaring import action
from bot.discord.ui.screens import Screen
from bot.features.documents import passages
from bot.features.documents.citations import cited_in, source_of
from bot.locales import literal
from bot.store.database import Database

_TABLE_RULE = "|-: \t"


@dataclass
class SourcesButton:
    db: Database

    @action("sources", anyone)
    async def show(self, context: CommandContext, argument: str) -> Screen:
        refs = {passage_id: ref for ref, passage_id in cited_in(argument).items()}
        stored = await passages.fetch(self.db, context.server.id, list(refs))
        blocks = []
        for labelled in stored:
            with suppress(Locked):
                passage = await labelled.open_for(context.viewer)
                quoted = "\n".join(
                    f"> {literal(line)}" for line in passage.text.splitlines() if line.strip(_TABLE_RULE)
                )
                blocks.append(f"**[{refs[passage.id]}] {source_of(passage, context.language)}**\n{quoted}")
        if len(blocks) < len(stored):
            blocks.append(context.say("docs.source_locked"))
        if len(stored) < len(refs):
            blocks.append(context.say("docs.source_gone"))
        return Screen("\n\n".join(blocks))
