"""An email: its subject, who wrote to whom and when, and its body."""

import codecs
from email import message_from_bytes, policy

from bot.text.formats import html
from bot.text.formats.marks import as_prose
from bot.text.limits import Unreadable
from bot.text.passages import Page, ParsedFile
from tools.text import decode, shorten


def to_document(data: bytes) -> ParsedFile:
    data = b"\n".join(data.removeprefix(codecs.BOM_UTF8).lstrip().splitlines())
    message = message_from_bytes(data, policy=policy.default)
    subject = shorten(message["Subject"] or "")
    lines = [f"{name}: {message[name]}" for name in ("From", "To", "Cc", "Date") if message[name]]
    if attached := [part.get_filename() or part.get_content_type() for part in message.iter_attachments()]:
        lines.append(f"Attached, and not read: {', '.join(attached)}")
    text: str | None = ""
    if body := message.get_body(("html", "plain")):  # only HTML keeps tables and struck words
        content = body.get_payload(decode=True)
        assert isinstance(content, bytes)
        if (text := decode(content, body.get_content_charset(""))) is None:
            raise Unreadable("unreadable.not_text")
        is_html = body.get_content_subtype() == "html"
        text = html.to_document(text).pages[0].text if is_html else as_prose(text)
    sent = getattr(message["Date"], "datetime", None)
    page = Page(None, "\n".join([f"# {subject}" if subject else "", *lines, "", text or ""]))
    return ParsedFile([page], subject, sent.date().isoformat() if sent else "")
