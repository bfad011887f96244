"""The places that a collection can follow. Each kind only lists and fetches, and is imported when used."""

import re
from shutil import which

from bot.config.settings import Settings
from bot.locales import Refused
from bot.sources.base import DocumentSource


def source_for(text: str, settings: Settings, link: str = "", *, public_only: bool = True) -> DocumentSource:
    """Returns the source that a text names, or raises Refused. It reads nothing yet.

    With `public_only`, which is for everyone but the operator, that can only be a public website.
    """
    text = text.strip().removeprefix("<").removesuffix(">")  # Discord's way to hide a preview
    if link and not re.fullmatch(r"https?://[^\s/@]+/\S*\{path\}\S*", link):
        raise Refused("sources.bad_link")
    if text.lower().startswith(("http://", "https://")):
        from bot.sources.website import Website

        return Website(text, public_only)
    if public_only:
        raise Refused("sources.not_public")
    kind, rest = _kind_and_rest(text)
    if kind == "git":
        from bot.sources.git import GitRepository

        return GitRepository(rest, link, settings.git_token)
    if kind == "rclone":
        from bot.sources.rclone import RcloneFolder

        return RcloneFolder(rest, link)
    if kind == "notion":
        from bot.sources.notion import NotionPages

        return NotionPages(rest, settings.notion_api_url, settings.notion_token)
    if not text or "://" in text:
        raise Refused("sources.unknown_kind")
    from bot.sources.folder import LocalFolder

    return LocalFolder(text, link)


def missing_program(address: str) -> str | None:
    """Names the program that a source needs, if this machine lacks it."""
    kind, _ = _kind_and_rest(address)
    return kind if kind in ("git", "rclone") and not which(kind) else None


def _kind_and_rest(text: str) -> tuple[str, str]:
    prefix = re.match(r"(?i)git\+|rclone:|notion:", text)
    return (prefix[0][:-1].lower(), text[prefix.end() :]) if prefix else ("", text)
