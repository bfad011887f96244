"""`deskhand`: runs the bot."""

import logging
from argparse import Namespace
from pathlib import Path

from bot.app import open_app
from bot.config.settings import read_variables
from bot.store.files import encrypt, sole_bot
from bot.store.store import UPGRADE_WARNING, database_file
from bot.terminal.session import load_settings

log = logging.getLogger(__name__)


async def main(options: Namespace) -> int:
    settings = load_settings("DISCORD_TOKEN", "MODEL", log_level=logging.INFO)
    # These take a second to import: a fault in the settings is told before that.
    from bot.discord.run import serve
    from bot.llm.model import open_model

    with sole_bot(settings.database_path):
        if encrypt(database_file(settings)):
            log.info("Encrypted the database with DATABASE_KEY. Earlier backups are still plain")
        async with (
            open_app(settings, read_variables(), Path.cwd()) as app,
            open_model(settings, app.core.health) as model,
        ):
            await app.core.store.erase.resume()
            await app.core.store.servers.set_install_note(UPGRADE_WARNING, None)
            if "__" not in settings.tool_choice:  # an MCP server's tools come later
                app.core.toolbox.check_choice(settings.tool_choice)
            await serve(app.core, model, app.mcp, app.on_discord)
    return 0
