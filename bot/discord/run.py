"""Runs the bot until it is told to stop."""

import asyncio
import gc
import logging
import signal

from bot.agent.core import Core
from bot.discord.application import inspect_token
from bot.discord.client import Bot
from bot.discord.parts import OnDiscord
from bot.llm.model import Model
from tools.mcp import McpServers

log = logging.getLogger(__name__)


async def serve(core: Core, model: Model, mcp: McpServers, features: OnDiscord) -> None:
    application = await inspect_token(core.settings.discord_token)
    if not application.reads_messages:
        log.warning(
            "The bot sees only messages that mention it. To let it follow whole channels, switch on "
            "Message Content Intent under Bot in Discord's developer portal, and restart"
        )
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    async with Bot(core, model, mcp, features, application) as bot:
        gc.freeze()  # or each full collection would walk every imported module, with answers waiting
        gc.set_threshold(700)  # Python's usual, whose pauses are short
        running = asyncio.create_task(bot.start(core.settings.discord_token))
        running.add_done_callback(lambda _: stop.set())
        await stop.wait()
        if running.done():
            running.result()
        log.info("Stopping")
        await bot.close()
        running.cancel()
