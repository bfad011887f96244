"""Markdown as its page shows it: without what is unseen, and without markup that says nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from html import unescape

import regex

from bot.text.formats.marks import STRUCK, link, raised, web_address
from bot.text.passages import Page, ParsedFile
from bot.text.tables import RULE
from tools.text import with_newlines

_DATE_FIELDS = ("updated", "lastupdated", "lastmod", "lastmodified", "lastmodifiedat", "modified", "date")
_FRONT_MATTER = regex.compile(
    r"""\A(?P<edge>---|\+\+\+)\ *\n
    (?=(?:(?:\#.*)?\n)*+[\w"'-]+\ *[:=])              # a page may also begin with a rule
    (?:(?:[\w\ ."'-]+[:=].*|[\ \t\#\[\]-].*|)\n)*?
    (?:(?P=edge)|\.\.\.)\ *$""",
    regex.M | regex.X,
)
_FIELD = regex.compile(r"""^([\w -]+?) *[:=] *["']?(.*?)["']? *$""", regex.M)
_CODE_OR_COMMENT = regex.compile(
    r"""(?P<code>
        ^[\ \t>]*+(?P<fence>`{3,}+(?!.*`)|~{3,}+)(?s:.*?)(?:^[\ \t>]*+(?P=fence)[`~]*\ *$|\Z)
      | (?<=^(?![\s<]|[-*+]\ |\d+[.)]\ ).+\n\n)(?:(?:\ {4}|\t).*\n)+   # indented, and not in a list
      | (?<![`\\])(?P<ticks>`++)(?:.|\n(?!\n))+?(?<!`)(?P=ticks)(?!`)
    )
    | ^\ *(?&comment)\ *\n
    | (?P<comment>(?><!--(?s:.*?)-->|\{/\*(?s:.*?)\*/\}|\{%-?\ *comment(?s:.*?)endcomment\ *-?%\}))""",
    regex.M | regex.X,
)
_SET_ASIDE = regex.compile("\ufdd0(\\d+)\ufdd1")  # Unicode keeps these two for a program's own use
_HTML_TAG = regex.compile(r"<(?P<name>[\w-]+)[\s>]|(?P<closes></)(?P<name>[\w-]+)\s*>")
_HEADING_OR_TABLE = regex.compile(r"(?i)\n#|<table[\s>]|\Z")
_NEEDS_HTML_READER = regex.compile(
    r"(?i)<(?:table|script|style)[\s>]|<[\w-]+\s[^<>]*(?:(?<=\s)hidden(?=[=>]|\s+[\w-]+=)|display: *none)"
)
_DEFINITION = regex.compile(
    r"^ {0,3}\[(?!\^)([^\]\n]+)\]: *<?([^\s>]*[/#.:][^\s>]*)>?(?: +[\"'(].*)? *$", regex.M
)
_LINK = regex.compile(
    r"""(?<!\\)(?P<picture>!?)\[(?P<words>(?:[^\[\]]++|\[[^\[\]]*+\])*+)\]  # deeper nesting would be slow
    (?:\((?P<target>(?:[^()\n]++|\([^()\n]*+\))*+)\)|\[(?P<label>[^\[\]]*)\])?""",
    regex.X,
)
_TAGS = (
    "a|abbr|b|big|blockquote|center|code|details|div|em|figcaption|figure|font|i|iframe|img|ins|kbd|li|mark"
    "|object|ol|p|picture|section|small|source|span|strong|sub|summary|sup|track|u|ul|video|hr|h[1-6]"
)
_HTML_LINK = regex.compile(r"""<a\s[^<>]*?href=["']([^"']*)["'][^<>]*>(.*?)</a>""", regex.I | regex.S)
_REWRITES: list[tuple[str, str | Callable[[regex.Match[str]], str]]] = [
    (r"data:[\w/+.;=-]+;base64,[\w+/=%]+(?:\n[A-Za-z0-9+/=]{40,})*+(?:\n[A-Za-z0-9+/=]+(?=[)>\"']))?", ""),
    (r"(?<![\\~])~~(?=[^\s~])(?:(?!~~).|\n(?!\n))++(?<=\S)~~", STRUCK),
    (r"(?is)<(s|del|strike)(?:\s[^<>]*)?>.*?</\1>", STRUCK),
    (r"(?i)<sup>(.*?)</sup>", lambda found: raised(found[1])),
    (r"(?i)<h([1-6])\b[^<>]*>\s*", lambda found: f"\n{'#' * int(found[1])} "),
    (r"(?i)<li>\s*", "\n- "),
    (r"(?i)</(?:p|div|summary|h\d)>|<br ?/?>", "<br>"),
    (r"(?<!^ *\|.*)<br>\n?", "\n"),  # a table's row stays on one line
    (rf"(?i)</?(?:{_TAGS})(?:\s+(?:[\w-]+\s+)*[\w-]+=[^<>]*)? ?/?>| ?\{{#[\w-]+\}}", ""),
    (r"(?<=\A|\n\n)(?:[-_] *){3,}$|^(?:\* *){3,}$", ""),
    (r"(?<![\\\d*])\*\*(?!\*\*)((?:[^\n|]|\n(?![\n|]))+?)\*\*(?!\*)", r"\1"),
    (r"(?<![^\s(|\[“\"])([*_])(?=[^\s*_])([^\n|]{1,1000}?)(?<=[^\s\\_*])\1(?![^\s.,;:!?)|\]”\"])", r"\2"),
    (r"(?<=\S) {2,}|\\$", " "),
    (r"(?<!\\)\\([-!$%&()*+.<=>\[\]_~])", r"\1"),
    (r"&(?!#124;|vert;)#?\w+;", lambda found: unescape(found[0])),
]


def to_document(text: str) -> ParsedFile:
    text = with_newlines(regex.sub("[\ufdd0\ufdd1]", "", text)).lstrip("\n")
    top = found[0] if (found := _FRONT_MATTER.match(text)) else ""
    fields = {regex.sub("[ _-]", "", name.lower()): value for name, value in _FIELD.findall(top)}
    text, title = _as_shown(text.removeprefix(top) + "\n"), fields.get("title", "").strip("|>-")
    if title and f"# {title}\n" not in text:
        text = f"# {title}\n{text}"
    updated = next(filter(None, (_iso_date(fields.get(name, "")) for name in _DATE_FIELDS)), "")
    return ParsedFile([Page(None, text)], title, updated, web_address(fields.get("url", "")))


def _iso_date(value: str) -> str:
    if found := regex.match(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)", value):
        with suppress(ValueError):
            return date(*map(int, found.groups())).isoformat()
    return ""


def _as_shown(text: str) -> str:
    """Tidies a text while its code, which must stay as it is, is set aside."""
    code: list[str] = []

    def set_aside(found: regex.Match[str]) -> str:
        if not found["code"]:
            return ""
        code.append(found["code"])
        return f"\ufdd0{len(code) - 1}\ufdd1"

    text = _CODE_OR_COMMENT.sub(set_aside, text)
    text = _with_html_read(text)
    text = _with_needed_links(_HTML_LINK.sub(r"[\2](\1)", text))
    for pattern, replacement in _REWRITES:
        text = regex.sub(pattern, replacement, text, flags=regex.M)
    text = "\n".join(
        regex.sub("-{4,}", "---", line) if RULE.fullmatch(line) else line for line in text.split("\n")
    )
    return _SET_ASIDE.sub(lambda found: code[int(found[1])], text)


def _with_html_read(text: str) -> str:
    """Has the reader of HTML convert a text's tables, and drop its scripts and hidden elements."""
    pieces, done = [], 0
    for start, end in sorted(_html_parts(text)):
        if start >= done:  # and not within the part before
            from bot.text.formats import html

            shown = html.to_document(text[start:end]).pages[0].text
            pieces += [text[done:start], f"\n\n{shown}\n\n" if shown else ""]
            done = end
    return "".join([*pieces, text[done:]])


def _html_parts(text: str) -> Iterator[tuple[int, int]]:
    """Yields where each such element begins and ends. A table that is never closed ends with its last row."""
    unclosed: dict[str, list[int]] = defaultdict(list)
    for tag in _HTML_TAG.finditer(text):
        starts = unclosed[tag["name"].lower()]
        if not tag["closes"]:
            starts.append(tag.start())
        elif starts and _NEEDS_HTML_READER.match(text, start := starts.pop()):
            yield start, tag.end()
    tables, end = set(unclosed["table"]), 0
    for start in unclosed["table"]:
        if start >= end:  # its rows go no further than a heading or a table that is closed
            later = (found.start() for found in _HEADING_OR_TABLE.finditer(text, start))
            end = next(place for place in later if place not in tables)
            if (last_row := text[start:end].lower().rfind("</tr>")) > 0:
                yield start, start + last_row + len("</tr>")


def _with_needed_links(text: str) -> str:
    """Leaves of a picture its description, and of a link its words and any address that works elsewhere."""
    targets = {label.lower(): target for label, target in _DEFINITION.findall(text)}
    used = {"//", "comment"}  # such definitions are a way to write a comment

    def shown(found: regex.Match[str]) -> str:
        words, target = _LINK.sub(shown, found["words"]), found["target"]
        if target is None:
            label = (found["label"] or found["words"]).lower()
            if label not in targets or found.string.startswith(":", found.end()):
                return found[0].replace(found["words"], words, 1)
            used.add(label)
            target = targets[label]
        elif not regex.fullmatch(r"""\S*(?: +["'].*)?|.*[/.#].*""", target):
            return found[0]  # words in brackets, and more in parentheses
        return words if found["picture"] else link(words, target.strip().partition(" ")[0].strip("<>"))

    text = _LINK.sub(shown, text)
    return _DEFINITION.sub(lambda found: "" if found[1].lower() in used else found[0], text)
