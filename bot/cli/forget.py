"""`deskhand forget`: erases a member or a whole server, present or former."""

from argparse import Namespace

from bot.access.rules import OPERATOR
from bot.app import open_features
from bot.clock import id_days_ago
from bot.store.servers import Server
from bot.store.store import Store
from bot.terminal.front import server_name
from bot.terminal.session import confirm, load_settings, require_database, stored_servers


async def main(options: Namespace) -> int:
    settings = load_settings()
    require_database(settings)
    async with open_features(settings) as (core, _):
        store = core.store
        if server := store.servers.known.get(options.id):
            await _forget_server(store, server, options)
        else:
            await _forget_person(store, stored_servers(settings, store, options), options)
    print("Backups still hold what they held.")
    return 0


async def _forget_person(store: Store, servers: list[Server], options: Namespace) -> None:
    amounts = {server.id: await store.personal.count(server.id, options.id) for server in servers}
    holders = [server for server in servers if any(amounts[server.id])]
    for server in holders:
        messages, private, others = amounts[server.id]
        name = server_name(store, server.id)
        print(f"{name}: messages: {messages}, private answers: {private}, other items: {others}")
    if not holders:
        print(f"No message, answer or other item of {options.id} is stored.")
    await confirm(f"Erase {options.id} for good, and never fetch their earlier messages again?", options)
    for server in servers:
        await store.erase.person(server.id, options.id, id_days_ago(0))
        if server in holders:
            await store.audit.record_change(server.id, OPERATOR.id, f"/forget <@{options.id}>")
    print("Erased. Rules, the staff directory, usage and audit rows stay.")


async def _forget_server(store: Store, server: Server, options: Namespace) -> None:
    count = await store.erase.count_server(server.id)
    print(f"{server_name(store, server.id)} is a server. Messages and private answers: {count}")
    await confirm("Erase those for good, with its directory, documents, facts and reminders?", options)
    await store.erase.server(server.id, id_days_ago(0))
    await store.audit.record_change(server.id, OPERATOR.id, "/forget (the whole server)")
    print("Erased. Its rules, settings, usage and audit rows stay.")
