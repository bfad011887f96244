"""`/docs answer`, and `Save as answer` on a message or a solved case."""

import asyncio
from dataclasses import dataclass, field

import discord
from discord.app_commands import Range

from bot.discord.commands.context import CommandContext, admins, anyone
from bot.discord.commands.declaring import action, message_command, slash
from bot.discord.ui.screens import Control, Screen
from bot.features.documents.commands import DOCS, who_reads, with_readers
from bot.features.documents.editing import (
    changeable,
    check_is_editor,
    collection_to_change,
    suggest_changeable,
)
from bot.features.documents.providing import SAVE_ACTION
from bot.features.documents.saved.answers import MAX_ANSWER, MAX_QUESTION, save
from bot.features.documents.saved.drafts import AnswerDraft
from bot.features.documents.store import Library
from bot.features.documents.terms import MAX_COLLECTION_NAME, checked_collection_name
from bot.locales import Refused, literal
from tools.text import shorten

MAX_OFFERED = 25  # collections, which is all that a list holds
MAX_READERS_CHARACTERS = 3500  # of the 4,000 that a form's note holds


@dataclass
class AnswerCommands:
    library: Library
    _saving: asyncio.Lock = field(default_factory=asyncio.Lock)  # or one question could get two answers

    @slash("answer", anyone, DOCS, suggest={"collection": suggest_changeable})
    async def answer(
        self,
        context: CommandContext,
        question: Range[str, 1, MAX_QUESTION],
        answer: Range[str, 1, MAX_ANSWER],
        collection: str,
    ) -> Screen:
        server_id, editor_id = context.server.id, context.member.id
        collection = checked_collection_name(collection)
        async with self._saving:
            if not admins(context):
                collection_to_change(self.library, context, collection)
            destination = await self.library.destination(server_id, collection, None)
            name, replaced = await save(self.library, destination, question, answer, editor_id)
            await self.library.settle()
        saved_in = self.library.collections(server_id)[collection]
        await self.library.audit(saved_in, editor_id, "answer", [name])
        key = "saved.replaced" if replaced else "saved.added"
        news = context.say(key, question=literal(name), collection=collection)
        return await with_readers(self.library, context, saved_in, [news])

    @message_command("saved.title", anyone, defers=False)
    async def from_message(self, context: CommandContext, message: discord.Message) -> None:
        draft = self._new_draft(context)
        await draft.take_message(message)
        await self._open_form(context, draft)

    @action(SAVE_ACTION, anyone, defers=False)
    async def from_case(self, context: CommandContext, *ids: str) -> None:
        draft = self._new_draft(context)
        await draft.take_case(*map(int, ids))
        await self._open_form(context, draft)

    @action("answer_saved", anyone)
    async def submitted(self, context: CommandContext) -> Screen:
        question, answer, collection = context.filled_in
        return await self.answer(context, question, answer, collection)

    def _new_draft(self, context: CommandContext) -> AnswerDraft:
        check_is_editor(self.library, context)
        if not admins(context) and not changeable(self.library, context):
            raise Refused("saved.no_collection")
        return AnswerDraft(context)

    async def _open_form(self, context: CommandContext, draft: AnswerDraft) -> None:
        collection, readers = self._choice_of_collection(context)
        fields = {
            context.say("saved.question"): _text(
                "question", shorten(draft.question, MAX_QUESTION), MAX_QUESTION
            ),
            context.say("saved.answer"): _text("answer", draft.answer[:MAX_ANSWER], MAX_ANSWER),
            context.say("saved.collection"): collection,
        }
        warning = [context.say("saved.from_closed_place")] if draft.is_from_closed_place else []
        note = "\n".join([*warning, context.say("saved.will_be_read"), *readers])
        await context.show_form("answer_saved", context.say("saved.title"), fields, note)

    def _choice_of_collection(self, context: CommandContext) -> tuple[Control, list[str]]:
        """Returns the field, and who reads each collection in it. Of several, none is picked beforehand."""
        if not (collections := changeable(self.library, context)):
            name: Control = discord.ui.TextInput(custom_id="collection", max_length=MAX_COLLECTION_NAME)
            return name, [context.say("saved.new_collection")]
        readers: dict[str, str] = {}
        for one in list(collections.values())[:MAX_OFFERED]:
            if len("\n".join([*readers.values(), who := who_reads(context, one)])) <= MAX_READERS_CHARACTERS:
                readers[one.name] = who
        options = [discord.SelectOption(label=name, default=len(collections) == 1) for name in readers]
        more = [context.say("saved.more_collections")] if len(readers) < len(collections) else []
        picker: Control = discord.ui.Select(custom_id="collection", options=options, required=True)
        return picker, [*readers.values(), *more]


def _text(field_id: str, text: str, most: int) -> Control:
    style = discord.TextStyle.paragraph
    return discord.ui.TextInput(custom_id=field_id, style=style, default=text or None, max_length=most)
