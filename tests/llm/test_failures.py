"""Kinds of failure, retries, limits of time, the fallback and the log."""

import asyncio
import json
import socket
import traceback

import pytest
from aiohttp import ThreadedResolver, web

from bot.llm.failures import refusal
from bot.llm.types import PastTurn, Prompt, Reply
from tests.llm.wire import (
    HANG,
    QUESTION,
    ask,
    calls,
    delta,
    error,
    failure,
    play,
    says,
    with_a_tool,
)


@pytest.mark.parametrize(
    ("status", "body", "kind", "requests"),
    [
        (401, {"error": {"message": "No"}}, "bad_key", 1),
        (400, [{"error": {"code": 400, "message": "API key not valid."}}], "bad_key", 1),
        (402, {"error": {"message": "No"}}, "no_credit", 1),
        (429, {"error": {"message": "Quota", "code": "insufficient_quota"}}, "no_credit", 1),
        (404, {"error": {"message": "No", "code": "model_not_found"}}, "unknown_model", 1),
        (400, {"error": {"message": "Model Not Exist"}}, "unknown_model", 1),
        (400, {"error": {"message": "Invalid 'tools': array too long."}}, "refused", 1),
        (400, {"error": {"message": "prompt is too long"}}, "too_long", 1),
        (429, {"error": {"message": "Slow down"}}, "busy", 3),
        (502, "<html>Bad gateway</html>", "down", 3),
        (200, "<html>Welcome</html>", "down", 3),
        (200, {"error": {"code": 402, "message": "No"}}, "no_credit", 1),
    ],
)
async def test_each_failure_has_its_kind_and_only_passing_ones_are_retried(
    wire, model, status, body, kind, requests
):
    text = body if isinstance(body, str) else json.dumps(body)
    wire.will(*(web.Response(status=status, text=text) for _ in range(requests)))
    assert (await failure(ask(model))).kind == kind


async def test_a_base_url_may_hold_a_password_and_a_query(wire, connect):
    wire.will(says("Hi"))
    await ask(await connect(OPENAI_BASE_URL=wire.url.replace("//", "//ada:p%40ss@") + "?api-version=1"))
    assert wire.heard[0].path == "/v1/chat/completions?api-version=1"
    assert wire.heard[0].headers["Authorization"] == "Basic YWRhOnBAc3M="


async def test_a_load_balancer_gets_its_cookie_back(wire, model):
    wire.will(*[web.json_response({"data": []}, headers={"Set-Cookie": "route=2"}) for _ in range(2)])
    for _ in range(2):
        await model.list_models()
    assert wire.heard[1].headers["Cookie"] == "route=2"


async def test_a_closed_port_is_down(connect):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        model = await connect(OPENAI_BASE_URL=f"http://127.0.0.1:{ours.getsockname()[1]}/v1")
        assert (await failure(ask(model))).kind == "down"
        assert (await failure(model.list_models())).kind == "down"


async def test_the_retries_are_for_the_whole_turn(wire, model):
    wire.will(error(500, "a"), error(429, "b"), calls(), error(500, "c"))
    assert (await failure(with_a_tool(model))).kind == "down"


@pytest.mark.parametrize("busy", [("Wait", {"Retry-After": "7"}), ("Try again in 7s",)])
async def test_retry_after_is_obeyed(wire, model, monkeypatch, busy):
    pauses, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: pauses.append(seconds) or sleep(0))
    wire.will(error(429, *busy), says("Hi"))
    await ask(model)
    assert max(pauses) == pytest.approx(7, abs=0.1)


@pytest.mark.parametrize(
    ("message", "fields", "seconds"),
    [
        ("Quota", {"details": [{"@type": "RetryInfo", "retryDelay": "7s"}]}, 7),
        ("Quota", {"retry_after": 2.5}, 2.5),
        ("Quota", {"retry_after_ms": 1500}, 1.5),
        ("Limit 30000. Please try again in 1.2s. Visit 3 sites", {}, 1.2),
        ("Please try again in 820ms.", {}, 0.82),
        ("Please try again in 1m3s", {}, 63),
        ("Please retry after 6 seconds. Quota is 3 s", {}, 6),
        ("Please retry in 7.53s.", {}, 7.53),
        ("请求过多，请 3 秒后重试", {}, 3),
        ("At most 20 requests in 60s. Try again later.", {}, 0),
    ],
)
def test_a_wait_is_found_in_the_body(message, fields, seconds):
    assert refusal(429, {"message": message, **fields}).retry_after == pytest.approx(seconds)


@pytest.mark.parametrize("wait", ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"])
async def test_a_long_retry_after_is_not_waited_for(wire, model, wait):
    wire.will(error(429, "Wait", {"Retry-After": wait}))
    assert (await failure(ask(model))).kind == "busy"


@pytest.mark.parametrize(
    "stream", [[HANG], [b": ping\n\n", 0.01] * 999, [delta(reasoning="on "), 0.01] * 999]
)
async def test_silence_pings_and_endless_reasoning_are_all_too_slow(wire, connect, stream):
    model = await connect(MODEL_TIMEOUT="0.15")
    wire.will(stream)
    assert (await failure(ask(model))).kind == "slow"


async def test_only_the_models_own_silence_counts(wire, connect):
    model = await connect(MODEL_TIMEOUT="0.4")
    wire.will([*[delta(reasoning_content="hm"), 0.05] * 10, delta(content="A"), 0.5, *says("B")])
    stream = model.begin(QUESTION).stream([], "auto")
    await anext(stream)
    await asyncio.sleep(0.5)
    assert [item async for item in stream][-1] == Reply("AB", [])


async def test_the_fallback_takes_over_in_mid_turn_and_sees_nothing_of_the_first(wire, spare, two_models):
    signed = calls(
        delta(reasoning_content="private"), id="functions.search:0", extra_content={"google": {"a": 1}}
    )
    wire.will(signed, error(402, "No credit"), says("Back"))
    spare.will(calls(), says("Done"))
    exchange = two_models.begin(QUESTION)
    for _ in range(2):
        exchange.add_round((await play(exchange))[-1], ["found"])
    assert (await play(exchange))[-1].text == "Done"
    call = {"id": "call00000", "type": "function", "function": {"name": "search", "arguments": '{"q":"A"}'}}
    assert spare.messages[2:4] == [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call00000", "content": "found"},
    ]
    assert (await ask(two_models)).text == "Back"


async def test_the_fallback_has_its_own_time_and_its_own_fields(wire, connect):
    model = await connect(
        MODEL_TIMEOUT="0.3",
        MODEL_EXTRA_BODY='{"a": 1}',
        FALLBACK_MODEL="second",
        FALLBACK_EXTRA_BODY='{"b": 2}',
    )
    wire.will([HANG], says("Hi"))
    assert (await ask(model)).text == "Hi"
    assert [(body["model"], body.get("a"), body.get("b")) for body in wire.bodies] == [
        ("first", 1, None),
        ("second", None, 2),
    ]
    assert wire.heard[1].headers["Authorization"] == "Bearer sk-first-key"


async def test_no_credential_goes_to_another_server(wire, spare, connect, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "sk-first-key")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "x-key: sk-first-key\nauthorization: Bearer sk-first-key")
    model = await connect(FALLBACK_MODEL="second", FALLBACK_BASE_URL=spare.url)
    wire.will(web.Response(status=307, headers={"Location": f"{spare.url}/chat/completions"}))
    spare.will(says("Hi"))
    await ask(model)
    for name in ("x-key", "OpenAI-Organization", "OpenAI-Project"):
        assert wire.heard[0].headers[name] == "sk-first-key"
    assert [body["model"] for body in spare.bodies] == ["second"]
    assert "sk-first-key" not in str(spare.heard)


@pytest.mark.parametrize(
    ("message", "fields", "logged"),
    [
        ("Key sk-first-key or sk-fi****key is wrong", {}, "Key [secret] or [secret] is wrong"),
        ("Cannot read 'salary of Ada Lovel...'", {}, "Cannot read '"),
        ("Cannot read 张三的工资", {}, "Cannot read"),
        ('Upstream: {"text": "\\u5f20\\u4e09"}', {}, 'Upstream: {"text": "'),
        ("Cannot read Ada", {"input": "Ada"}, "status 400"),
        ("x" * 9000, {}, ": " + "x" * 300),
    ],
    ids=["key", "question", "history", "escaped", "echo", "long"],
)
async def test_an_error_is_logged_without_what_it_quotes(wire, model, message, fields, logged):
    wire.will(*(error(400, message, **fields) for _ in ("with history", "without")))
    prompt = Prompt("Be brief.", [PastTurn("请问张三的工资是多少")], "The salary of Ada Lovelace?")
    assert str(await failure(ask(model, prompt))).endswith(logged)


async def test_once_a_tool_has_answered_only_status_and_code_are_logged(wire, spare, two_models, caplog):
    wire.will(calls(), error(400, "Bad: 555-0100", code="invalid_value"))
    spare.will(error(400, "Bad: 555-0100", code="invalid_value"))
    raised = await failure(with_a_tool(two_models, result="phone: 555" + "-0100"))
    assert str(raised) == "second at 127.0.0.1: status 400 invalid_value"
    assert "first at 127.0.0.1: status 400 invalid_value" in caplog.text
    assert "555-0100" not in caplog.text + "".join(traceback.format_exception(raised))


async def test_models_are_listed(wire, model):
    wire.will(
        web.json_response({"data": [{"id": "b"}, {"id": "a"}]}), error(401, "No"), web.Response(text="Hi")
    )
    assert await model.list_models() == ["a", "b"]
    assert [(await failure(model.list_models())).kind for _ in range(2)] == ["bad_key", "down"]


async def test_a_request_that_cannot_be_written_is_a_failure_of_the_model(wire, connect, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *_, **__: host.encode("idna"))
    monkeypatch.setattr("aiohttp.connector.DefaultResolver", ThreadedResolver)
    monkeypatch.setenv("no_proxy", "*")
    models = [await connect(OPENAI_BASE_URL="http://model..test/v1")]
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "x-key: hunter\x012")
    for model in (*models, await connect()):
        for raised in (await failure(ask(model)), await failure(model.list_models())):
            assert raised.kind == "down" and "hunter" not in str(raised)
