"""The spreadsheets that came with a question, for a tool to query."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.agent.turn import Attachments, Question
from bot.store.sheets.jobs import Sheets


@dataclass(frozen=True)
class AttachmentsWithSheets(Attachments):
    sheets: Sequence[tuple[str, Sheets]] = ()  # each whole, with its file's name


def attached_sheets(question: Question) -> Sequence[tuple[str, Sheets]]:
    return question.attachments.sheets if isinstance(question.attachments, AttachmentsWithSheets) else ()
