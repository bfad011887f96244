"""Which of a model's streamed text may be shown: not its reasoning, and not calls written as text."""

import io
import re
from collections.abc import Collection

from bot.llm.wire import markup

_MAY_OPEN_MARKUP = re.compile(r"[<\[{`]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def _mended(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class VisibleText:
    """Filters the pieces of one reply. The work for a piece does not grow with what came before."""

    def __init__(self, starts_in_thought: bool = False, tool_names: Collection[str] = ()) -> None:
        self.held = starts_in_thought  # all of the text may yet turn out to be reasoning
        self.restarts = 0  # how often a lone closing tag has shown that it was
        self._tool_names = tool_names
        self._undecided = ""  # the end of the last piece, which may be the start of a tag
        self._start_over()

    def _start_over(self) -> None:
        self.length = 0
        self.had_markup = False
        self._text = io.StringIO(newline="")
        self._code = _CodeTracker()
        self._hidden_until: tuple[str, ...] = ()
        self._thinking = False
        self._json_start: int | None = None  # from here on, it may be a call

    @property
    def text(self) -> str:
        return self._text.getvalue()

    @property
    def hiding(self) -> bool:
        return bool(self._hidden_until)

    def ready_after(self, shown: int) -> str:
        """Returns what may be shown now, past the first `shown` characters."""
        end = self.length if self._json_start is None else self._json_start
        if self.held or end <= shown:
            return ""
        self._text.seek(shown)
        ready = self._text.read(end - shown)
        self._text.seek(self.length)
        return ready

    def feed(self, piece: str) -> None:
        piece, self._undecided = self._undecided + piece, ""
        half = ""
        if _SURROGATE.search(piece):  # some endpoints cut an emoji between its two UTF-16 halves
            if "\ud800" <= piece[-1] <= "\udbff":
                piece, half = piece[:-1], piece[-1]
            piece = _mended(piece)
        self._undecided = self._scan(piece) + half

    def end(self, whole: bool) -> None:
        """Settles what was held back. `whole` is false for a reply that was cut off or calls tools."""
        if whole:
            self._add(_mended(self._undecided))
        elif self.held:
            self._start_over()
        self.held, self._undecided = False, ""
        start, self._json_start = self._json_start, None
        if start is not None and markup.is_json_call(self.text[start:], self._tool_names):
            self.had_markup = True
            self.length = self._text.truncate(start)

    def _scan(self, piece: str) -> str:
        """Takes in a piece, and returns its end if only more text can tell what that is."""
        done = 0
        for opening in _MAY_OPEN_MARKUP.finditer(piece):
            if opening.start() < done:
                continue
            self._add(piece[done : opening.start()])
            done = opening.start()
            ahead = piece[done : done + markup.MAX_OPENING]
            if tag := markup.TAG.match(ahead):
                self._meet(tag[0])
                done += tag.end()
            elif ahead in markup.TAG_STARTS:
                return ahead
            elif self._may_be_json(ahead):
                if markup.opens_json_call(ahead):
                    self._json_start = self.length
                elif markup.may_open_json_call(ahead):
                    return ahead
        self._add(piece[done:])
        return ""

    def _may_be_json(self, ahead: str) -> bool:
        if not self._tool_names or self._json_start is not None or self.hiding or self._code.inside:
            return False
        return ahead[0] != "`" or not self.length  # a code block after some words is an example

    def _add(self, text: str) -> None:
        if text and not self._hidden_until:
            self.length += self._text.write(text if self.length else text.lstrip())
            self._code.read(text)

    def _meet(self, tag: str) -> None:
        if tag in self._hidden_until:
            self._hidden_until, self._thinking = (), False
        elif self._thinking:
            return
        elif not self.held and not self.hiding and self._code.inside:
            self._add(tag)  # an answer about such tags
        elif tag in markup.REASONING_ENDS:
            self._start_over()
            self.held = False
            self.restarts += 1
        elif self.hiding:
            return
        elif tag in markup.REASONING:
            if self.held:
                self._start_over()
            self.held, self._thinking, self._hidden_until = False, True, (markup.REASONING[tag],)
        elif tag in markup.CALLS:
            self.had_markup, self._hidden_until = True, (markup.CALLS[tag],)
        elif not self.had_markup and tag != markup.COMMON_CALL_END:
            self._add(tag)


class _CodeTracker:
    """Tracks whether the text so far ends inside Markdown code."""

    def __init__(self) -> None:
        self._fenced = self._inline = False
        self._ticks = 0  # in a row

    @property
    def inside(self) -> bool:
        return self._fenced or self._inline

    def read(self, text: str) -> None:
        for position, between in enumerate(text.split("`")):
            if position:
                self._ticks, self._inline = self._ticks + 1, not self._inline
                if self._ticks == len("```"):
                    self._ticks, self._inline, self._fenced = 0, False, not self._fenced
            if between:
                self._ticks = 0
            if "\n" in between:
                self._inline = False
