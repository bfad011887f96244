"""The stored rules. Nothing else reads or writes their table.

A change takes a connection, so that a feature can make it part of its own transaction. It is in force once
`Servers.load` has run.
"""

from collections.abc import Iterable
from dataclasses import astuple

from bot.access.rules import Rule
from bot.store.connection import Connection
from bot.store.database import Database

_COLUMNS = "tool, scope_id, kind, target_id, value"  # in the order of a Rule's fields


async def read_rules(db: Database, server_id: int) -> list[Rule]:
    rows = await db.run(f"SELECT {_COLUMNS} FROM rules WHERE server_id = ?", (server_id,))
    return [Rule(subject, scope, kind, target, bool(value)) for subject, scope, kind, target, value in rows]


def write_rule(server_id: int, rule: Rule, connection: Connection) -> None:
    sql = f"REPLACE INTO rules (server_id, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)"
    connection.execute(sql, (server_id, *astuple(rule)))


def delete_rule(server_id: int, rule: Rule, connection: Connection) -> bool:
    """Deletes the rule, or the one that says its opposite. Returns whether there was either."""
    sql = "DELETE FROM rules WHERE (server_id, tool, scope_id, kind, target_id) = (?, ?, ?, ?, ?)"
    values = (server_id, rule.subject, rule.scope_id, rule.kind, rule.target_id)
    return connection.execute(sql, values).rowcount > 0


def delete_rules_about(server_id: int, subject: str, connection: Connection) -> None:
    connection.execute("DELETE FROM rules WHERE (server_id, tool) = (?, ?)", (server_id, subject))


def move_rules_about(from_id: int, to_id: int, subject: str, connection: Connection) -> None:
    """Hands a subject's rules to another server. Its id is also that of its whole scope and of @everyone."""
    connection.execute(
        """UPDATE rules SET server_id = :to, scope_id = iif(scope_id = :from, :to, scope_id),
               target_id = iif(kind = 'role' AND target_id = :from, :to, target_id)
           WHERE (server_id, tool) = (:from, :subject)""",
        {"from": from_id, "to": to_id, "subject": subject},
    )


def count_removal(server_id: int, subjects: Iterable[str], connection: Connection) -> None:
    """Shuts the locks of these subjects for good. Their rules stay, for whatever takes their names."""
    sql = "INSERT INTO removals VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1"
    connection.executemany(sql, [(server_id, subject) for subject in subjects])
