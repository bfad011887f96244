"""`deskhand export`: the audit as CSV, or all that is stored of a person as JSON, on standard output."""

import sys
from argparse import Namespace

from bot.agent.core import Core
from bot.app import open_features
from bot.errors import MISUSED
from bot.store.audit import AuditFilter, Readable
from bot.store.audit_csv import csv_header, csv_line
from bot.store.servers import Server
from bot.terminal.front import operators_question
from bot.terminal.session import Stop, load_settings, require_database, stored_servers
from bot.text.times import start_of_day


async def main(options: Namespace) -> int:
    settings, output = load_settings(), sys.stdout.buffer
    require_database(settings)
    async with open_features(settings) as (core, _):
        servers = stored_servers(settings, core.store, options)
        viewers = [operators_question(core.toolbox, server).viewer for server in servers]
        if options.what == "person":
            output.write(await core.store.personal.export(options.id, viewers) + b"\n")
        else:
            filters = [AuditFilter(since=_start(core, server, options.since)) for server in servers]
            output.write(csv_header().encode())
            for server, viewer, only in zip(servers, viewers, filters, strict=True):
                zone = core.profiles.server_zone(server)
                async for row in core.store.audit.rows(viewer, Readable(), only):
                    output.write(csv_line(row, zone).encode())
    output.flush()
    return 0


def _start(core: Core, server: Server, since: str | None) -> float:
    """Gives the moment at which the day of `--since` begins in the server's zone."""
    start = 0 if since is None else start_of_day(since, core.profiles.server_zone(server))
    if start is None:
        raise Stop("--since takes a date with the year first, such as 2027-01-31.", MISUSED)
    return start
