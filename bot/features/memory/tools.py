"""`remember` and `forget_fact`: short facts about the asker, for the asker's own questions."""

from bot.agent.caller import Caller
from bot.agent.feature_tool import Position, feature_tool
from bot.features.memory.hooks import MemoryHooks
from bot.features.memory.store import MAX_FACTS, Memory
from bot.locales import literal, say
from tools import Tool, ToolError
from tools.base import Json
from tools.text import shorten

MAX_FACT_CHARACTERS = 300

_OWN_TOOLS = ("remember", "forget_fact")


def memory_tools(memory: Memory, hooks: MemoryHooks) -> list[Tool]:
    async def check_fact(caller: Caller, arguments: Json) -> bool:
        _as_kept(arguments["text"])
        return caller.exposure.is_steered_besides(_OWN_TOOLS)

    async def check_forgetting(caller: Caller, arguments: Json) -> str:
        if not caller.exposure.is_steered_besides(_OWN_TOOLS):
            return ""
        return say(
            caller.language, "memory.will_forget", text=literal(await text_of(caller, arguments["id"]))
        )

    async def text_of(caller: Caller, fact_id: int) -> str:
        """Reads a fact. To show one that was kept in private makes the answer private."""
        for fact in await memory.facts(caller.server.id, caller.person.id):
            if fact.id == fact_id:
                return await caller.read(fact.text)
        raise ToolError("The asker has no fact with this id.", "FACT_NOT_FOUND")

    @feature_tool(public=True, precheck=check_fact)
    async def remember(caller: Caller, text: str) -> Json:
        """Keep a short fact about the asker for their later questions. Only when they ask you to."""
        text = _as_kept(text)
        known = {text: key for key, text in (await hooks.read_facts(caller)).items()}
        fact_id = known.get(text) or await memory.add(
            caller.person.id, text, caller.label_to_keep, caller.question.origin
        )
        if not fact_id:
            raise ToolError(f"A person can have {MAX_FACTS} facts. /me deletes some.", "TOO_MANY_FACTS")
        caller.notes.append(say(caller.language, "memory.kept", text=literal(text)))
        return {"id": fact_id, "kept": text}

    @feature_tool(public=True, precheck=check_forgetting)
    async def forget_fact(caller: Caller, id: Position) -> Json:
        """Forget one of the asker's remembered facts."""
        text = await text_of(caller, id)
        await memory.remove(caller.server.id, caller.person.id, id)
        caller.notes.append(say(caller.language, "memory.forgot", text=literal(text)))
        return {"forgotten": id}

    return [remember, forget_fact]


def _as_kept(text: str) -> str:
    """Returns a fact on one line and with nothing invisible, so that the asker sees all that is kept."""
    kept = shorten("".join(filter(str.isprintable, shorten(text))))
    if not 0 < len(kept) <= MAX_FACT_CHARACTERS:
        raise ToolError(f"A fact takes 1 to {MAX_FACT_CHARACTERS} characters.", "INVALID_ARGUMENTS")
    return kept
