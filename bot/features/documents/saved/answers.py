"""A question and its answer, as a document."""

import re
import unicodedata
from datetime import UTC, datetime

from bot.clock import now
from bot.features.documents.store import Library
from bot.features.documents.terms import Destination, Document, Original, as_document_name, digest_of
from bot.locales import Refused, literal
from bot.text.passages import split_plain
from bot.text.reader import Reading
from tools.text import shorten

MAX_QUESTION, MAX_ANSWER = 300, 4000  # characters; a form's field takes no more than the second
MAX_NAME = 100  # characters; `/docs remove` can suggest no longer one
FOLDER = "saved answers"  # it tells the model what they are

# Marks that change a question's meaning, as in C#, 5% and 1.5.
_MEANINGFUL_MARK_OR_ANY = re.compile(r"(%|(?<=[a-z])#(?!\d)|(?<=\d)[-.:/](?=\d))|.", re.DOTALL)


def fingerprint(question: str) -> str:
    """Hashes a question however it is capitalised, spaced or punctuated. With no word, that is empty."""

    def kept(found: re.Match[str]) -> str:
        is_filler = unicodedata.category(found[0])[0] in "PZC" or found[0] in "`~"
        return found[1] or ("" if is_filler else found[0])

    words = _MEANINGFUL_MARK_OR_ANY.sub(kept, unicodedata.normalize("NFKC", question).casefold())
    return words and digest_of(words.encode())


def is_answer_to(document: Document, question: str) -> bool:
    return document.origin == "answer" and document.digest.partition(":")[0] == fingerprint(question)


async def save(
    library: Library, destination: Destination, question: str, answer: str, editor_id: int
) -> tuple[str, bool]:
    """Returns the document's name, and whether it replaced an answer. Follow it with `settle`."""
    question, answer = (text.encode(errors="replace").decode() for text in (shorten(question), answer))
    if not (asked := fingerprint(question)) or not answer.strip():
        raise Refused("saved.empty")
    held = await library.documents(destination.collection_id or 0)
    replaced = next((name for name, document in held.items() if is_answer_to(document, question)), None)
    name = as_document_name(question)
    name = replaced or (name if len(name) <= MAX_NAME else f"{shorten(name, MAX_NAME - 7)} {asked[:6]}")
    if name in held and not replaced:
        raise Refused("saved.name_taken", file=literal(name))
    today = datetime.fromtimestamp(now(), UTC).date().isoformat()
    reading = Reading("", "", len(answer), split_plain(question, answer), 0, [], updated=today)
    digest = f"{asked}:{digest_of(answer.encode())}"
    await library.add(
        destination, name, digest, reading, Original(FOLDER, origin="answer", editor_id=editor_id)
    )
    return name, bool(replaced)
