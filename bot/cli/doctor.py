"""`deskhand doctor`: each check passes, or says how to mend what it found."""

import logging
import os
from argparse import Namespace
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.agent.toolbox import MAX_OFFERED
from bot.app import open_app
from bot.cli.checks import (
    FALLBACK_MODEL,
    MAIN_MODEL,
    Checklist,
    Faulty,
    check_switches,
    check_token,
    try_tool_call,
)
from bot.config.settings import (
    ENV_FILE,
    NAMES,
    Settings,
    SettingsError,
    read_variables,
    saved_variables,
    sift_settings,
)
from bot.discord.application import Application, joined_servers
from bot.llm.model import Model, open_model
from bot.store.connection import StorageError
from bot.store.health import is_intact
from bot.store.store import open_store
from bot.terminal.front import MCP_PATIENCE_S
from bot.terminal.session import FAILED, MISUSED
from tools.registry import Registry


async def main(options: Namespace) -> int:
    logging.disable()  # the log would say each fault a second time
    variables = read_variables()
    settings, faults = sift_settings(variables, needs=("DISCORD_TOKEN", "MODEL"))
    checklist = Checklist(settings.secrets)

    def can_check(subject: str, *needs: str) -> bool:
        if lacking := [name for name in needs if name in faults]:
            checklist.tell("skipped", subject, f"needs {', '.join(lacking)}")
        return not lacking

    _check_settings(checklist, settings, faults)
    vouched: set[int] = set()
    if can_check("database", "DATABASE_PATH"):
        with checklist.checking("database"):
            vouched = await _check_database(checklist, settings)
    if can_check("token", "DISCORD_TOKEN") and (app := await check_token(checklist, settings.discord_token)):
        check_switches(checklist, app)
        if can_check("servers", "SERVER_IDS"):
            with checklist.checking("servers"):
                await _check_servers(checklist, settings, app, vouched)
    if can_check("model", *MAIN_MODEL.values()):
        fallback = bool(settings.fallback_model) and can_check("fallback", *FALLBACK_MODEL.values())
        with checklist.checking("model"):
            await _check_models(checklist, settings, fallback)
    with checklist.checking("tools"):
        await _check_tools(checklist, settings, variables)
    print(f"\n{checklist.failures} failed." if checklist.failures else "\nNothing failed.")
    return MISUSED if faults else FAILED if checklist.failures else 0


def _check_settings(checklist: Checklist, settings: Settings, faults: Mapping[str, str]) -> None:
    for fault in faults.values():
        checklist.tell("FAILED", "settings", f"{fault}. Run `deskhand setup`, or edit .env.")
    if not faults:
        checklist.tell("ok", "settings", "complete")
    saved = saved_variables()
    for name in saved:
        close = get_close_matches(name.upper(), NAMES, 1, 0.85)
        if name not in NAMES and close and close[0] not in saved:
            checklist.tell("advice", "settings", f"{name} in .env is no setting. Did you mean {close[0]}?")
        elif name in NAMES and os.environ.get(name, "").strip() not in ("", saved[name]):
            checklist.tell("advice", "settings", f"{name} in the environment overrides the one in .env.")
    if (settings.fallback_base_url or settings.fallback_api_key) and not settings.fallback_model:
        checklist.tell("advice", "settings", "There is no fallback until FALLBACK_MODEL is set.")
    if saved and _is_open_to_others(ENV_FILE):
        checklist.tell("advice", "settings", "Other users can read .env. Run: chmod 600 .env")


def _is_open_to_others(path: Path) -> bool:
    return os.name == "posix" and bool(path.stat().st_mode & 0o077)


async def _check_database(checklist: Checklist, settings: Settings) -> set[int]:
    """Returns the servers where the application's owner has used the bot."""
    path = settings.database_path
    damaged = f"{path} is damaged. Stop the bot, and restore a backup."
    try:
        async with open_store(settings) as store:
            if not await is_intact(store.db):
                raise Faulty(damaged)
    except StorageError as error:
        raise Faulty(f"{damaged} ({error})") from None
    if not os.access(path, os.W_OK):
        checklist.tell("FAILED", "database", f"{path} is read-only. Give it to the user who runs the bot.")
    elif _is_open_to_others(path):
        checklist.tell("FAILED", "database", f"Other users can read its messages. Run: chmod 600 {path}*")
    else:
        checklist.tell("ok", "database", f"{path} opens and is intact")
    return {server.id for server in store.servers.known.values() if server.standing.vouched}


async def _check_servers(
    checklist: Checklist, settings: Settings, app: Application, vouched: set[int]
) -> None:
    joined, listed = await joined_servers(settings.discord_token), settings.server_ids
    if not joined:
        raise Faulty(f"The bot is in no server. Invite it: {app.invite_url}")
    served = [server for server in joined if app.serves(server, listed, server.id in vouched)]
    for server in joined:
        name = f"{server.name} ({server.id})"
        if server in served:
            checklist.tell("ok", "servers", f"serves {name}")
        else:
            mend = "To serve it, list it in SERVER_IDS, with any others to serve."
            checklist.tell("advice" if served else "FAILED", "servers", f"{name} is not served. {mend}")
    for variable, ids in (("SERVER_IDS", listed), ("PLUGIN_SERVER_IDS", settings.plugin_server_ids)):
        for absent in sorted(set(ids) - {server.id for server in joined}):
            mend = f"Check the id, or invite it: {app.invite_url}"
            checklist.tell("advice", "servers", f"{variable} lists {absent}, where the bot is not. {mend}")


async def _check_models(checklist: Checklist, settings: Settings, fallback: bool) -> None:
    """Each endpoint alone, or the fallback would hide a failure of the first."""
    roles = [("model", MAIN_MODEL), ("fallback", FALLBACK_MODEL)][: 1 + fallback]
    async with open_model(settings) as both:
        for (subject, names), endpoint in zip(roles, both.endpoints, strict=False):
            with checklist.checking(subject):
                outcome = await try_tool_call(Model([endpoint], settings), settings, names)
                checklist.tell("ok", subject, f"{endpoint.name} {outcome}")


async def _check_tools(checklist: Checklist, settings: Settings, variables: Mapping[str, str]) -> None:
    with TemporaryDirectory() as folder:  # a database of its own, as the real one may be what is broken
        apart = settings.model_copy(update={"database_path": Path(folder, "scratch.db")})
        async with open_app(apart, variables, Path.cwd()) as app:
            await app.mcp.settled(MCP_PATIENCE_S)
            _describe_tools(checklist, app.core.toolbox.registry)
            try:
                app.core.toolbox.check_choice(settings.tool_choice)
            except SettingsError as fault:
                checklist.tell("FAILED", "tools", str(fault))


def _describe_tools(checklist: Checklist, registry: Registry) -> None:
    builtin, everything = registry.tools(extensions=False), registry.tools(extensions=True)
    added = [tool for name, tool in everything.items() if name not in builtin]
    for subject, is_mcp, mend in (
        ("plugins", False, "See docs/tools.md."),
        ("MCP", True, "Check the server, and mcp.json."),
    ):
        broken = [source for source in registry.problems if source.startswith("plugins/") != is_mcp]
        for source in broken:
            checklist.tell("FAILED", subject, f"{source}: {registry.problems[source].rstrip('.')}. {mend}")
        count = sum(bool(tool.mcp_server) == is_mcp for tool in added)
        if count or not broken:
            checklist.tell("ok", subject, "1 tool" if count == 1 else f"{count} tools")
    if len(everything) > MAX_OFFERED:
        excess = f"There are {len(everything)}, and the model is offered only a person's first {MAX_OFFERED}"
        checklist.tell(
            "advice", "tools", f"{excess}. Allow each role fewer, or remove a plugin or MCP server."
        )
