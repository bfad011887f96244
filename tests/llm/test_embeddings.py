"""The embedder's life and its limits, with the rig's endpoint in place of a process or a provider."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from bot.config.settings import parse_settings
from bot.llm import batches, embeddings
from bot.llm.batches import Batches
from tests.rig.embeddings import embed


async def test_a_text_that_arrives_while_it_shuts_down_starts_it_again(empty_office, monkeypatch):
    steps, exiting, may_exit = [], asyncio.Event(), asyncio.Event()

    @asynccontextmanager
    async def slow_to_exit(setting, model, purpose):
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


async def test_it_stays_up_while_needed_and_passages_get_servers_of_their_own(empty_office, monkeypatch):
    running, asked = [], []

    @asynccontextmanager
    async def server(setting, model, purpose):
        running.append(purpose)
        try:
            yield empty_office.model_url, "key"
        finally:
            running.remove(purpose)

    monkeypatch.setattr(embeddings, "llama_server", server)
    monkeypatch.setattr(embeddings, "IDLE_S", 0.01)
    monkeypatch.setattr(embeddings.os, "cpu_count", lambda: 2)
    embedder = embeddings.Embedder(parse_settings({}), "local")
    embedder.stay_up_while(lambda: not asked.append(1))
    await empty_office.until(lambda: len(asked) > 3, "three idle times")
    assert embedder.is_ready
    monkeypatch.setattr(embeddings, "IDLE_S", 600)
    for beside_bot, expected in ((True, ["passages_beside_bot"]), (False, ["passages", "passages"])):
        async with embedder.workers(beside_bot) as workers:
            await asyncio.gather(*(worker.start() for worker in workers))
            assert running == ["answers", *expected]
    assert running == ["answers"]
    await embedder.close()


@pytest.fixture
async def hosted(empty_office):
    embedder = embeddings.Embedder(parse_settings({"EMBEDDING_BASE_URL": empty_office.model_url}), "rig")
    yield embedder, empty_office.model.embeddings
    await embedder.close()


def numbered(count):
    return [f"text {number}" for number in range(count)]


async def test_long_texts_are_shortened_and_the_rest_goes_in_full_batches(hosted):
    embedder, server = hosted
    long = [f"{word} " * 200 for word in ("one", "two", "six")]
    for status in (400, 413, 500):
        server.refuse = lambda body, status=status: (
            (status, {"message": "no"}) if any(len(t) > 500 or "poison" in t for t in body["input"]) else None
        )
        sender = Batches(embedder)
        assert set(await sender.embed([*long, "poison", *numbered(12)])) == {*long, *numbered(12)}
        server.requests.clear()
        assert len(await sender.embed([long[0], *numbered(63)])) == 64
        assert [len(body["input"]) for body in server.requests] == [63, 1, 1, 1]
        assert not embedder.health.states[embeddings.CAUSE].last_failure


async def test_it_learns_how_many_texts_a_server_takes_and_which_encoding(hosted):
    embedder, server = hosted
    for encoding in ("base64", "float"):
        server.refuse = lambda body, encoding=encoding: (
            (400, {"message": "no"})
            if len(body["input"]) > 10 or body["encoding_format"] != encoding
            else None
        )
        embedder._encodings = ["float", "base64"]
        sender = Batches(embedder)
        vectors = await sender.embed(numbered(64))
        assert list(vectors["text 5"]) == pytest.approx(embed("text 5", 256))
        server.requests.clear()
        await sender.embed(numbered(64))
        assert [len(body["input"]) for body in server.requests] == [8] * 8


async def test_it_waits_while_a_server_is_busy_and_reports_only_what_lasts(hosted, monkeypatch):
    embedder, server = hosted
    monkeypatch.setattr(batches, "BUSY_PAUSES_S", (0, 0))
    server.refuse = lambda body: (429, {"message": "slow down"}) if len(server.requests) < 3 else None
    assert len(await Batches(embedder).embed(numbered(4))) == 4
    state = embedder.health.states[embeddings.CAUSE]
    assert not state.last_failure
    for status in (429, 400, 401, 500):
        server.error = (status, {"message": "no"})
        with pytest.raises(embeddings.EmbeddingFailed, match=str(status)):
            await Batches(embedder).embed(numbered(4))
        assert state.is_failing
        server.error = None
        await embedder.embed(["hello"], 30)
        assert not state.is_failing
