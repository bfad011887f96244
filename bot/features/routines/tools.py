"""The tools that set, list and cancel the asker's own routines."""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime

from bot.access.labels import PLAIN, Label, channel_lock
from bot.access.rules import OPERATOR
from bot.agent.caller import Caller
from bot.agent.feature_tool import feature_tool
from bot.agent.history import Verify
from bot.features.routines.schedule import checked_cron, due_time, later_times, repeats
from bot.features.routines.store import MAX_ROUTINES, Plan, Routine, Routines
from bot.locales import literal, say
from bot.text.times import written
from tools import Tool, ToolError
from tools.base import Json

MAX_CHARACTERS = 1000

_OWN_TOOLS = ("set_reminder", "schedule_question", "list_reminders", "cancel_reminder")


@dataclass
class _Attempt:
    """One try at a question. `Retry` makes another."""

    number: int = field(default_factory=lambda: secrets.randbits(32))


# Returns the id of the role that the words name, if it may be pinged. Only Discord can tell.
PingableRole = Callable[[Caller, str], Awaitable[int]]


def routine_tools(
    routines: Routines, verify: Verify, pingable_role: PingableRole | None = None
) -> list[Tool]:
    async def planned(caller: Caller, text: str, when: str, repeat: str, role: str = "") -> Plan:
        """Returns the plan for these arguments, or raises ToolError."""
        if not 0 < len(text.strip()) <= MAX_CHARACTERS:
            raise ToolError(f"The text takes 1 to {MAX_CHARACTERS} characters.", "INVALID_ARGUMENTS")
        plan = _timed(caller, when, repeat)
        if not role.strip():
            return plan
        if caller.private or not pingable_role:
            fault = "A role can be pinged only from a public conversation in a channel."
            raise ToolError(fault, "ROLE_NEEDS_CHANNEL")
        return plan._replace(role_id=await pingable_role(caller, role))

    async def in_reach(caller: Caller) -> list[Routine]:
        """Returns their routines of this place, or all of theirs where nobody else reads the reply."""
        own = await routines.of(caller.server.id, caller.person.id)
        return [
            one
            for one in own
            if caller.question.direct or one.place.conversation_id == caller.place.conversation_id
        ]

    async def with_id(caller: Caller, routine_id: int) -> Routine:
        for routine in await in_reach(caller):
            if routine.id == routine_id:
                return routine
        raise ToolError("The asker has no reminder with this id here.", "REMINDER_NOT_FOUND")

    async def check_reminder(caller: Caller, arguments: Json) -> bool:
        """Says whether it needs a click. One that nobody can give keeps a routine from setting up others."""
        may_be_steered = arguments["repeat"].strip() and caller.exposure.is_steered_besides(_OWN_TOOLS)
        if needs_click := bool(may_be_steered or arguments["role"].strip()):
            await planned(caller, **arguments)
        return needs_click or caller.question.unattended

    async def check_cancelling(caller: Caller, arguments: Json) -> str:
        if not caller.exposure.is_steered_besides(_OWN_TOOLS):
            return ""
        return await _described(caller, await with_id(caller, arguments["id"]), "reminder.will_cancel")

    async def check_question(caller: Caller, arguments: Json) -> bool:
        if caller.person is OPERATOR:
            raise ToolError("A question can be scheduled only in Discord.")
        await planned(caller, arguments["question"], arguments["when"], arguments["repeat"])
        return True

    @feature_tool(public=True, precheck=check_reminder, worded=_times_for_form)
    async def set_reminder(caller: Caller, text: str, when: str, repeat: str = "", role: str = "") -> Json:
        """Remind the asker here later. `when`, the first time: for a delay, an ISO 8601 duration
        (PT20M, PT3H); else the local date and time (2030-01-31T09:00). Only if asked:
        `repeat`, a 5-field cron line (0 9 * * MON); `role`, the name of a role to ping too."""
        return await _set_up(routines, caller, text, await planned(caller, text, when, repeat, role))

    @feature_tool(public=True, precheck=check_question, worded=_times_for_form)
    async def schedule_question(caller: Caller, question: str, when: str, repeat: str = "") -> Json:
        """Have a question answered here later, such as a daily recap. `question` leaves out the schedule;
        `when` and `repeat` are as in set_reminder."""
        plan = await planned(caller, question, when, repeat)
        return await _set_up(routines, caller, question, plan._replace(asks=True))

    @feature_tool(public=True)
    async def list_reminders(caller: Caller) -> Json:
        """List the asker's reminders and scheduled questions."""
        doubted = await verify(one.origin for one in await in_reach(caller) if one.origin.question_id)
        # Read again: the check ends those whose question was deleted.
        own = await in_reach(caller)
        return {"reminders": [await _listed(caller, one, one.origin.question_id in doubted) for one in own]}

    @feature_tool(public=True, precheck=check_cancelling)
    async def cancel_reminder(caller: Caller, id: int) -> Json:
        """Cancel one by its id from list_reminders."""
        note = await _described(caller, await with_id(caller, id), "note.cancelled_reminder")
        await routines.cancel(id, caller.person.id)
        caller.notes.append(note)
        return {"cancelled": id}

    return [set_reminder, schedule_question, list_reminders, cancel_reminder]


async def _set_up(routines: Routines, caller: Caller, text: str, plan: Plan) -> Json:
    """Stores a routine, and tells both the asker and the model when it will run."""
    # The channel's lock, even an open one's, says that they could read it: to lose that ends the routine.
    is_reader = caller.place.channel_id and caller.viewer.reads_here
    label = caller.label_to_keep | (Label.of(channel_lock(caller.place)) if is_reader else PLAIN)
    origin, attempt = caller.question.origin, caller.state(_Attempt).number
    added = await routines.add(caller.person.id, plan, text.strip(), label, caller.language, origin, attempt)
    if not added:
        fault = f"A person can have {MAX_ROUTINES} reminders and scheduled questions."
        raise ToolError(fault, "TOO_MANY_REMINDERS")
    caller.notes.append(_note(caller, text, plan))
    later = [_written(caller, time) for time in later_times(plan, caller.profile.timezone)]
    return {"id": added, "due": _written(caller, plan.due)} | ({"then": later} if later else {})


def _timed(caller: Caller, when: str, repeat: str) -> Plan:
    first = due_time(when, caller.now)
    return Plan(round(first.timestamp()), checked_cron(repeat, first))


def _times_for_form(caller: Caller, arguments: Json) -> dict[str, str]:
    plan = _timed(caller, arguments["when"], arguments["repeat"])
    later = repeats(caller.language, plan, caller.profile.timezone)
    return {"when": f"<t:{plan.due}:F>", "repeat": later or say(caller.language, "reminder.once")}


async def _described(caller: Caller, routine: Routine, key: str) -> str:
    """Describes a routine. To show one that was set in private makes the answer private."""
    return say(caller.language, key, time=routine.plan.due, text=literal(await caller.read(routine.text)))


async def _listed(caller: Caller, routine: Routine, is_doubted: bool) -> Json:
    text, plan, place = "(private: see /reminders)", routine.plan, routine.place
    if not is_doubted and not caller.would_turn_private(routine.text.label):
        text = await caller.read(routine.text)
    is_elsewhere = place.channel_id and place.conversation_id != caller.place.conversation_id
    entry = {
        "id": routine.id,
        "due": _written(caller, plan.due),
        "question" if plan.asks else "text": text,
        "repeat": plan.repeat,
        "role": plan.role_id and f"<@&{plan.role_id}>",
        "channel": is_elsewhere and f"<#{place.conversation_id}>",
    }
    return {key: value for key, value in entry.items() if value}


def _note(caller: Caller, text: str, plan: Plan) -> str:
    language = caller.language
    pieces = [say(language, "note.question" if plan.asks else "note.reminder", time=plan.due)]
    if later := repeats(language, plan, caller.profile.timezone):
        pieces.append(later)
    if plan.role_id:
        pieces.append(say(language, "reminder.pings", role=plan.role_id))
    return " · ".join([*pieces, say(language, "note.reminder_text", text=literal(text))])


def _written(caller: Caller, unix_time: int) -> str:
    return written(datetime.fromtimestamp(unix_time, caller.profile.timezone))
