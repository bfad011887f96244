"""What all commands share: settings, the server that they act on, and how they end."""

import asyncio
import io
import logging
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from bot.config.proxies import export_proxies
from bot.config.settings import Settings, SettingsError, parse_settings, read_variables, saved_variables
from bot.errors import FAILED, MISUSED, OperatorError
from bot.logs import start_logging
from bot.store.connection import StorageError
from bot.store.servers import LOCAL_WORKSPACE, Server
from bot.store.store import Store
from tools.threads import start_thread

INTERRUPTED = 130


class Stop(OperatorError):
    """Ends a command with a message, even in the middle of a check."""

    def __init__(self, message: str, status: int = FAILED) -> None:
        super().__init__(message)
        self.status = status


def execute(command: Callable[[Namespace], Coroutine[Any, Any, int]], options: Namespace) -> int:
    """Runs a command, and returns its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # the locale's encoding may have no Chinese
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    with suppress(SettingsError):  # the command says that in its own way
        export_proxies(saved_variables())
    try:
        return asyncio.run(command(options))
    except SettingsError as error:
        stop: OperatorError = Stop(f"{error}\nRun `deskhand setup`, or edit .env in this folder.", MISUSED)
    except StorageError as error:
        stop = Stop(f"The database cannot be used right now: {error}")
    except OperatorError as error:
        stop = error
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as in `deskhand directory list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    print(stop, file=sys.stderr)
    return stop.status


def clean_up_on_sigterm() -> None:
    """Makes SIGTERM leave every `with` block, so that no copy of the database stays behind."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))


def load_settings(*needs: str, log_level: int = logging.WARNING) -> Settings:
    settings = parse_settings(read_variables(), needs=needs)
    start_logging(settings.secrets, log_level)
    return settings


def require_database(settings: Settings) -> None:
    """Raises Stop if there is no database, for a command that must not make an empty one."""
    if not (path := settings.database_path).exists():
        raise Stop(f"There is no database at {path}. Run this in the bot's folder, or set DATABASE_PATH.")


def chosen_server(settings: Settings, store: Store, options: Namespace) -> Server:
    known = store.servers.known
    served = settings.server_ids or [server.id for server in known.values() if server.served]
    chosen = getattr(options, "server", None)
    if chosen is None and len(served) <= 1:
        chosen = served[0] if served else LOCAL_WORKSPACE
    elif chosen is None or chosen not in served:
        listed = "".join(
            f"\n  {one} {known[one].standing.name if one in known else ''}".rstrip() for one in served
        )
        raise Stop(f"Pick a served server with --server ID:{listed or ' none is served yet.'}", MISUSED)
    return known.get(chosen) or Server(chosen)


def stored_servers(settings: Settings, store: Store, options: Namespace) -> list[Server]:
    """Returns every server that may have data, served or not; or the one that `--server` names."""
    servers = {one: Server(one) for one in (LOCAL_WORKSPACE, *settings.server_ids)} | store.servers.known
    if (chosen := getattr(options, "server", None)) is None:
        return list(servers.values())
    if chosen not in servers:
        raise Stop(f"Nothing is stored of a server {chosen}.", MISUSED)
    return [servers[chosen]]


async def typed(prompt: str) -> str | None:
    """Reads a line from the person, or returns None at the end of their input."""
    print(prompt, end="", file=sys.stderr, flush=True)

    def read_line() -> bytes:
        # Unbuffered: a thread that still waits on the buffered reader would abort the exit.
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as raw:
            return raw.readline()

    if line := await asyncio.wrap_future(start_thread(read_line)):
        return line.decode(sys.stdin.encoding, "replace").strip()
    print(file=sys.stderr)
    return None


async def agreed(question: str) -> bool:
    return (await typed(f"{question} [y/N] ") or "").lower() in ("y", "yes", "是")


async def confirm(question: str, options: Namespace) -> None:
    """Ends the command, unless it has `--yes` or the person agrees."""
    sys.stdout.flush()
    if not options.yes and not await agreed(question):
        raise Stop("Nothing was changed. To go ahead, answer y, or add --yes.")
