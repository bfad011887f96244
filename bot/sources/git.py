"""The default branch of a git repository.

A changed repository is cloned into a private temporary folder, which ends with the run. With no checkout,
none of its links, filters or submodules acts.
"""

import asyncio
import os
import re
import shutil
import tempfile
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from bot.clock import DAY_S
from bot.locales import Refused
from bot.sources.base import DocumentSource, Entry, FetchFailed, ListingFailed, Notes, is_document, link_to
from bot.sources.programs import run

DATED_COMMITS = 1000  # a file that none of these changed has no date
_CLONES = "deskhand-git-"
_SHORTEST_TOKEN = 20
_URL = re.compile(r"(https?|ssh)://([^/]*@)?\w[\w.:-]*/[^?\0]+|file:///[^\0]+")
_SCP_FORM = re.compile(r"(\w[\w.-]*@\w[\w.-]*):([^\0]+)")
_HELPER = '!f() { printf "username=%s\\npassword=%s\\n" "$DESKHAND_GIT_USER" "$DESKHAND_GIT_TOKEN"; }; f'
_FILE_PAGES = {"github": "blob", "gitlab": "-/blob", "gitea": "src/branch", "codeberg": "src/branch"}


class _Remote(NamedTuple):
    """A repository's address, taken apart."""

    url: str  # for git, with no password
    website: str  # where people would read it
    http_origin: str  # empty for ssh and file
    user: str
    password: str


def _remote_at(url: str) -> _Remote:
    """Reads a URL, or the form `git@host:path`. Raises Refused."""
    scp_form = _SCP_FORM.fullmatch(url)
    if not scp_form and not _URL.fullmatch(url):
        raise Refused("sources.bad_repository")
    try:
        parts = urlsplit(f"ssh://{scp_form[1]}/{scp_form[2]}" if scp_form else url)
    except ValueError:
        raise Refused("sources.bad_repository") from None
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    host = parts.netloc.rpartition("@")[2]
    if parts.scheme.startswith("http"):
        if not password and len(user) >= _SHORTEST_TOKEN:
            user, password = "", user
        origin = f"{parts.scheme}://{host}"
        return _Remote(origin + parts.path, origin + parts.path, origin, user, password)
    if not scp_form:
        login = f"{user}@" if user else ""
        url = f"{parts.scheme}://{login}{host}{parts.path}"
    return _Remote(url, f"https://{parts.hostname}{parts.path}", "", user, password)


class GitRepository(DocumentSource):
    def __init__(self, text: str, link: str, token: str) -> None:
        url, _, folder = text.partition("#")
        remote = _remote_at(url.strip())
        self._url, self._website, self._link = remote.url, remote.website, link
        self._folder = "/".join(part for part in unquote(folder.strip()).split("/") if part not in ("", "."))
        super().__init__(f"git+{remote.url}#{quote(self._folder)}".removesuffix("#"), bool(remote.password))
        self._clone = ""
        self._variables = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "https:http:ssh:file"}
        if remote.http_origin and (secret := remote.password or token):
            self._variables |= _credentials(remote.http_origin, remote.user or "x-access-token", secret)

    async def _list(self, notes: Notes) -> AsyncGenerator[Entry, None]:
        await asyncio.to_thread(_remove_abandoned_clones)
        head = (await self._git("ls-remote", "--symref", "--", self._url, "HEAD")).decode(errors="replace")
        if not head:
            raise ListingFailed("sources.no_branch")
        if notes.get("head") != head:
            notes.update(files=await self._files(), head=head)
        branch = re.search(r"ref: refs/heads/(\S+)", head)
        for name, blob, date in notes["files"]:
            path = unquote(name)
            yield Entry(name, path, self._link_of(path, branch[1] if branch else "HEAD"), date, blob)

    async def _files(self) -> list[list[str]]:
        """Lists each document's quoted path, blob and date."""
        try:
            tree = await self._in_clone("ls-tree", "-r", "-z", f"HEAD:{self._folder}")
        except FetchFailed:
            if not self._clone:
                raise
            raise ListingFailed("sources.no_folder", folder=self._folder) from None
        dates = await self._dates()
        return [
            [quote(path), blob.decode(), dates.get(path, "")]
            # The modes of links and submodules begin otherwise.
            for blob, path in re.findall(rb"(?:^|\0)100\d+ blob (\w+)\t([^\0]+)", tree)
            if is_document(path.decode(errors="replace"))
        ]

    async def _dates(self) -> dict[bytes, str]:
        """Finds when each file last changed. The newest commit's date would make every file look new."""
        await self._in_clone(
            "fetch", "-q", f"--deepen={DATED_COMMITS}", "--filter=blob:none", "origin", "HEAD"
        )
        # The commit at which a history was cut seems to add every file.
        cut = ["--min-parents=1"] if Path(self._clone, "shallow").exists() else []
        within = [f"--relative={self._folder}/"] if self._folder else []
        options = ["--root", "--no-renames", "--no-show-signature", "--name-only", "-z", "--format=/%cs"]
        dates: dict[bytes, str] = {}
        date = ""
        for field in (await self._in_clone("log", *options, *cut, *within, "HEAD")).split(b"\0"):
            if field.startswith(b"/"):
                date = field[1:].decode()
            else:
                dates.setdefault(field.removeprefix(b"\n"), date)
        return dates

    async def _fetch(self, entry: Entry) -> bytes:
        data = await self._in_clone("cat-file", "blob", entry.version)
        if data.startswith(b"version https://git-lfs"):
            raise FetchFailed("unfetched.in_lfs")
        return data

    def _link_of(self, path: str, branch: str) -> str:
        if self._link:
            return link_to(self._link, path)
        website = self._website.rstrip("/").removesuffix(".git")
        names = (urlsplit(website).hostname or "").split(".")
        if not (forge := next((name for name in names if name in _FILE_PAGES), None)):
            return ""
        if website.endswith(".wiki"):
            page = PurePosixPath(self._folder, path).with_suffix("")
            pages = f"-/wikis/{quote(str(page))}" if forge == "gitlab" else f"wiki/{quote(page.name)}"
            return f"{website.removesuffix('.wiki')}/{pages}"
        return f"{website}/{_FILE_PAGES[forge]}/{quote(str(PurePosixPath(branch, self._folder, path)))}"

    async def _in_clone(self, *arguments: str) -> bytes:
        if not self._clone:
            folder = tempfile.TemporaryDirectory(prefix=_CLONES)
            self.push_async_callback(asyncio.to_thread, folder.cleanup)
            options = ["--bare", "--depth=1", "--filter=blob:limit=1m", "--template=", "--origin=origin"]
            await self._git("clone", "-q", *options, "--", self._url, folder.name)
            self._clone = folder.name
        return await self._git(f"--git-dir={self._clone}", *arguments)

    async def _git(self, *arguments: str) -> bytes:
        return await run(["git", "-c", "maintenance.auto=false", *arguments], variables=self._variables)


def _credentials(origin: str, user: str, token: str) -> dict[str, str]:
    """Has git give the token to one origin alone, and only when that asks for one."""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"DESKHAND_GIT_USER": user, "DESKHAND_GIT_TOKEN": token, "GIT_CONFIG_COUNT": str(first + 2)}
    # The empty value sets the operator's own helpers aside, which would save the token.
    for number, value in enumerate(["", _HELPER], first):
        variables[f"GIT_CONFIG_KEY_{number}"] = f"credential.{origin}.helper"
        variables[f"GIT_CONFIG_VALUE_{number}"] = value
    return variables


def _remove_abandoned_clones() -> None:
    """Removes what a killed run left behind, once no run can still be using it."""
    for clone in Path(tempfile.gettempdir()).glob(f"{_CLONES}*"):
        with suppress(OSError):
            if time.time() - clone.stat().st_mtime > DAY_S:
                shutil.rmtree(clone)
