"""An endpoint that plays back exact wire shapes, and shorthand for writing them."""

import asyncio
import json
from dataclasses import dataclass

import pytest
from aiohttp import web

from bot.llm.types import ModelError, Prompt, Retracted, Said
from tests.rig.model import violation
from tools import tool

QUESTION = Prompt("Be brief.", [], "What is new?")
DONE = b"data: [DONE]\n\n"
BREAK, HANG = "break", "hang"


@tool
async def search(q: str) -> str:
    """Search."""


@tool
async def clock() -> str:
    """Tell the time."""


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def fragment(name=None, arguments=None, **fields):
    function = {key: value for key, value in (("name", name), ("arguments", arguments)) if value is not None}
    return delta(tool_calls=[{**fields, "function": function}])


def says(*pieces, finish="stop"):
    return [*(delta(content=piece) for piece in pieces), delta(finish), DONE]


def calls(*before, id="call_1", **fields):
    return [*before, fragment("search", '{"q":"A"}', id=id, index=0, **fields), delta("tool_calls"), DONE]


def error(status, message, headers=None, **fields):
    return web.json_response({"error": {"message": message, **fields}}, status=status, headers=headers)


def encoded(step):
    return step if isinstance(step, bytes) else f"data: {json.dumps(step, ensure_ascii=False)}\n\n".encode()


@dataclass
class Heard:
    path: str
    headers: dict
    body: dict
    port: int


class Wire:
    """An answer is a response, or a list of events, bytes, pauses in seconds, BREAK and HANG."""

    def __init__(self):
        self.url = ""
        self.answers = []
        self.heard = []
        self.violations = []
        self.script = None  # answers a body, once `answers` are used up
        self.hung_up = asyncio.Event()

    def will(self, *answers):
        self.answers += answers

    @property
    def bodies(self):
        return [heard.body for heard in self.heard]

    @property
    def messages(self):
        return self.bodies[-1]["messages"]

    async def handle(self, request):
        body = await request.json() if request.can_read_body else {}
        port = request.transport.get_extra_info("peername")[1]
        self.heard.append(Heard(request.path_qs, dict(request.headers), body, port))
        if "messages" in body and (problem := violation(body)):
            self.violations.append(problem)
        if self.script and not self.answers:
            self.will(self.script(body))
        if not self.answers:
            self.violations.append("one request too many")
            return error(400, "unexpected")
        answer = self.answers.pop(0)
        if isinstance(answer, web.Response):
            return answer
        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        try:
            await stream.prepare(request)
            for step in answer:
                if step == BREAK:
                    request.transport.abort()
                elif step == HANG:
                    await asyncio.Event().wait()
                elif isinstance(step, float):
                    await asyncio.sleep(step)
                else:
                    await stream.write(encoded(step))
        except (asyncio.CancelledError, ConnectionError):
            self.hung_up.set()
        return stream


async def play(exchange, choice="auto", tools=(search, clock)):
    """Every item of one round, checked to add up to its reply."""
    items = [item async for item in exchange.stream(tools, choice)]
    shown = ""
    for item in items[:-1]:
        shown = "" if isinstance(item, Retracted) else shown + item.text
    assert shown == items[-1].text
    return items


async def ask(model, prompt=QUESTION, **options):
    return (await play(model.begin(prompt), **options))[-1]


async def with_a_tool(model, prompt=QUESTION, choice="auto", result="found"):
    """A round of calls, and then the answer."""
    exchange = model.begin(prompt)
    reply = (await play(exchange))[-1]
    exchange.add_round(reply, [result] * len(reply.calls))
    return (await play(exchange, choice))[-1]


async def failure(asking):
    with pytest.raises(ModelError) as caught:
        await asking
    return caught.value


def ever_shown(items):
    return "".join(item.text for item in items if isinstance(item, Said))
