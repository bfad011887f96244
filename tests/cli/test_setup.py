import asyncio
import os
import signal
from importlib.metadata import version

import pytest
from aiohttp import web

from bot.cli.setup import fallback_kept, key_for
from bot.config.settings import OPENAI_URL
from bot.store.connection import DatabaseFile
from bot.store.files import migrations, prepare
from tests.cli.checking import COMMAND, KEY, TOKEN, capable, environment, run
from tests.rig.limits import Refused
from tests.rig.stage import Stage

URL, API_KEY = "OPENAI_BASE_URL", "OPENAI_API_KEY"
OLD, NEW = "http://localhost:1/v1", "http://localhost:2/v1"


@pytest.fixture
async def stage():
    async with Stage() as stage:
        stage.model.script = capable
        yield stage


async def test_failed_steps_are_tried_again_and_the_result_is_saved(stage):
    refusals = [Refused(401, 0, "401: Unauthorized")]
    stage.rest.fail = lambda route: refusals.pop() if refusals else None
    token = ["wrong", "try", f"Bot {TOKEN}"]
    model = ["no url", f"{stage.model_url}/chat/completions", KEY, "talker", "", "", "", "1"]
    status, said = await run(stage, "setup", [*token, *model], MODEL="other")
    assert status == 0, said
    saved = stage.home / ".env"
    text, _, key = saved.read_text().partition("DATABASE_KEY=")
    assert text == f"DISCORD_TOKEN={TOKEN}\n{URL}={stage.model_url}\n{API_KEY}={KEY}\nMODEL=rig\n"
    assert len(bytes.fromhex(key)) == 32 and key.strip() not in said and "Keep a copy" in said
    assert saved.stat().st_mode & 0o777 == 0o600
    assert "Discord refused it" in said
    assert "did not call the tool" in said
    assert "MODEL in the environment overrides" in said
    permissions = 1 << 10 | 1 << 11 | 1 << 15 | 1 << 16 | 1 << 35 | 1 << 36 | 1 << 38
    link = f"client_id={stage.bot.id}&scope=bot+applications.commands&permissions={permissions}"
    assert link in said
    assert "32768" in stage.model.requests[-1].results[0]


async def test_a_new_provider_never_gets_the_old_key_and_the_rest_of_the_file_stays(stage):
    seen = []

    @web.middleware
    async def note_key(request, handler):
        seen.append(request.headers["Authorization"])
        return await handler(request)

    app = stage.model.app()
    app.middlewares.append(note_key)
    url = f"http://{await stage.listen(app)}/v1"
    before = (
        f"# ours\nDISCORD_TOKEN='{TOKEN}'\n\n{URL}={OLD} # here\n{API_KEY}={KEY}\nFALLBACK_MODEL=b\nX=1\n"
        f"DATABASE_KEY={'ab' * 32}\n"
    )
    (stage.home / ".env").write_text(before)
    status, said = await run(stage, "setup", ["", url, "", "missing", "keep"], OPENAI_API_KEY=KEY)
    assert status == 0, said
    assert "does not know this model" in said
    assert set(seen) == {"Bearer none"}
    added = f"MODEL=missing\nFALLBACK_BASE_URL={OLD}\nFALLBACK_API_KEY={KEY}\n"
    assert (stage.home / ".env").read_text() == before.replace(OLD, url).replace(KEY, "") + added


async def test_the_end_of_input_changes_nothing(stage):
    (stage.home / ".env").write_text("MODEL=old\n")
    status, said = await run(stage, "setup", [TOKEN, stage.model_url, KEY])
    assert (status, (stage.home / ".env").read_text()) == (1, "MODEL=old\n")
    assert "Nothing was changed" in said


async def test_a_terminal_hides_a_secret_and_gets_its_echo_back_after_ctrl_c(stage):
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    os.set_blocking(ours, False)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    stage.process = await asyncio.create_subprocess_exec(
        *COMMAND, "setup", cwd=stage.home, env=environment(stage), start_new_session=True, **streams
    )
    screen = bytearray()
    asyncio.get_running_loop().add_reader(ours, lambda: screen.extend(os.read(ours, 65536)))
    (stage.home / "bot.log").touch()
    for prompt, answer in ((b"Bot token", TOKEN), (b"Provider (", stage.model_url)):
        await stage.until(lambda prompt=prompt: prompt in screen, "a prompt")
        os.write(ours, f"{answer}\n".encode())
    await stage.until(lambda: b"API key" in screen, "the key's prompt")
    assert await stage.stop(signal.SIGINT) == 130
    assert termios.tcgetattr(theirs)[3] & termios.ECHO
    asyncio.get_running_loop().remove_reader(ours)
    os.close(ours)
    os.close(theirs)
    assert stage.model_url.encode() in screen
    assert TOKEN.encode() not in screen
    assert b"Traceback" not in screen
    assert not (stage.home / ".env").exists()


@pytest.mark.parametrize(
    ("saved", "environ", "offered_for"),
    [
        ({API_KEY: KEY, URL: OLD}, {}, [OLD]),
        ({API_KEY: KEY, URL: OLD}, {URL: NEW}, [OLD]),
        ({}, {API_KEY: KEY}, [OPENAI_URL]),
        ({URL: OLD}, {API_KEY: KEY}, []),
        ({API_KEY: KEY}, {URL: OLD}, []),
        ({API_KEY: KEY, URL: "localhost/v1"}, {}, []),
    ],
)
def test_a_key_is_offered_only_where_it_is_known_to_belong(saved, environ, offered_for):
    assert [url for url in (OLD, NEW, OPENAI_URL) if key_for(url, [saved, environ])] == offered_for


@pytest.mark.parametrize(
    ("saved", "environ", "kept"),
    [
        ({URL: OLD, "FALLBACK_API_KEY": "own"}, {}, [OLD, "own"]),
        ({}, {URL: OLD}, [OLD, KEY]),
        ({URL: OLD, "FALLBACK_BASE_URL": OPENAI_URL}, {}, [OPENAI_URL]),
        ({}, {URL: NEW}, []),
        ({URL: "localhost:2/v1"}, {}, []),
    ],
)
def test_a_fallback_and_its_key_stay_with_their_provider(saved, environ, kept):
    assert list(fallback_kept({API_KEY: KEY, "FALLBACK_MODEL": "b"} | saved, environ, NEW).values()) == kept


async def test_the_trial_call_decides_on_a_key_and_a_lost_database_key_is_not_replaced(stage):
    @web.middleware
    async def no_bearer_for_the_list(request, handler):
        if request.path.endswith("/models"):
            return web.json_response({"error": {"message": "Invalid bearer token"}}, status=401)
        return await handler(request)

    app = stage.model.app()
    app.middlewares.append(no_bearer_for_the_list)
    prepare(DatabaseFile(str(stage.home / "deskhand.db"), "0f" * 32))
    status, said = await run(stage, "setup", ["", f"http://{await stage.listen(app)}/v1", KEY, "rig"])
    assert status == 0 and "FAILED" not in said and "made a tool call" in said
    assert "encrypted already" in said and "DATABASE_KEY" not in (stage.home / ".env").read_text()


async def test_the_version_names_the_database_format(stage):
    status, said = await run(stage, "--version")
    assert status == 0 and said == f"Deskhand {version('deskhand')}, database format {len(migrations())}\n"
