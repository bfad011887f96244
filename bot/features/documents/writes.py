"""The library's changes that must happen in one transaction."""

import json
from collections.abc import Mapping, Sequence

from bot.access.labels import Lock
from bot.access.rules import Rule
from bot.features.documents.terms import Collection, Destination, Document
from bot.locales import Refused, literal
from bot.store.connection import Connection
from bot.store.records import LISTED
from bot.store.rules import delete_rules_about, move_rules_about, write_rule
from bot.store.servers import LOCAL_WORKSPACE
from bot.store.sheets.jobs import Sheets

_NAMELESS = """collection_id = NULL, staged_for = '', name = '', digest = '', url = '', tables = '[]',
               folder = '', source_url = '', editor_id = 0, entry_id = '', entry_version = ''"""
RETIRE = f"UPDATE documents SET state = 'dead', {_NAMELESS}"
# What a killed sync has left. One that still runs is refused at its next step.
RETIRE_UNFINISHED = f"{RETIRE} WHERE state = 'staged' AND (server_id, staged_for) = (:server, :name)"
SUPERSEDE = f"UPDATE documents SET state = 'replaced', {_NAMELESS}"


def subject_of(name: str) -> str:
    return str(Lock("docs", name))


def update(document_id: int, row: Mapping[str, object], sheets: Sheets, connection: Connection) -> None:
    _check_owner(document_id, row["origin"], connection)
    changes = ", ".join(f"{column} = :{column}" for column in row)
    sql = f"UPDATE documents SET {changes} WHERE id = :id AND state = 'live'"
    if not connection.execute(sql, {**row, "id": document_id}).rowcount:
        raise Refused("docs.changed_meanwhile")
    _write_image(document_id, sheets, connection)


def _check_owner(held_id: int, origin: object, connection: Connection) -> None:
    """Keeps a sync from replacing what it did not bring, and others from replacing what it did."""
    sql = """SELECT name, origin, address FROM documents LEFT JOIN collection_sources USING (collection_id)
             WHERE id = ?"""
    for name, held_origin, address in connection.execute(sql, (held_id,)).fetchall():
        if origin == "source" and held_origin != "source":
            raise Refused("docs.changed_meanwhile")
        if origin != "source" and held_origin == "source" and address:
            raise Refused("docs.owned_by_source", file=literal(name), source=literal(address))


def _write_image(document_id: int, sheets: Sheets, connection: Connection) -> None:
    if sheets.image:
        connection.execute("REPLACE INTO document_sheets VALUES (?, ?)", (document_id, sheets.image))


def publish(
    destination: Destination, document_id: int, name: str, sheets: Sheets, connection: Connection
) -> int:
    """Puts a staged document in the place of its namesake, and returns its collection's id."""
    collection_id = _collection_at(destination, connection)
    sql = """SELECT held.id, new.origin FROM documents held, documents new
             WHERE (held.collection_id, held.name, new.id) = (?, ?, ?)"""
    for held_id, origin in connection.execute(sql, (collection_id, name, document_id)).fetchall():
        _check_owner(held_id, origin, connection)
    connection.execute(  # the same file is no newer for being read again
        """UPDATE documents SET added_at = old.added_at FROM documents old
           WHERE documents.id = ? AND (old.collection_id, old.name, old.digest) = (?, ?, documents.digest)""",
        (document_id, collection_id, name),
    )
    _write_image(document_id, sheets, connection)
    connection.execute(f"{SUPERSEDE} WHERE (collection_id, name) = (?, ?)", (collection_id, name))
    sql = "UPDATE documents SET state = 'live', collection_id = ? WHERE id = ? AND state = 'staged'"
    if not connection.execute(sql, (collection_id, document_id)).rowcount:
        raise Refused("docs.changed_meanwhile")
    return collection_id


def remove(collection: Collection, documents: Sequence[Document], whole: bool, connection: Connection) -> int:
    values = {"id": collection.id, "ids": json.dumps([one.id for one in documents]), "whole": whole}
    of_collection = values | {"server": collection.server_id, "name": collection.name}
    sql = f"{RETIRE_UNFINISHED} AND name IN (SELECT name FROM documents WHERE id {LISTED})"
    connection.execute(sql, of_collection)
    count = connection.execute(f"{RETIRE} WHERE collection_id = :id AND id {LISTED}", values).rowcount
    sql = """DELETE FROM collections
             WHERE id = :id AND NOT EXISTS (SELECT 1 FROM documents WHERE collection_id = :id)
             AND (:whole OR NOT editor_role_id
                  AND id NOT IN (SELECT collection_id FROM collection_sources))"""
    if connection.execute(sql, values).rowcount:
        connection.execute(RETIRE_UNFINISHED, of_collection)
        delete_rules_about(collection.server_id, subject_of(collection.name), connection)
    return count


def remove_server(server_id: int, connection: Connection) -> int:
    sql = "DELETE FROM collections WHERE server_id = ? RETURNING name"
    for (name,) in connection.execute(sql, (server_id,)).fetchall():
        delete_rules_about(server_id, subject_of(name), connection)
    return connection.execute(f"{RETIRE} WHERE server_id = ?", (server_id,)).rowcount


def _collection_at(destination: Destination, connection: Connection) -> int:
    """Returns the collection's id, and makes it if it is new. Refuses if another has taken its place."""
    sql = "SELECT max(id) FROM collections WHERE (server_id, name) = (?, ?)"
    ((collection_id,),) = connection.execute(sql, (destination.server_id, destination.name)).fetchall()
    if collection_id != destination.collection_id:
        raise Refused("docs.changed_meanwhile")
    return int(collection_id or _create(destination, connection))


def _create(destination: Destination, connection: Connection) -> int:
    server_id, name, _, readers = destination
    delete_rules_about(server_id, subject_of(name), connection)  # of an earlier one of its name
    if readers is not None:
        write_rule(server_id, Rule(subject_of(name), server_id, "role", readers, True), connection)
    sql = "INSERT INTO collections (server_id, name) VALUES (?, ?)"
    collection_id = connection.execute(sql, (server_id, name)).lastrowid or 0
    connection.execute("UPDATE collections SET instance = id WHERE id = ?", (collection_id,))
    return collection_id


def adopt(server_id: int, connection: Connection) -> None:
    """Moves the terminal's collections to a server, except those whose name is taken there."""
    values = {"server": server_id, "local": LOCAL_WORKSPACE}
    sql = "UPDATE OR IGNORE collections SET server_id = :server WHERE server_id = :local RETURNING id, name"
    for collection_id, name in connection.execute(sql, values).fetchall():
        connection.execute(
            "UPDATE documents SET server_id = ? WHERE collection_id = ? OR (server_id, staged_for) = (?, ?)",
            (server_id, collection_id, LOCAL_WORKSPACE, name),
        )
        delete_rules_about(server_id, subject_of(name), connection)  # of an earlier one of its name
        move_rules_about(LOCAL_WORKSPACE, server_id, subject_of(name), connection)
