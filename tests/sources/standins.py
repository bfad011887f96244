"""Sources on loopback: a website, a real git repository, a real rclone server, and Notion.

site = Site({"/docs/": page("Welcome", "leave.html")})
async with serve(site.app()) as url: ...  # `serve` is in tests/standins.py
"""

import asyncio
import hashlib
import json
import os
import re
import shutil
import subprocess
from base64 import b64decode
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from uuid import UUID, uuid4

import pytest
from aiohttp import web

from bot.config.settings import Settings
from bot.locales import Refused
from bot.sources import source_for
from bot.sources.base import ListingFailed
from tests.standins import StandIn

needs_rclone = pytest.mark.skipif(not shutil.which("rclone"), reason="rclone is not installed")


class Follower:
    """Syncs as a collection would: it keeps the notes, and fetches what has a new version."""

    def __init__(self, text, link="", public_only=False, **settings):
        self.source = lambda: source_for(text, Settings(**settings), link, public_only=public_only)
        self.notes, self.entries = {}, {}

    async def sync(self):
        """Returns what it fetched, by path: bytes or a failure."""
        fetched = {}
        async with self.source() as source:
            entries = [entry async for entry in source.entries(self.notes)]
            held = {entry.id: entry.version for entry in self.entries.values()}
            for entry in entries:
                if not entry.version or entry.version != held.get(entry.id):
                    try:
                        fetched[entry.path] = await source.fetch(entry)
                    except Refused as failure:
                        fetched[entry.path] = failure
        self.entries = {entry.path: entry for entry in entries}
        self.notes = json.loads(json.dumps(self.notes))
        return fetched

    async def failure(self):
        """Returns the sentence with which the listing fails."""
        with pytest.raises(ListingFailed) as failure:
            await self.sync()
        assert re.search("[一-龥]", failure.value.sentence("zh-CN"))
        return failure.value.sentence("en")


def page(text, *links, head=""):
    menu = "".join(f'<a href="{link}">more</a>' for link in links)
    body = f"<body><nav>{menu}</nav><p>{text}</p></body>"
    return f"<html><head><title>{text[:20]}</title>{head}</head>{body}</html>"


def sitemap(*addresses, index=False):
    top, item = ("sitemapindex", "sitemap") if index else ("urlset", "url")
    items = "".join(f"<{item}><loc>{address}</loc></{item}>" for address in addresses)
    return f'<{top} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{items}</{top}>'.encode()


def redirect(location):
    return lambda request: web.Response(status=302, headers={"Location": location})


class Site(StandIn):
    """Serves `pages`, by path: HTML as a string, a file as bytes, a status, or a function of the request."""

    def __init__(self, pages=()):
        super().__init__()
        self.pages = dict(pages)
        self.downloads = []  # the paths that were answered with 200
        self.authorizations = []

    def routes(self):
        return [web.route("*", "/{path:.*}", self.answer)]

    async def answer(self, request):
        self.authorizations.append(request.headers.get("Authorization"))
        found = self.pages.get(request.path, 404)
        if callable(found):
            return found(request)
        if isinstance(found, int):
            return web.Response(status=found)
        body, kind = (found.encode(), "text/html") if isinstance(found, str) else (found, None)
        headers = {"ETag": f'"{hashlib.sha256(body).hexdigest()}"'}
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return web.Response(status=304, headers=headers)
        self.downloads.append(request.path)
        return web.Response(body=body, content_type=kind, headers=headers)


def write(folder, files):
    """Writes files by path, and deletes those that are None."""
    for path, text in files.items():
        file = folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink() if text is None else file.write_text(text, "utf-8")


class Repository(StandIn):
    """A real repository, at `source`. Its `app` serves it as `/team.git`, and asks for any `token`."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.source = folder, f"git+{folder.as_uri()}"
        self.token, self.passwords = None, []
        folder.mkdir()
        self.git("init", "-q", "--initial-branch=trunk")
        self.git("config", "uploadpack.allowFilter", "true")

    def git(self, *arguments, **variables):
        author = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "commit.gpgSign=false"]
        subprocess.run(["git", *author, *arguments], cwd=self.folder, env=os.environ | variables, check=True)

    def commit(self, files, date="2026-01-01"):
        write(self.folder, files)
        self.git("add", "--all")
        self.git("commit", "-q", "-m", "Edit", GIT_COMMITTER_DATE=f"{date}T12:00:00Z")

    def routes(self):
        return [web.route("*", "/team.git/{path:.*}", self.answer)]

    async def answer(self, request):
        password = b64decode(request.headers.get("Authorization", "")[6:]).decode().partition(":")[2]
        self.passwords += filter(None, [password])
        if self.token and password != self.token:
            return web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        variables = {
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "PATH_INFO": f"/.git/{request.match_info['path']}",
            "QUERY_STRING": request.query_string,
            "REQUEST_METHOD": request.method,
            "CONTENT_TYPE": request.content_type,
        }
        asked = await request.read()
        answer = subprocess.run(
            ["git", "http-backend"], input=asked, env=os.environ | variables, capture_output=True
        )
        head, _, body = answer.stdout.partition(b"\r\n\r\n")
        return web.Response(body=body, headers=dict(line.split(": ") for line in head.decode().splitlines()))


def remote(kind, url):
    """Returns the variables that give rclone a remote named `team`, of the kind `webdav` or `s3`."""
    s3 = {
        "PROVIDER": "Rclone",
        "ENDPOINT": url,
        "ACCESS_KEY_ID": "sample-key",
        "SECRET_ACCESS_KEY": "sample-secret",
    }
    options = {"TYPE": kind} | (s3 if kind == "s3" else {"URL": url})
    return {"RCLONE_CONFIG": os.devnull} | {
        f"RCLONE_CONFIG_TEAM_{name}": value for name, value in options.items()
    }


@asynccontextmanager
async def rclone_server(kind, folder):
    """Has rclone serve a folder, and yields the variables of its `remote`. On S3 subfolders are buckets."""
    options = ["--addr=127.0.0.1:0", "--dir-cache-time=0s", f"--config={os.devnull}"]
    options += ["--auth-key=sample-key,sample-secret"] if kind == "s3" else []
    server = await asyncio.create_subprocess_exec(
        "rclone", "serve", kind, folder, *options, stderr=subprocess.PIPE
    )
    try:
        while not (url := re.search(rb"http://127.0.0.1:\d+", await server.stderr.readuntil())):
            pass
        yield remote(kind, url[0].decode())
    finally:
        server.kill()
        await server.wait()


class Notion(StandIn):
    """The requests that read a workspace, with the paths and shapes of Notion's OpenAPI and reference."""

    TOKEN = "ntn_sample_token"

    def __init__(self):
        super().__init__()
        self.objects, self.texts = {}, {}  # by id, with no dashes
        self.left_out = {}  # a page's id: the ids of the blocks that its text lacks
        self.statuses = {}  # an id: the statuses with which its next requests fail
        self.page_size = 100
        self.cuts_rows = False

    def add(self, kind, parent=None, **facts):
        own = uuid4()
        holder = {"type": "workspace", "workspace": True}
        if parent:
            key = f"{self.objects[parent]['object']}_id"
            holder = {"type": key, key: str(UUID(parent))}
            if key == "database_id":
                holder |= {
                    "type": "data_source_id",
                    "data_source_id": self.objects[parent]["data_sources"][0]["id"],
                }
        url = f"https://app.notion.com/p/{own.hex}"
        self.objects[own.hex] = {
            "object": kind,
            "id": str(own),
            "parent": holder,
            "url": url,
            "in_trash": False,
        }
        self.objects[own.hex] |= {"last_edited_time": "2026-01-01T08:00:00.000Z", **facts}
        if parent in self.texts and kind != "block":
            self.edit(parent, f'{self.texts[parent]}\n<{kind} url="{url}">A child</{kind}>')
        return own.hex

    def add_page(self, title, text, parent=None, **fields):
        name = {"type": "title", "title": [{"type": "text", "plain_text": title}]}
        page_id = self.add("page", parent, properties={"Name": name, **fields})
        self.texts[page_id] = text
        return page_id

    def add_database(self, parent=None):
        return self.add("database", parent, data_sources=[{"id": str(uuid4()), "name": "Rows"}])

    def edit(self, page_id, text):
        self.texts[page_id] = text
        page = self.objects[page_id]
        later = datetime.fromisoformat(page["last_edited_time"]) + timedelta(minutes=1)
        page["last_edited_time"] = later.strftime("%Y-%m-%dT%H:%M:00.000Z")

    def routes(self):
        return [
            web.get("/v1/{kind:page|block|database}s/{id}", self.answer),
            web.get("/v1/pages/{id}/{kind:markdown}", self.answer),
            web.post("/v1/data_sources/{id}/{kind:query}", self.answer),
        ]

    async def answer(self, request):
        kind, wanted = request.match_info["kind"], UUID(request.match_info["id"])
        if request.headers.get("Authorization") != f"Bearer {self.TOKEN}":
            return self.error(401)
        if "Notion-Version" not in request.headers:
            return self.error(400)
        if self.statuses.get(wanted.hex):
            return self.error(self.statuses[wanted.hex].pop(0))
        if kind == "query":
            return web.json_response(self.rows(str(wanted), await request.json()))
        if not (found := self.objects.get(wanted.hex)):
            return self.error(404)
        if kind == "markdown":
            left_out = self.left_out.get(wanted.hex, [])
            text = {"object": "page_markdown", "id": str(wanted), "markdown": self.texts[wanted.hex]}
            return web.json_response(text | {"truncated": bool(left_out), "unknown_block_ids": left_out})
        return web.json_response(found) if found["object"] == kind else self.error(400)

    def rows(self, source, query):
        rows = [row for row in self.objects.values() if row["parent"].get("data_source_id") == source]
        first = [row["id"] for row in rows].index(query["start_cursor"]) if "start_cursor" in query else 0
        end = first + min(query.get("page_size", 100), self.page_size)
        cursor = rows[end]["id"] if end < len(rows) else None
        answer = {
            "object": "list",
            "results": rows[first:end],
            "has_more": bool(cursor),
            "next_cursor": cursor,
        }
        return answer | ({"request_status": {"type": "incomplete"}} if self.cuts_rows else {})

    def error(self, status):
        codes = {
            400: "validation_error",
            401: "unauthorized",
            403: "restricted_resource",
            429: "rate_limited",
        }
        code = (codes | {404: "object_not_found"}).get(status, "internal_server_error")
        body = {"object": "error", "status": status, "code": code, "message": code}
        return web.json_response(body, status=status, headers={"Retry-After": "0"} if status == 429 else {})
