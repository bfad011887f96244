"""Cuts an answer into messages that fit Discord and still read well.

A cut depends only on the text near it, so finished parts stay as they are while an answer streams.
"""

import re

from tools.text import HAN

FENCE = "```"
_CLOSE = "\n" + FENCE
# As on Discord, three backticks open or close a block wherever they stand on a line.
_BLOCK = re.compile(r"```(?P<language>[\w+#.-]{1,20}\r?\n)?.*?(?P<close>```|\Z)", re.DOTALL | re.ASCII)
_UNBREAKABLE = re.compile(
    r"""(?P<ticks>``?) [^\n]+? (?P=ticks)                              # inline code
    | \[ [^\[\]\n]* \] \( (?: [^\s()] | \([^\s()]*\) )* \)             # masked link
    | < (?: [@\#/] | a?: | t: | https?:// ) [^<>\n]+ >                 # mention, command, emoji, time
    | https?:// [^\s<>`，。！？；、）]+
    | (?P<mark>\*\*|\|\||~~) [^\n]{1,200}? (?P=mark)                   # bold, spoiler, strikethrough
    """,
    re.VERBOSE,
)
# Best first: paragraph, line, sentence, word or clause, Chinese character. The cut follows the match.
_PROSE_BREAKS = [
    re.compile(pattern)
    for pattern in (
        r"(?=\n\r?\n)",
        r"(?=\n)",
        r"(?<!\d)[.!?][\"'”’)]*(?=\s)|[。！？；]+[”’」』）]*",
        r"(?=[ \t\u3000])|[，、：]",
        rf"(?=[{HAN}])|[{HAN}](?=\w)",
    )
]
_CODE_BREAKS = [re.compile(r"(?=\n)"), re.compile(r"(?<=\S) ")]
_VISIBLE = re.compile(r"\S|\Z")


def split(text: str, limit: int = 1900) -> list[str]:
    """Cuts a text into non-blank parts of at most `limit` UTF-16 units, each with its code fences closed."""
    text = text.strip()
    if len(text) <= limit:
        whole = _closed(text)
        if _fitting(whole, limit) == len(whole):
            return [whole] if whole else []
    parts: list[str] = []
    start = 0
    while start < len(text):
        # The second half shows where a link or a block that crosses the limit ends.
        window = text[start : start + 2 * limit]
        cut = _prose_cut(window, limit)
        block = _BLOCK.match(text, start + cut)
        # A few words are not worth a message, before a block that must be cut anyway.
        if block and (not cut or (cut <= limit // 20 and len(block.group()) > limit)):
            parts += _split_block(block, limit, lead=window[:cut])
            start = block.end()
        else:
            parts.append(_closed(window[:cut].rstrip()))
            start += cut
        visible = _VISIBLE.search(text, start)
        assert visible
        start = visible.start()
    return parts


def _closed(text: str) -> str:
    """Closes the code block that a text leaves open, if any."""
    return text + _CLOSE if text.count(FENCE) % 2 else text


def _prose_cut(window: str, limit: int) -> int:
    """Finds where the first part of `window` ends, or 0 if it opens with a code block that is too long."""
    room = _fitting(window, limit)
    spans: list[tuple[int, int]] = []
    prose_from = 0
    for block in _BLOCK.finditer(window):
        if block.start() >= room:
            break
        needed = block.group() if block["close"] else block.group() + _CLOSE
        through = window[: block.start()] + needed
        if _fitting(through, limit) < len(through):
            # Also for a block that will prove too long: its length is unknown while it streams.
            return block.start()
        spans += [found.span() for found in _UNBREAKABLE.finditer(window, prose_from, block.start())]
        spans.append(block.span())
        prose_from = block.end()
    if room == len(window):
        return room
    spans += [found.span() for found in _UNBREAKABLE.finditer(window, prose_from)]
    return _best_cut(window, room, _PROSE_BREAKS, spans)


def _split_block(block: re.Match[str], limit: int, lead: str) -> list[str]:
    """Cuts a code block into several, each with the language and the indentation. `lead` opens the first."""
    language = block["language"] or ""
    code = block.group()[len(FENCE + language) :].removesuffix(block["close"]).rstrip()
    opening = FENCE + (language or "\n")
    room = limit - len(opening + _CLOSE)
    parts, start = [], 0
    while start < len(code):
        window = code[start : start + limit]
        cut = _fitting(lead + window, room) - len(lead)
        if cut < len(window):
            cut = _best_cut(window, cut, _CODE_BREAKS, [])
        if window[:cut].strip():
            parts.append(lead + opening + window[:cut].removeprefix("\n") + _CLOSE)
            lead = ""
        start += cut
    return [*parts, lead.rstrip()] if lead else parts


def _best_cut(window: str, room: int, breaks: list[re.Pattern[str]], spans: list[tuple[int, int]]) -> int:
    """Finds the last cut of the best kind within `room`, outside `spans` unless one fills the part."""
    # A byte for each position: 1 where a cut may fall.
    allowed = bytearray(b"\0" + b"\1" * room).ljust(len(window) + 1, b"\0")
    for start, end in spans:
        if start or end <= room:
            allowed[start + 1 : end] = bytes(end - start - 1)
    # An early paragraph break is not worth a nearly empty message, so first look past a third.
    for earliest in (room // 3, 0):
        for pattern in breaks:
            cuts = [found.end() for found in pattern.finditer(window, earliest, room + 2)]
            if cut := next((cut for cut in reversed(cuts) if allowed[cut]), 0):
                return cut
    from wcwidth import iter_graphemes

    position = cut = 0
    for grapheme in iter_graphemes(window[: room + 1]):
        position += len(grapheme)
        if allowed[position]:
            cut = position
    return cut or max(allowed.rfind(1), 1)


def _fitting(text: str, units: int) -> int:
    """Counts the leading characters of `text` that fit in so many UTF-16 units."""
    head = text.encode("utf-16-le", "surrogatepass")[: 2 * units].decode("utf-16-le", "surrogatepass")
    return len(head) if text.startswith(head) else len(head) - 1
