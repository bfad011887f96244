"""`remember` and `forget_fact`: short facts about the asker, for the asker's own questions."""

from bot.access.labels import PLAIN, Label, channel_lock
from bot.agent.caller import Caller
from bot.agent.feature_tool import Position, feature_tool
from bot.features.memory.hooks import MemoryHooks
from bot.features.memory.store import MAX_FACTS, AskedIn, Memory
from bot.locales import literal, say
from tools import Tool, ToolError
from tools.base import Json
from tools.text import shorten

MAX_FACT_CHARACTERS = 300

_OWN_TOOLS = ("remember", "forget_fact")


def memory_tools(memory: Memory, hooks: MemoryHooks) -> list[Tool]:
    async def check_fact(caller: Caller, arguments: Json) -> bool:
        _as_kept(arguments["text"])
        return await _has_read_others_words(caller, arguments)

    @feature_tool(public=True, precheck=check_fact)
    async def remember(caller: Caller, text: str) -> Json:
        """Keep a short fact about the asker for their later questions. Only when they ask you to."""
        text, place, user_id = _as_kept(text), caller.place, caller.person.id
        question_id = caller.question.message.id if caller.question else 0
        if question_id and question_id <= caller.server.erased_until.get(user_id, 0):
            raise ToolError("The asker's data was erased meanwhile, so nothing was kept.")
        known = {text: key for key, text in (await hooks.read_facts(caller)).items()}
        asked_in = AskedIn(place, question_id, bool(caller.question and caller.question.message.slash))
        label = caller.label | (Label.of(channel_lock(place)) if place.channel_id else PLAIN)
        fact_id = known.get(text) or await memory.add(user_id, text, label, asked_in)
        if fact_id is None:
            raise ToolError(f"A person can have {MAX_FACTS} facts. /me deletes some.", "TOO_MANY_FACTS")
        caller.notes.append(say(caller.language, "memory.kept", text=literal(text)))
        return {"id": fact_id, "kept": text}

    @feature_tool(public=True, precheck=_has_read_others_words)
    async def forget_fact(caller: Caller, id: Position) -> Json:
        """Forget one of the asker's remembered facts."""
        if not await memory.remove(caller.server.id, caller.person.id, id):
            raise ToolError("The asker has no fact with this id.", "FACT_NOT_FOUND")
        caller.notes.append(say(caller.language, "memory.forgotten", id=id))
        return {"forgotten": id}

    return [remember, forget_fact]


def _as_kept(text: str) -> str:
    """On one line and with nothing invisible, so that what the asker is shown is all that was kept."""
    kept = shorten("".join(filter(str.isprintable, shorten(text))))
    if not 0 < len(kept) <= MAX_FACT_CHARACTERS:
        raise ToolError(f"A fact takes 1 to {MAX_FACT_CHARACTERS} characters.", "INVALID_ARGUMENTS")
    return kept


async def _has_read_others_words(caller: Caller, arguments: Json) -> bool:
    """A file or a web page may have told the model to make this call."""
    files = caller.question and (caller.question.attachments.attached or caller.question.attachments.images)
    results = (result for result in caller.results if result.ran)
    return bool(files) or caller.saw_file or any(result.call.name not in _OWN_TOOLS for result in results)
