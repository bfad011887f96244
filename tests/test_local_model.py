import json
import os

import psutil
import pytest

from bot.agent.events import Answered, ToolsFinished
from bot.agent.history import SessionHistory
from bot.agent.loop import Agent
from bot.app import open_app
from bot.cli.first_try import QUESTION
from bot.config.settings import parse_settings
from bot.llm import embeddings
from bot.llm.embedded.llama_server import DEFAULTS
from bot.llm.embeddings import EmbeddingFailed, chosen_embedder
from bot.llm.model import open_model
from bot.llm.types import ModelUnavailable
from bot.store.servers import LOCAL_WORKSPACE, Server
from bot.terminal.front import TerminalFront, operators_question
from tests.office import ROOT
from tests.standins import OpenMeteo, serve
from tests.tools.calling import until


def is_downloaded(variable):
    """If so, it was the conversion that failed, which is no reason to skip."""
    from huggingface_hub import try_to_load_from_cache

    return isinstance(try_to_load_from_cache(DEFAULTS[variable].repository, "model.safetensors"), str)


async def first_try(variables, home):
    settings = parse_settings(variables)
    async with open_app(settings, {}, home) as app, open_model(settings) as model:
        question = operators_question(app.core.toolbox, Server(LOCAL_WORKSPACE), QUESTION)
        agent = Agent(app.core, model, SessionHistory())
        return [event async for event in agent.answer(question, TerminalFront())]


@pytest.mark.local_model
async def test_the_embedded_model_calls_the_clock_and_the_calculator_and_answers(tmp_path):
    async with serve(OpenMeteo().app()) as url:
        variables = {
            "MODEL": "local",
            "MODEL_TIMEOUT": "180",  # a busy machine is slow to read the first prompt
            "DATABASE_PATH": str(tmp_path / "deskhand.db"),
            "WEATHER_API_URL": f"{url}/v1/forecast",
            "GEOCODING_API_URL": f"{url}/v1/search",
        }
        try:
            events = await first_try(variables, tmp_path)
        except ModelUnavailable as error:
            if "could not be fetched" not in str(error) or is_downloaded("MODEL"):
                raise
            pytest.skip(str(error))
    results = [result for event in events if isinstance(event, ToolsFinished) for result in event.results]
    heard = {result.call.name: result.content for result in results if not result.code}
    assert heard.keys() == {"get_current_time", "calculate"}
    assert '"result":"32768"' in heard["calculate"]
    assert isinstance(answer := events[-1], Answered)
    assert not answer.failure
    assert answer.text and "<tool_call>" not in answer.text


@pytest.mark.local_model
async def test_the_embedder_ends_when_idle_and_finds_english_by_a_chinese_question(empty_office, monkeypatch):
    monkeypatch.setattr(embeddings, "IDLE_S", 0.5)
    before, embedder = set(psutil.Process().children()), chosen_embedder(parse_settings({}))
    for _ in range(2):
        try:
            assert len((await embedder.embed(["hello"], 60))[0]) == 384
        except EmbeddingFailed as error:
            if "could not be fetched" not in str(error) or is_downloaded("EMBEDDING_MODEL"):
                raise
            pytest.skip(str(error))
        await until(lambda: set(psutil.Process().children()) <= before)

    local = {name: value for name, value in os.environ.items() if name.startswith(("HOME", "HF_", "XDG_"))}
    local["EMBEDDING_MODEL"] = "local"
    await empty_office.run("docs", "sync", ROOT / "examples/handbook", "--collection", "handbook", **local)
    question = json.dumps({"query": "我每年可以休几天带薪假？"})
    _, result, _ = await empty_office.run("call", "search_documents", question, **local)
    assert json.loads(result)["passages"][0]["heading"] == "Annual leave"
