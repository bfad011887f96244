"""Which of a model's streamed text may be shown: not its reasoning, and not calls written as markup."""

import re

_THINK, _END_THINK, _END_CALL = "<think>", "</think>", "</tool_call>"
_TAGS = (
    _THINK,
    _END_THINK,
    "<tool_call>",
    _END_CALL,
    "<｜DSML｜",
    "<｜｜DSML｜",
    "</｜DSML｜",
    "</｜｜DSML｜",
)
_TAG = re.compile("(" + "|".join(map(re.escape, _TAGS)) + ")")
_TAG_STARTS = frozenset(tag[:length] for tag in _TAGS for length in range(1, len(tag)))
_SURROGATE = re.compile("[\ud800-\udfff]")


def _mended(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class VisibleText:
    """Feed it the pieces of one reply; `text` is what may be shown so far."""

    def __init__(self, starts_in_thought: bool = False) -> None:
        self.text = ""
        self.held = starts_in_thought  # all of `text` may yet turn out to be reasoning
        self.restarts = 0  # how often a lone closing tag has shown that it was
        self.had_markup = False
        self._hidden_until: tuple[str, ...] = ()
        self._tag_start = ""

    @property
    def hiding(self) -> bool:
        return bool(self._hidden_until)

    def feed(self, piece: str) -> None:
        piece, self._tag_start = self._tag_start + piece, ""
        if _SURROGATE.search(piece):  # some endpoints cut an emoji between its two UTF-16 halves
            if "\ud800" <= piece[-1] <= "\udbff":
                self._tag_start = piece
                return
            piece = _mended(piece)
        if "<" not in piece:
            self._add(piece)
            return
        last = piece.rindex("<")
        if piece[last:] in _TAG_STARTS:
            piece, self._tag_start = piece[:last], piece[last:]
        for part in _TAG.split(piece):
            if part in _TAGS:
                self._meet(part)
            else:
                self._add(part)

    def end(self, whole: bool) -> None:
        """`whole` is false for a reply that was cut off or went on to call tools."""
        if whole:
            self._add(_mended(self._tag_start))
        elif self.held:
            self.text = ""
        self.held = False

    def _add(self, text: str) -> None:
        if not self._hidden_until:
            self.text += text if self.text else text.lstrip()

    def _meet(self, tag: str) -> None:
        if self._hidden_until == (_END_THINK,):
            if tag == _END_THINK:
                self._hidden_until = ()
        elif not self.held and not self._hidden_until and self._in_code():
            self._add(tag)  # an answer about such tags
        elif tag == _END_THINK:
            self.text, self.held, self.had_markup, self._hidden_until = "", False, False, ()
            self.restarts += 1
        elif tag == _END_CALL:
            self._hidden_until = ()
        elif self._hidden_until:
            return
        elif tag == _THINK:
            self._hidden_until = (_END_THINK,)
            if self.held:
                self.text, self.held = "", False
        else:
            self.had_markup, self._hidden_until = True, (_END_CALL, _END_THINK)

    def _in_code(self) -> bool:
        parts = self.text.split("```")
        return len(parts) % 2 == 0 or parts[-1].rpartition("\n")[2].count("`") % 2 == 1
