"""`deskhand doctor`: each check passes, or says how to mend what it found."""

import logging
import os
import re
from argparse import Namespace
from collections.abc import Mapping
from contextlib import AsyncExitStack
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.agent.core import Core
from bot.agent.toolbox import Offer
from bot.app import App, open_app
from bot.cli.checks import (
    CALL_WORKED,
    FALLBACK_MODEL,
    MAIN_MODEL,
    Checklist,
    check_token,
    try_tool_call,
    try_tool_list,
)
from bot.config.proxies import PROXIES
from bot.config.settings import (
    ENV_FILE,
    NAMES,
    Settings,
    read_variables,
    saved_variables,
    sift_settings,
)
from bot.discord.application import Application, discord_proxy, joined_servers
from bot.discord.serving import which_gets_plugins
from bot.errors import FAILED, MISUSED, OperatorError
from bot.llm.embedded.launch import is_installed
from bot.llm.embeddings import EmbeddingFailed, chosen_embedder
from bot.llm.model import Model, open_model
from bot.store.connection import StorageError
from bot.store.files import WrongKey
from bot.store.servers import LOCAL_WORKSPACE, Server, Servers
from bot.store.store import open_store
from bot.terminal.front import MCP_PATIENCE_S, operators_question
from bot.terminal.session import stored_servers
from tools.builtin.calculator import calculate
from tools.proxy import proxy_for

TOOLS_IN_A_TRIAL = 32
DEFAULT_OR_NONE = ("", "local", "none")  # of EMBEDDING_MODEL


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
    _check_proxy(checklist, settings)
    servers, wrong_key = None, False
    if can_check("database", "DATABASE_PATH", "DATABASE_KEY"):
        with checklist.checking("database"):
            try:
                servers = await _check_database(checklist, settings)
            except WrongKey:
                wrong_key = True
                raise
    if can_check("token", "DISCORD_TOKEN"):
        application = await check_token(checklist, settings.discord_token)
        if application and can_check("servers", "SERVER_IDS"):
            with checklist.checking("servers"):
                await _check_servers(checklist, settings, application, servers)
    async with AsyncExitStack() as stack:
        app = None
        with checklist.checking("tools"):
            app = await _open_with_tools(stack, settings, variables, database_works=servers is not None)
        if can_check("model", *MAIN_MODEL.values()):
            fallback = bool(settings.fallback_model) and can_check("fallback", *FALLBACK_MODEL.values())
            with checklist.checking("model"):
                await _check_models(checklist, settings, fallback, app)
        if can_check("documents", "EMBEDDING_MODEL", "EMBEDDING_BASE_URL", "EMBEDDING_API_KEY"):
            with checklist.checking("documents"):
                await _check_embedder(checklist, settings)
                if app:
                    _advise_embedder(checklist, app.core)
        if app:
            with checklist.checking("tools"):
                await _check_tools(checklist, app)
    print(f"\n{checklist.failures} failed." if checklist.failures else "\nNothing failed.")
    if faults or wrong_key:
        return MISUSED
    return FAILED if checklist.failures else 0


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


def _check_proxy(checklist: Checklist, settings: Settings) -> None:
    proxies = {"Discord": discord_proxy(), "the weather": proxy_for(settings.weather_api_url)}
    if not settings.embedded:
        proxies["the model"] = proxy_for(settings.openai_base_url)
    if settings.searxng_url:
        proxies["SearXNG"] = proxy_for(settings.searxng_url)
    if named := [name for name in PROXIES if name in os.environ]:
        routes = (f"{who}: {_without_login(proxy) if proxy else 'direct'}" for who, proxy in proxies.items())
        checklist.tell("ok", "proxy", f"by {', '.join(named)}. {'; '.join(routes)}")
    if any(proxy and not proxy.lower().startswith("http") for proxy in proxies.values()):
        checklist.tell("FAILED", "proxy", "Only HTTP proxies work. Give the address of its HTTP port.")


def _without_login(url: str) -> str:
    return re.sub(r"(?<=://).*@", "", url)


def _is_open_to_others(path: Path) -> bool:
    return os.name == "posix" and bool(path.stat().st_mode & 0o077)


async def _check_database(checklist: Checklist, settings: Settings) -> Servers:
    path = settings.database_path
    damaged = f"{path} is damaged. Stop the bot, and run `deskhand restore` on a backup."
    try:
        async with open_store(settings) as store:
            if not await store.db.is_intact():
                raise OperatorError(damaged)
    except StorageError as error:
        raise OperatorError(f"{damaged} ({error})") from None
    if not os.access(path, os.W_OK):
        checklist.tell("FAILED", "database", f"{path} is read-only. Give it to the user who runs the bot.")
    elif _is_open_to_others(path):
        checklist.tell("FAILED", "database", f"Other users can read its messages. Run: chmod 600 {path}*")
    else:
        checklist.tell("ok", "database", f"{path} opens and is intact")
    if not settings.database_key:
        mend = "`deskhand setup` makes a DATABASE_KEY, and the bot's next start encrypts the file."
        checklist.tell("advice", "encryption", f"There is none, though Discord's terms ask for it. {mend}")
    elif not store.db.file.key:
        checklist.tell("advice", "encryption", f"{path} is still plain. Restart the bot, which encrypts it.")
    else:
        checklist.tell("ok", "encryption", "under DATABASE_KEY")
    return store.servers


async def _check_servers(
    checklist: Checklist, settings: Settings, app: Application, stored: Servers | None
) -> None:
    joined, listed = await joined_servers(settings.discord_token), settings.server_ids
    if not joined:
        raise OperatorError(f"The bot is in no server. Invite it: {app.invite_url}")
    vouched = {server.id for server in stored.known.values() if server.standing.vouched} if stored else set()
    served = [server for server in joined if app.serves(server, listed, server.id in vouched)]
    for server in joined:
        name = f"{server.name} ({server.id})"
        if server in served:
            checklist.tell("ok", "servers", f"serves {name}")
            if server.lacks:
                mend = f"Unless its channels allow that, invite it again: {app.invite_url}"
                checklist.tell("advice", "servers", f"In {name} it lacks {', '.join(server.lacks)}. {mend}")
        else:
            mend = "To serve it, list it in SERVER_IDS, with any others to serve."
            checklist.tell("advice" if served else "FAILED", "servers", f"{name} is not served. {mend}")
    if len(served) > 1 and not (listed or settings.plugin_server_ids or (stored and stored.first_served_id)):
        checklist.tell("advice", "servers", which_gets_plugins([server.id for server in served]))
    for variable, ids in (("SERVER_IDS", listed), ("PLUGIN_SERVER_IDS", settings.plugin_server_ids)):
        for absent in sorted(set(ids) - {server.id for server in joined}):
            mend = f"Check the id, or invite it: {app.invite_url}"
            checklist.tell("advice", "servers", f"{variable} lists {absent}, where the bot is not. {mend}")


async def _check_models(checklist: Checklist, settings: Settings, fallback: bool, app: App | None) -> None:
    """Tries each endpoint alone, or the fallback would hide a failure of the first."""
    offer = Offer([calculate], [], [])
    if app:
        toolbox, server = app.core.toolbox, Server(LOCAL_WORKSPACE)
        offer = toolbox.offer(server, operators_question(toolbox, server).viewer)
    roles = [("model", MAIN_MODEL)]
    if fallback:
        roles.append(("fallback", FALLBACK_MODEL))
    async with open_model(settings) as both:
        for (subject, names), endpoint in zip(roles, both.endpoints, strict=False):
            with checklist.checking(subject, names):
                model = Model([endpoint], settings)
                await try_tool_call(model, settings, offer.offered)
                for start in range(0, len(offer.findable), TOOLS_IN_A_TRIAL):
                    await try_tool_list(model, offer.findable[start : start + TOOLS_IN_A_TRIAL])
                accepts = f"accepts all {len(offer.usable)} tools"
                checklist.tell("ok", subject, f"{endpoint.name} {CALL_WORKED}, and {accepts}")


async def _check_embedder(checklist: Checklist, settings: Settings) -> None:
    """Tries the chosen embedder, but not the default one, which is downloaded for the first document."""
    if settings.embedding_model in DEFAULT_OR_NONE or not (embedder := chosen_embedder(settings)):
        return
    try:
        await embedder.embed(["How many days of leave do I get?"], settings.model_timeout)
    except EmbeddingFailed as error:
        mend = "Check EMBEDDING_MODEL, EMBEDDING_BASE_URL and EMBEDDING_API_KEY"
        raise OperatorError(
            f"The embedder gave no vector, so only keywords are searched. {mend}. ({error})"
        ) from None
    finally:
        await embedder.close()
    checklist.tell("ok", "documents", f"{settings.embedding_model} gave a vector")


def _advise_embedder(checklist: Checklist, core: Core) -> None:
    assert core.library
    chosen, steps = core.settings.embedding_model, []
    if chosen in DEFAULT_OR_NONE and not is_installed():
        steps.append("install Deskhand again with its [local] extra")
    if chosen == "none":
        steps.append("set EMBEDDING_MODEL=local")
    servers = stored_servers(core.settings, core.store, Namespace())
    if steps and any(core.library.has_documents(server.id) for server in servers):
        lack = "With no embedder, only keywords are searched, which miss many more answers."
        checklist.tell("advice", "documents", f"{lack} To run one on this machine, {' and '.join(steps)}.")


async def _open_with_tools(
    stack: AsyncExitStack, settings: Settings, variables: Mapping[str, str], database_works: bool
) -> App:
    """Loads every tool, on the real database if that works, as it holds the MCP logins."""
    if not database_works:
        scratch = Path(stack.enter_context(TemporaryDirectory()), "scratch.db")
        settings = settings.model_copy(update={"database_path": scratch})
    app = await stack.enter_async_context(open_app(settings, variables, Path.cwd()))
    await app.mcp.settled(MCP_PATIENCE_S)
    return app


async def _check_tools(checklist: Checklist, app: App) -> None:
    registry = app.core.toolbox.registry
    builtin = registry.tools(extensions=False)
    added = [tool for name, tool in registry.tools(extensions=True).items() if name not in builtin]
    for subject, is_mcp, page in (("plugins", False, "docs/tools.md"), ("MCP", True, "docs/mcp.md")):
        broken = [source for source in registry.problems if source.startswith("plugins/") != is_mcp]
        for source in broken:
            checklist.tell(
                "FAILED", subject, f"{source}: {registry.problems[source].rstrip('.')}. See {page}."
            )
        count = sum(bool(tool.mcp_server) == is_mcp for tool in added)
        if count or not broken:
            checklist.tell("ok", subject, "1 tool" if count == 1 else f"{count} tools")
    for name, feature in app.features.items():
        for fault in await feature.faults():
            checklist.tell("FAILED", name, fault)
    app.core.toolbox.check_choice(app.core.settings.tool_choice)
