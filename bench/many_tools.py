"""What more tools cost a question, on the real process: `python -m bench.many_tools`."""

import asyncio
import json
import random
import statistics
from contextlib import AsyncExitStack

from bench.timing import Timer, print_table
from bot.agent.toolbox import MAX_WITHOUT_SEARCH
from tests.office import Office, call
from tests.rig.company import sentence

COUNTS = (15, 50, 500)
QUESTIONS = 40
BUILT_IN = 11  # about as many are offered on a new server

TOOL = '''
@tool(public=True)
def tool_{}(name: str = "", limit: int = 0) -> str:
    """{}. {}."""
    return "ok"
'''


async def main():
    async with AsyncExitStack() as stack:
        timers = {count: Timer(await stack.enter_async_context(Office())) for count in COUNTS}
        for count, timer in timers.items():
            chance = random.Random(0)
            tools = (TOOL.format(n, sentence(chance), sentence(chance)) for n in range(count - BUILT_IN))
            timer.office.plugin("".join(tools))
            await timer.office.launch()
            timer.note("start to login", timer.office.start_s * 1000)
            await timer.question()
            request = json.dumps(timer.office.prompt.body, ensure_ascii=False)
            timer.note("characters in a question's first request", len(request))
        # They take turns, so that a busy moment costs them alike.
        rounds = [[await timer.question() for timer in timers.values()] for _ in range(QUESTIONS)]
        for (count, timer), times in zip(timers.items(), zip(*rounds, strict=True), strict=True):
            timer.note("mention: no tool", statistics.median(times) * 1000)
            if count > MAX_WITHOUT_SEARCH:
                await finding(timer)
    print_table({f"{count} tools": timer.figures for count, timer in timers.items()})


async def finding(timer):
    calls = call("find_tools", query="return the value of an object's attribute"), call("tool_0")

    async def chat():
        timer.office.will(*calls)
        return await timer.terminal("chat", "q")

    await timer.time("mention: find_tools and a call, the first time", timer.question, *calls, runs=1)
    await timer.time("mention: find_tools and a call", timer.question, *calls)
    await timer.time("/ask: find_tools and a call", timer.question, *calls, slash=True)
    await timer.time("deskhand chat: find_tools and a call", chat, runs=1)
    await timer.time("/tools", timer.command, timer.office.ada, "tools")
    await timer.time("/permissions panel", timer.command, timer.office.owner, "permissions panel")
    await timer.time("deskhand call tool_0", timer.terminal, "call", "tool_0", runs=1)


if __name__ == "__main__":
    asyncio.run(main())
