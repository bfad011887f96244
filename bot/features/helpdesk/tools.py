"""`ask_team`: a case from anywhere, once the asker has confirmed its words."""

from typing import Annotated

import discord
from pydantic import Field

from bot.access.viewer import Viewer
from bot.agent import prompt
from bot.agent.caller import Caller
from bot.agent.feature_tool import ExplainedError, feature_tool
from bot.features.helpdesk.cases import Handover, HelpCases
from bot.features.helpdesk.store import Desk, HelpChannels
from bot.locales import Refused, literal, say
from tools import Tool, ToolError
from tools.base import Json

MAX_SUMMARY_CHARACTERS = 1500
_TO_TAKE_PART = discord.Permissions(view_channel=True, send_messages_in_threads=True).value


def open_desks(channels: HelpChannels, viewer: Viewer) -> list[Desk]:
    """Returns the help channels with a team in which this person can have a case."""
    return [
        desk
        for desk in channels.with_teams(viewer.place.server_id)
        if (rights := viewer.channels.rights(desk.channel_id)) and rights.grant(viewer.person, _TO_TAKE_PART)
    ]


def role_name(client: discord.Client, server_id: int, role_id: int) -> str:
    """Returns a role's name, for a DM or a form, where its mention does not show."""
    guild = client.get_guild(server_id)
    role = guild and guild.get_role(role_id)
    return role.name if role else ""


def described(client: discord.Client, desks: list[Desk], caller: Caller) -> str:
    """Lists help channels for the model, which hears a name only where all its readers may."""
    return ", ".join(
        f"{prompt.named(f'<#{one.channel_id}>', caller)} ({role_name(client, one.server_id, one.team_id)})"
        for one in desks
    )


def ask_team_tool(client: discord.Client, channels: HelpChannels, cases: HelpCases) -> Tool:
    def desk_named(caller: Caller, typed: str) -> Desk:
        """Finds a help channel. One that is closed to the asker looks like one that does not exist."""
        desks, wanted = open_desks(channels, caller.viewer), typed.strip("<#@> ").casefold()
        if not desks:
            raise Refused("case.no_team")

        def names(desk: Desk) -> list[str]:
            name = caller.viewer.name_of_channel(desk.channel_id, in_public=False) or ""
            team = role_name(client, desk.server_id, desk.team_id)
            return ["", str(desk.channel_id), name.casefold(), team.casefold()]

        found = [desk for desk in desks if wanted in names(desk)]
        if len(found) != 1:
            raise ToolError(f"Give one `channel` of: {described(client, desks, caller)}", "INVALID_ARGUMENTS")
        return found[0]

    def handover_of(caller: Caller, summary: str, channel: str = "") -> Handover:
        if not 0 < len(summary := summary.strip()) <= MAX_SUMMARY_CHARACTERS:
            raise ToolError(f"A summary takes 1 to {MAX_SUMMARY_CHARACTERS} characters.", "INVALID_ARGUMENTS")
        desk, question = desk_named(caller, channel), caller.question
        is_there = caller.place.channel_id == desk.channel_id
        return Handover(
            desk,
            caller.person.id,
            question.name,
            caller.language,
            caller.place,
            question.message.id,
            question.message.id if is_there and not (caller.private or question.message.slash) else 0,
            summary,
            is_private=caller.private or (caller.confidential and not is_there),
        )

    async def say_who_reads(caller: Caller, arguments: Json) -> str:
        try:
            cases.checked_channel(handover := handover_of(caller, **arguments))
        except Refused as refusal:
            note = refusal.sentence(caller.language)
            raise ExplainedError(refusal.sentence("en"), "NO_CASE", note) from None
        team = literal(role_name(client, handover.desk.server_id, handover.desk.team_id))
        key = "case.form_private" if handover.is_private else "case.form_public"
        return say(caller.language, key, team=team, channel=handover.desk.channel_id)

    @feature_tool(public=True, writes=True, precheck=say_who_reads)
    async def ask_team(
        caller: Caller,
        summary: Annotated[str, Field(description="The question, in the asker's language")],
        channel: Annotated[str, Field(description="The help channel, if there are several")] = "",
    ) -> Json:
        """Hand the question to a person of a team, if the asker wants one or you cannot help."""
        try:
            told = await cases.open(handover_of(caller, summary, channel))
        except Refused as refusal:
            caller.notes.append(refusal.sentence(caller.language))
            raise ToolError(refusal.sentence("en"), "NO_CASE") from None
        caller.notes.append(told)
        return {"told_to_the_asker": told}

    return ask_team
