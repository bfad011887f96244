from argparse import Namespace

from bot.features.documents.syncing.terminal import run_sync


async def sync_here(office, source, collection="team", everyone=False, yes=True, every=None, link=None):
    """Does what `deskhand docs sync` does, in this process. Returns the counts."""
    core, library, server_id = (
        office.app.core,
        office.app.features["documents"].documents,
        int(office.server.id),
    )
    where = await library.destination(server_id, collection, server_id if everyone else None)
    options = Namespace(source=str(source), yes=yes, every=every, link=link)
    return dict((await run_sync(core.settings, core.store, library, where, options)).counts)
