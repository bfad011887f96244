"""What anydoc overlooks in the text of Word, PowerPoint and Excel files is put right in their XML."""

import posixpath
import re
from typing import Any

from lxml import etree  # type: ignore[import-untyped]

from bot.text.doubts import Doubt
from bot.text.formats.marks import STRUCK, raised

MIN_PICTURE = 30 * 360_000**2  # 30 cm², which is more than a logo

_MAY_NEED_MENDING = re.compile(
    rb"vanish|vertAlign|baseline=|strike|Wingdings|hidden=|checkBox|noBreakHyphen|:pic\b"
)
_TICKS = {  # by font, then by code
    "Wingdings": dict(zip(b"\xa8\x6f\x70\x71\x72\xfe\xfd\x78\xfc\xfb", "☐☐☐☐☐☑☒☒✓✗", strict=True)),
    "Wingdings 2": dict(zip(b"\xa3\x2a\x52\x53\x54\x51\x50\x4f", "☐☐☑☒☒☒✓✗", strict=True)),
}


def parse(part: bytes) -> Any:
    return etree.fromstring(part, etree.XMLParser(resolve_entities=False, huge_tree=True, recover=True))


def links_of(path: str) -> str:
    """Returns the path of the part that lists a part's links."""
    folder, name = posixpath.split(path)
    return f"{folder}/_rels/{name}.rels"


def linked(parts: dict[str, bytes], path: str) -> dict[str, str]:
    """Returns the paths of the parts that a part links to, by the links' ids."""
    folder, links = posixpath.dirname(path), parse(parts.get(links_of(path), b"<none/>"))
    paths = {link.get("Id"): posixpath.join("/", folder, link.get("Target", "")) for link in links}
    paths = {id: posixpath.normpath(path).lstrip("/") for id, path in paths.items()}
    return {id: path for id, path in paths.items() if path in parts}


def mended(part: bytes) -> bytes:
    if not _MAY_NEED_MENDING.search(part):
        return part
    tree = parse(part)
    for shape in tree.xpath("//*[*/*[local-name()='cNvPr'][@hidden='1' or @hidden='true']]"):
        shape.clear()
    for symbol in tree.findall(".//{*}r/{*}sym"):
        code = int(attribute(symbol, "char") or "0", 16)
        _make_text(symbol, _TICKS.get(attribute(symbol, "font"), {}).get(code % 256, ""))
    for hyphen in tree.findall(".//{*}r/{*}noBreakHyphen"):  # or 10-20 would be 1020
        _make_text(hyphen, "-")
    for picture in large_pictures(tree):  # anydoc writes a picture's description
        for label in picture.xpath("(. | ../../..)/*[local-name()='docPr'] | */*[local-name()='cNvPr']"):
            label.set("descr", f"{Doubt.PICTURE} {label.get('descr', '')}")
    for box in tree.findall(".//{*}ffData/{*}checkBox"):
        state = "checked" if box.find("{*}checked") is not None else "default"
        field = next(box.iterancestors("{*}r"))
        field.addprevious(run := field.makeelement(field.tag))
        run.append(box)
        _make_text(box, "☑" if is_on(box, state) else "☐")
    mend_runs(tree)
    for paragraph in tree.findall(".//{*}p"):
        if is_on(paragraph, "pPr/{*}rPr/{*}vanish") and paragraph.find(".//{*}t") is None:
            paragraph.clear()  # or it would take a clause's number
    return bytes(etree.tostring(tree, encoding="utf-8"))


def large_pictures(tree: Any) -> list[Any]:
    """Finds the pictures that could hold a table. One with no size of its own fills a slide's frame."""
    sizes = ((picture, picture.find(".//{*}ext[@cx]")) for picture in tree.iterfind(".//{*}pic"))
    return [
        one for one, size in sizes if size is None or int(size.get("cx")) * int(size.get("cy")) > MIN_PICTURE
    ]


def mend_runs(tree: Any) -> None:
    """Takes hidden words out, and writes raised digits, struck words and ticks as text."""
    for style in tree.findall(".//{*}r/{*}rPr"):
        run = style.getparent()
        if is_on(style, "vanish"):
            run[:] = run.findall("{*}fldChar")  # a field must keep its beginning and its end
        is_raised = (
            attribute(style.find("{*}vertAlign")) == "superscript"
            or style.get("baseline", "0")[0] not in "-0"
        )
        font = attribute(style.find("{*}rFonts"), "ascii") or attribute(style.find("{*}rFont"))
        symbols = _TICKS.get(font or attribute(style.find("{*}latin"), "typeface"), {})
        private = symbols or _TICKS.get(attribute(style.find("{*}sym"), "typeface"), {})
        ticks = symbols | {0xF000 + code: tick for code, tick in private.items()}
        for text in run.findall("{*}t"):
            words = (text.text or "").translate(ticks)
            is_struck = is_on(style, "strike") or is_on(style, "dstrike")
            text.text = STRUCK if is_struck else raised(words) if is_raised else words


def is_on(parent: Any, name: str) -> bool:
    """Says whether an element has a child of that name which is not switched off."""
    switch = parent.find(f"{{*}}{name}")
    return switch is not None and attribute(switch) not in ("0", "false", "off")


def attribute(element: Any, name: str = "val") -> str:
    """Returns an attribute of any namespace, or nothing if it or the element is missing."""
    attributes = element.items() if element is not None else []
    return next((value for key, value in attributes if key.rpartition("}")[2] == name), "")


def _make_text(element: Any, text: str) -> None:
    element.clear()
    element.tag, element.text = etree.QName(element.tag.rpartition("}")[0][1:], "t"), text
