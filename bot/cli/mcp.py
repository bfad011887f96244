"""`deskhand mcp login` and `logout`."""

import os
import sys
import webbrowser
from argparse import Namespace
from functools import partial
from pathlib import Path

from bot.config.settings import read_variables
from bot.errors import MISUSED
from bot.store.logins import Logins
from bot.store.store import open_store
from bot.terminal.session import Stop, load_settings, typed
from tools.mcp.config import ServerConfig, read_config, server_name
from tools.mcp.login import Login, LoginFailed
from tools.threads import start_thread

CONFIG = Path("mcp.json")


async def main(options: Namespace) -> int:
    settings = load_settings()
    name = server_name(options.name)
    async with open_store(settings) as store:
        if options.verb == "login":
            await _log_in(name, store.logins)
        else:
            await _log_out(name, store.logins)
            await store.db.scrub()
    return 0


def _entry(name: str) -> ServerConfig:
    entries, problems, _ = read_config(CONFIG, read_variables())
    if problem := problems.get(name):
        raise Stop(problem, MISUSED)
    if problem := problems.get(CONFIG.name):
        raise Stop(f"{CONFIG}: {problem}", MISUSED)
    if name not in entries:
        raise Stop(
            f"{CONFIG} has no such server, or disables it. It has: {', '.join(entries) or 'none'}.", MISUSED
        )
    return entries[name]


async def _log_in(name: str, logins: Logins) -> None:
    entry = _entry(name)
    if not entry.url:
        raise Stop(f'{name} is a command. Only a server with a "url" takes a login.', MISUSED)
    if not entry.may_log_in:
        raise Stop(f'{name} has credentials in its "headers" or "url". Remove them to use a login.', MISUSED)
    try:
        await Login(name, entry, logins).sign_in(_ask)
    except LoginFailed as failure:
        raise Stop(f"\nThe login to {name} failed: {failure}.") from None
    print(f"\nSigned in to {name}. Everyone who may use its tools acts as this account.")


async def _ask(url: str) -> str | None:
    print(f"Open this address in a browser, and sign in as the account that the bot should use:\n\n{url}\n")
    print("On another machine, the browser ends at a page that does not load.", flush=True)
    if _has_browser():
        start_thread(partial(webbrowser.open, url))
    while (pasted := await typed("Paste that page's address here: ")) == "":
        pass
    return pasted


def _has_browser() -> bool:
    """Says whether there is a desktop. With none, `webbrowser` would start a text browser here."""
    desktop = any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))
    return desktop or sys.platform in ("darwin", "win32")


async def _log_out(name: str, logins: Logins) -> None:
    """Revokes and erases a login, also to a server that mcp.json no longer has."""
    entry = read_config(CONFIG, read_variables()).entries.get(name)
    login = Login(name, entry, logins) if entry and entry.url else None
    signed_in = login and await login.auth.get_tokens()
    revoked = login and await login.sign_out()
    if not await logins.forget(name) and not signed_in:
        _entry(name)  # a mistyped name must not pass for a logout
        print(f"The bot is not signed in to {name}.")
    elif revoked:
        print(f"Signed out of {name}, which has revoked the login.")
    else:
        print(f"Signed out of {name}. It did not confirm a revocation: end the login in its own settings.")
