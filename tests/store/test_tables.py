"""No table escapes erasure in silence, and only its feature knows it."""

import ast
import re

from bot.store.records import Kept
from tests.office import ROOT

KINDS_OF_LOCK = [("documents", "docs"), ("directory", "staff")]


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


def columns_of(office, table):
    return {name for (name,) in office.sql("SELECT name FROM pragma_table_info(?)", table.name)}


async def test_every_table_that_names_people_says_what_is_exported_and_declares_only_its_own_columns(office):
    for table in office.app.core.store.erase.tables:
        columns = columns_of(office, table)
        assert table.export or table.of_person or not columns & {"author_id", "user_id"}, table.name
        assert {*table.own, *table.json_columns, *table.time_columns} <= {*columns, "*"}, table.name


def strings_in(file):
    """Leaves out docstrings. Each piece of an f-string counts as one."""
    nodes = list(ast.walk(ast.parse(file.read_text("utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
    return {value for value in constants if isinstance(value, str)}


async def test_no_file_outside_a_feature_names_its_tables_columns_locks_or_settings(office):
    app = office.app
    texts = {file: strings_in(file) for top in ("bot", "tools") for file in ROOT.glob(f"{top}/**/*.py")}
    owned = {name: [t for part in one.records for t in part.tables()] for name, one in app.features.items()}
    of_features = {table.name for tables in owned.values() for table in tables}
    core_tables = [table for table in app.core.store.erase.tables if table.name not in of_features]
    shared = {column for table in core_tables for column in columns_of(office, table)}
    shared |= {"state", "added_at"}  # which StagedRows asks of any table that it is given
    shared |= {"private"}  # also a choice of /permissions, which a restore prints
    the_store = set(ROOT.glob("bot/store/*.py"))
    found = []
    for name, feature in app.features.items():
        patterns = [rf"\b(FROM|JOIN|INTO|UPDATE) {table.name}\b" for table in owned[name]]
        patterns += [rf"\b{table.name}\b" for table in owned[name] if "_" in table.name]
        patterns += [rf"\b{setting.name}(_id)?\b" for setting in feature.settings]
        patterns += [rf"^{kind}(:|$)" for owner, kind in KINDS_OF_LOCK if owner == name]
        columns = {column for table in owned[name] for column in columns_of(office, table)} - shared
        for file, strings in texts.items():
            if not file.is_relative_to(ROOT / "bot/features" / name):
                found += [
                    (file, text) for text in strings if patterns and re.search("|".join(patterns), text)
                ]
                found += [(file, text) for text in strings & columns if file in the_store]
    assert found == []
