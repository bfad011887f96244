"""No table escapes erasure in silence."""

from bot.store.records import Kept


def undeclared(office):
    """A full-text index keeps its rows in tables named after it."""
    stored = dict(office.sql("SELECT name, sql FROM sqlite_master WHERE type = 'table'"))
    own = ("sqlite_", *(f"{name}_" for name, sql in stored.items() if "USING fts5" in sql))
    declared = {table.name for table in office.app.core.store.erase.tables}
    return {name for name in stored if not name.startswith(own)} ^ declared


async def test_every_table_declares_how_it_is_erased(office):
    assert not undeclared(office)
    office.sql("CREATE TABLE diary (author_id, text)")
    assert undeclared(office) == {"diary"}


async def test_every_declared_condition_fits_its_table_and_every_exception_has_a_reason(office):
    erase = office.app.core.store.erase
    assert await erase.person(1, 2) + await erase.channels(1, [3]) + await erase.server(1) == 0
    assert all(
        how.why for table in erase.tables for how in (table.person, table.server) if isinstance(how, Kept)
    )
