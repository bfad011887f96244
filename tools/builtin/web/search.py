"""`search_web`, on the operator's SearXNG."""

import re

from yarl import URL

from tools.base import Json, Tool, ToolError
from tools.builtin.service import LazySession, Service
from tools.builtin.web.result import UNTRUSTED, excess
from tools.decorator import tool

MAX_RESULTS = 8
TIMEOUT = 10  # SearXNG itself waits seconds for its slowest engine

_ADVICE = {
    403: "Its settings.yml needs `search.formats: [html, json]`.",
    429: "Its limiter is on; a private instance should set `server.limiter: false`.",
}
# To SearXNG, a word that starts with one of these is a command, and `!!` redirects to another site.
_COMMAND_MARKS = re.compile(r"(?<!\S)[!:<]+")


def search_tool(session: LazySession, base_url: str) -> Tool:
    base = URL(base_url)
    path = base.path.rstrip("/").removesuffix("/search") + "/search"
    searxng = Service(
        "SearXNG", session, base.with_path(path, keep_query=True), _ADVICE, follows_redirects=False
    )

    @tool(public=True, outbound=True, timeout=TIMEOUT)
    async def search_web(query: str) -> Json:
        """Search the web for titles, links and snippets. Use for news and public facts that you are
        unsure of; not for this team's people or messages."""
        if not (words := _COMMAND_MARKS.sub("", query).strip()):
            raise ToolError("Give some words to search for.", "INVALID_ARGUMENTS")
        reply = await searxng.get(q=words, format="json")
        if not reply.get("results") and reply.get("unresponsive_engines"):
            raise ToolError("The search engines did not answer. That does not mean there are no results.")
        results = [_summary(hit) for hit in reply.get("results", []) if _is_link(hit.get("url") or "")]
        del results[MAX_RESULTS:]
        while excess(found := {**UNTRUSTED, "results": results}):
            results.pop()
        return found

    return search_web


def _is_link(url: str) -> bool:
    return url.startswith(("http://", "https://")) and len(url) <= 2000


def _summary(hit: Json) -> Json:
    fields = {
        "title": (hit.get("title") or "")[:200],
        "url": hit["url"],
        "snippet": (hit.get("content") or "")[:400],
        "published": (hit.get("publishedDate") or "")[:10],
    }
    return {name: value for name, value in fields.items() if value}
