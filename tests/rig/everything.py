"""Puts Deskhand's features to use before the race, the way that its operator and its members would."""

import secrets

from . import company
from .bots import run_beside
from .model import Reply, Request
from .stage import Stage
from .world import Channel, Person

DOCUMENTS = 100
STAFF = 10_000
FACT = "I prefer short answers, with the figures first"


async def switch_everything_on(
    stage: Stage, command: list[str], settings: dict[str, str], people: list[Person]
) -> dict[str, str]:
    """Each of `people` gets a linked row, a fact and a repeating reminder. Returns the new settings."""
    settings = settings | {
        "DATABASE_KEY": secrets.token_hex(32),
        "EMBEDDING_MODEL": "rig",
        "EMBEDDING_BASE_URL": stage.model_url,
    }
    company.write_handbook(stage.home / "handbook", DOCUMENTS)
    (stage.home / "staff.csv").write_text(_staff_csv(people))
    desks = [stage.add_channel(f"desk{n}") for n in range(25)]  # the raced channels stay new
    stage.model.script, stage.rest.rate_limited = _keep_a_fact_and_a_reminder, False
    await stage.start(command, **settings)
    for arguments in ("directory import staff.csv", "docs sync handbook --collection handbook --everyone"):
        await run_beside(stage, [*command, *arguments.split()], settings)
    assert len(stage.model.embeddings.texts) >= DOCUMENTS * company.SECTIONS
    await stage.slash(stage.owner, "permissions allow", tool="search_employee", target=stage.server.everyone)
    for first in range(0, len(people), len(desks)):
        await _ask_at_once(stage, list(zip(people[first:], desks, strict=False)))
    await stage.stop()
    stage.rest.rate_limited = True
    return settings


async def _ask_at_once(stage: Stage, seats: list[tuple[Person, Channel]]) -> None:
    asked = [await stage.mention(person, "Remember it, and remind me", desk) for person, desk in seats]
    await stage.until(
        lambda: sum("BOTH KEPT" in post.text for post in stage.bot_posts(asked[0].id)) == len(seats),
        "the facts and reminders",
    )


def _keep_a_fact_and_a_reminder(request: Request) -> Reply:
    if request.results:
        return Reply("failed" if any('"error"' in result for result in request.results) else "BOTH KEPT")
    reminder = {"text": "plan the week", "when": "P1D", "repeat": "0 9 * * MON"}
    return Reply(calls=[("remember", {"text": FACT}), ("set_reminder", reminder)])


def _staff_csv(people: list[Person]) -> str:
    ids = [person.id for person in people] + [""] * (STAFF - len(people))
    rows = (
        f"E{n},Member No{n},Sales,Analyst,m{n}@example.com,E{n // 8},Europe/London,{discord_id}\n"
        for n, discord_id in enumerate(ids)
    )
    return "Employee ID,Name,Department,Title,Email,Manager,Time Zone,Discord ID\n" + "".join(rows)
