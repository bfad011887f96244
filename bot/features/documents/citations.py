"""The model cites `[ref]`; code says what each one is, from what was really retrieved."""

import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple
from urllib.parse import quote

from bot.access.labelled import Returned
from bot.access.rules import OPERATOR
from bot.agent.hooks import FinishedTurn
from bot.features.documents import brackets
from bot.features.documents.closest import closest_passage, closest_sentence
from bot.features.documents.terms import POSITION_BITS, StoredPassage
from bot.locales import literal, say
from bot.store.history import Button
from tools import Tool
from tools.text import shorten

MAX_ARGUMENT_CHARACTERS = 90  # Discord takes 100 for a button's id
MAX_BUTTONS = 4
MAX_AFTER_AN_APOLOGY = 3
MAX_PATH, MAX_HEADING, MAX_QUOTE, MAX_LINK = 100, 80, 300, 400  # characters


class Cited(NamedTuple):
    """What a button holds of one source."""

    ref: int
    passage_id: int  # 0 for an attached file
    question_id: int = 0  # for a query: its SQL is stored with that question's answer, and goes with it
    checksum: int = 0  # of the SQL


class Citations:
    """Numbers the passages of one turn, and rewrites the answer's citations of them."""

    def __init__(self) -> None:
        self._refs: dict[tuple[int, str, str], int] = {}  # by the passage's id, document and query
        self._passages: dict[int, StoredPassage] = {}  # by ref
        self._guessed: dict[int, Tool] = {}  # the refs that only the first look found, with its tool
        self._needs_quote = False

    @property
    def is_in_use(self) -> bool:
        return bool(self._refs)

    def ref_for(self, passage: StoredPassage) -> int:
        ref = self._refs.setdefault((passage.id, passage.document, passage.query), len(self._refs) + 1)
        self._passages[ref] = passage
        self._guessed.pop(ref, None)
        return ref

    def take_guess(self, tool: Tool, found: Sequence[StoredPassage], needs_quote: bool) -> None:
        self._guessed = dict.fromkeys(list(map(self.ref_for, found)), tool)
        self._needs_quote = needs_quote

    def drop_guess(self) -> None:
        self._passages = {ref: one for ref, one in self._passages.items() if ref not in self._guessed}
        if not self._passages:
            self._refs.clear()
        self._guessed = {}

    def shown(self, text: str) -> str:
        return brackets.rewritten(text, self._passages, "[{}]".format)

    def replayed(self, text: str) -> str:
        """Takes the refs out, as a later turn numbers its own passages."""
        return brackets.rewritten(text, self._passages, lambda ref: "")

    def cited(self, shown: str) -> list[Returned]:
        return list(map(_returned, self._cited(shown).values()))

    def add_sources(self, turn: FinishedTurn) -> None:
        """Adds a line for each source of the answer, and the buttons that show the passages."""
        language, in_terminal = turn.caller.language, turn.caller.person is OPERATOR
        if sources := self._cited(turn.text):
            turn.notes.extend(_lines(sources, language, in_terminal))
        elif turn.failure:
            guesses_last = sorted(self._passages.items(), key=lambda one: one[0] in self._guessed)
            sources = dict(guesses_last[:MAX_AFTER_AN_APOLOGY])
            lines = _lines(sources, language, in_terminal)
            turn.notes.extend([say(language, "docs.found_instead"), *lines] if lines else [])
        elif sources := self._closest(turn):
            (passage,) = sources.values()
            turn.closest.append(_returned(passage))
            turn.notes.append(say(language, "docs.closest", source=source_of(passage, language, in_terminal)))
        if self._needs_quote and sources and not turn.failure:
            sentence = closest_sentence(turn.text, turn.question.words, next(iter(sources.values())))
            quoted = (shorten if in_terminal else literal)(sentence, MAX_QUOTE)
            turn.notes.append(say(language, "docs.quote", sentence=quoted))
        turn.used.extend(self._guessed[ref] for ref in sources if ref in self._guessed)
        for number, argument in enumerate(islice(_arguments(sources, turn.question.message.id), MAX_BUTTONS)):
            label = say(language, "button.more_sources" if number else "button.sources")
            turn.buttons.append(Button(label, "sources", argument))

    def _cited(self, text: str) -> dict[int, StoredPassage]:
        return {ref: self._passages[ref] for ref in sorted(brackets.refs_in(text, self._passages))}

    def _closest(self, turn: FinishedTurn) -> dict[int, StoredPassage]:
        """Finds the passage that an answer drew on. Beside a tool's result, a guess is an unlikely one."""
        candidates = {
            ref: passage
            for ref, passage in self._passages.items()
            if passage.text and not (ref in self._guessed and turn.caller.rounds)
        }
        ref = closest_passage(turn.text, turn.question.words, candidates)
        if not ref and self._needs_quote and turn.text:  # that model was given nothing else
            ref = next(iter(candidates), None)
        for queried, table in reversed(self._passages.items()):  # a total comes from the query, not from rows
            if table.query and (not ref or candidates[ref].document == table.document):
                return {queried: table}
        return {ref: candidates[ref]} if ref else {}


def source_of(passage: StoredPassage, language: str, in_terminal: bool = False) -> str:
    """Says where a passage is. The terminal shows no Markdown, so nothing is escaped there."""
    quoted = shorten if in_terminal else literal
    if passage.editor_id is not None:
        key = "saved.source" if passage.editor_id else "saved.source_without_editor"
        editor = passage.editor_id if in_terminal else f"<@{passage.editor_id}>"
        return say(
            language, key, question=quoted(passage.outline, MAX_PATH), editor=editor, date=passage.updated
        )
    path = passage.path
    if len(path) > MAX_PATH and "/" in path:  # its end says most
        path = "…" + path[1 - MAX_PATH :]
    name, link = quoted(path, MAX_PATH), quote(passage.link, safe="%/:?#&=+,;@~!$")
    link = link if link.lower().startswith(("https://", "http://")) and len(link) <= MAX_LINK else ""
    page = say(language, "docs.page", page=passage.page) if passage.page else ""
    place = [page, quoted(passage.heading, MAX_HEADING)]
    parts = [name, *place, link] if in_terminal else [f"[{name}](<{link}>)" if link else name, *place]
    return " · ".join(filter(None, parts))


def _returned(passage: StoredPassage) -> Returned:
    return Returned(passage.document, str(passage.lock))


def _lines(sources: dict[int, StoredPassage], language: str, in_terminal: bool) -> list[str]:
    """Writes the source lines. Passages of one place share a line."""
    refs: dict[str, str] = {}
    for ref, passage in sources.items():
        place = source_of(passage, language, in_terminal)
        refs[place] = f"{refs.get(place, '')}[{ref}]"
    return [f"{together} {place}" for place, together in refs.items()]


def cited_in(argument: str) -> list[Cited]:
    """Reads a button's argument."""
    sources = (map(int, cited.split(".")) for cited in argument.split(","))
    return [
        Cited(ref, document << POSITION_BITS | position, *query)
        for ref, document, position, *query in sources
    ]


def checksum_of(sql: str) -> int:
    return zlib.crc32(sql.encode(errors="replace"))


def _arguments(cited: dict[int, StoredPassage], question_id: int) -> Iterator[str]:
    """Yields each button's argument. It holds its passages' numbers, so it needs no row of its own."""
    argument = ""
    for ref, passage in cited.items():
        source = "{}.{}.{}".format(ref, *divmod(passage.id, 1 << POSITION_BITS))
        if passage.query:
            source += f".{question_id}.{checksum_of(passage.query)}"
        if len(argument) + len(source) >= MAX_ARGUMENT_CHARACTERS:
            yield argument
            argument = ""
        argument = f"{argument},{source}" if argument else source
    if argument:
        yield argument
