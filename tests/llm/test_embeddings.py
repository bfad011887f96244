"""The embedded embedder's life, with the rig's endpoint in place of its process."""

import asyncio
from contextlib import asynccontextmanager

from bot.config.settings import parse_settings
from bot.llm import embeddings


async def test_a_text_that_arrives_while_it_shuts_down_starts_it_again(empty_office, monkeypatch):
    steps, exiting, may_exit = [], asyncio.Event(), asyncio.Event()

    @asynccontextmanager
    async def slow_to_exit(setting, model):
        steps.append("started")
        try:
            yield empty_office.model_url, "key"
        finally:
            exiting.set()
            await may_exit.wait()
            steps.append("ended")

    monkeypatch.setattr(embeddings, "llama_server", slow_to_exit)
    monkeypatch.setattr(embeddings, "IDLE_S", 0.05)
    embedder = embeddings.Embedder(parse_settings({}), "local")
    await embedder.start()
    await exiting.wait()
    monkeypatch.setattr(embeddings, "IDLE_S", 600)
    asyncio.get_running_loop().call_later(0.05, may_exit.set)

    assert len(await embedder.embed(["hello"], 30)) == 1
    assert steps == ["started", "ended", "started"]
    await embedder.close()
