import json
import re

import pytest
from aiohttp import web

from bot.app import open_features
from bot.config.settings import parse_settings
from bot.store.connection import DatabaseFile
from bot.store.database import Database
from tests.cli.checking import KEY, TOKEN, capable, run
from tests.rig.limits import Refused
from tests.rig.model import Reply
from tests.rig.stage import Stage
from tests.rig.world import CREATE_PRIVATE_THREADS

MANY_TOOLS = """
from dataclasses import replace
from tools import tool

@tool
def first() -> int:
    "Count."
    return 1

globals().update({f"copy{n}": replace(first, name=f"copy{n}") for n in range(129)})
"""


@pytest.fixture
async def stage():
    async with Stage() as stage:
        stage.model.script = capable
        yield stage


async def doctor(stage, **variables):
    """The exit status, what was printed, and the subjects under each verdict."""
    usual = {
        "DISCORD_TOKEN": TOKEN,
        "OPENAI_BASE_URL": stage.model_url,
        "OPENAI_API_KEY": KEY,
        "MODEL": "rig",
    }
    status, said = await run(stage, "doctor", **usual | variables)
    verdicts = {}
    for verdict, subject in re.findall(r"(?m)^(\w+) +(\w+):", said):
        verdicts[verdict] = f"{verdicts.get(verdict, '')} {subject}".strip()
    return status, said, verdicts


async def test_advice_is_no_failure(stage):
    stage.gateway.privileged = 0
    stage.server.everyone.permissions &= ~CREATE_PRIVATE_THREADS
    stranger = stage.add_server("Strangers", stage.add_member("eve"))
    (stage.home / ".env").touch(0o600)
    (stage.home / ".env").write_text("SERVERS_IDS=1\n")
    (stage.home / "plugins").mkdir()
    (stage.home / "plugins/many.py").write_text(MANY_TOOLS)
    status, said, verdicts = await doctor(stage, FALLBACK_MODEL="rig")
    assert status == 0 and "it lacks Create Private Threads. " in said, said
    assert verdicts == {
        "ok": "settings database token interactions servers model fallback plugins MCP",
        "advice": "settings encryption intents servers servers",
    }
    assert "Did you mean SERVER_IDS?" in said
    assert f"serves Acme ({stage.server.id})" in said
    assert f"Strangers ({stranger.id}) is not served" in said
    assert not stage.gateway.identified.is_set()
    assert not stage.model.violations


async def test_each_failure_is_told_and_stops_no_other_check(stage):
    @web.middleware
    async def with_endpoint_url(request, handler):
        response = await handler(request)
        if "applications" in request.path:
            body = json.loads(response.body) | {"interactions_endpoint_url": "http://localhost:1"}
            response.body = json.dumps(body).encode()
        return response

    app = stage.rest.app()
    app.middlewares.append(with_endpoint_url)
    stage.discord_host = await stage.listen(app)
    stage.gateway.servers.clear()
    (stage.home / "deskhand.db").write_text("no database " * 100)
    (stage.home / "mcp.json").write_text("{")
    (stage.home / "plugins").mkdir()
    (stage.home / "plugins/broken.py").write_text(f"raise ValueError({KEY!r})")
    status, said, verdicts = await doctor(stage, MODEL="missing", FALLBACK_MODEL="rig", TOOL_CHOICE="nothing")
    assert status == 1
    assert verdicts["FAILED"] == "database interactions servers model plugins MCP tools", said
    assert verdicts["ok"] == "settings token intents fallback"
    assert f"client_id={stage.bot.id}" in said


async def test_a_bad_setting_exits_2_and_skips_only_what_needs_it(stage):
    stage.rest.fail = lambda route: Refused(401, 0, "401: Unauthorized")
    (stage.home / "deskhand.db").touch()
    (stage.home / "deskhand.db").chmod(0o644)
    status, said, verdicts = await doctor(stage, OPENAI_BASE_URL="localhost/v1")
    assert status == 2
    assert verdicts.pop("advice") == "encryption"
    assert verdicts == {"FAILED": "settings database token", "skipped": "model", "ok": "plugins MCP"}
    assert "OPENAI_BASE_URL: must be a URL" in said
    assert "chmod 600 deskhand.db" in said


async def test_a_database_that_opens_can_still_be_found_damaged(tmp_path):
    async with Database.open(DatabaseFile(str(tmp_path / "a.db"))) as db:
        assert await db.is_intact()
        await db.run("CREATE TABLE counts (n CHECK (n > 0))")
        await db.run("PRAGMA ignore_check_constraints = ON")
        await db.run("INSERT INTO counts VALUES (0)")
        assert not await db.is_intact()


async def test_the_model_is_tried_with_every_real_tool(stage):
    (stage.home / "plugins").mkdir()
    (stage.home / "plugins/many.py").write_text(MANY_TOOLS)
    refusal = Reply(error=(400, {"message": "invalid function name"}))
    stage.model.script = lambda request: refusal if "copy99" in request.tools else capable(request)
    status, said, verdicts = await doctor(stage)
    assert (status, verdicts["FAILED"]) == (1, "model"), said
    assert "get_weather" in stage.model.requests[0].tools


async def test_it_names_the_proxy_of_the_env_file_the_encryption_and_an_open_choice_of_server(stage):
    second = stage.add_server("Second", stage.owner)
    (stage.home / ".env").touch(0o600)
    (stage.home / ".env").write_text("https_proxy=http://me:hunter2@127.0.0.1:9\nNO_PROXY=127.0.0.1\n")
    status, said, verdicts = await doctor(stage, DATABASE_KEY="0f" * 32)
    assert status == 0 and "encryption" in verdicts["ok"], said
    assert "the weather: http://127.0.0.1:9; the model: direct" in said and "hunter2" not in said
    assert re.search(f"advice +servers: .*PLUGIN_SERVER_IDS.*{second.id}", said)


async def test_the_embedder_is_advised_where_there_are_documents_and_none(stage):
    settings = parse_settings({"DATABASE_PATH": str(stage.home / "deskhand.db"), "EMBEDDING_MODEL": "none"})
    async with open_features(settings) as (core, _):
        await core.library.add(0, "handbook", {"leave.md": b"25 days."}, 1)
    status, said, verdicts = await doctor(stage, EMBEDDING_MODEL="none")
    assert status == 0 and "documents" in verdicts["advice"], said
    assert "set EMBEDDING_MODEL=local" in said
