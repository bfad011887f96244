"""A turn as the messages that one endpoint is to see, in an order that every endpoint takes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.llm.types import Call, Json, PastTurn, Prompt, Reply, Thoughts
from bot.llm.wire.calls import mint_id
from bot.llm.wire.names import wire_name
from bot.llm.wire.quirks import Quirk
from bot.llm.wire.schemas import declare
from tools import Tool

ANSWER_NOW = "[No more tools can be called. Answer now, in words, from the results that you have.]"
CALL_A_TOOL = "[Call a tool before you answer.]"
IMAGES_LEFT_OUT = "[The attached images were left out: you cannot see them.]"
NO_ANSWER = "[No answer was given.]"
NO_RESULT = "[Empty result.]"


@dataclass(frozen=True)
class UserMessage:
    text: str
    images: Sequence[str]


@dataclass(frozen=True)
class Round:
    """An assistant message, and the result of each of its calls."""

    reply: Reply
    results: Sequence[str] = ()
    past: bool = False


@dataclass
class Transcript:
    system: str
    messages: list[UserMessage | Round] = field(default_factory=list)
    call_ids: set[str] = field(default_factory=set)
    tools: list[Json] = field(default_factory=list)
    choice: str = "auto"

    def add_user(self, text: str, images: Sequence[str] = ()) -> None:
        if self.messages and isinstance(last := self.messages[-1], UserMessage):
            self.messages[-1] = UserMessage(f"{last.text}\n{text}", images)
        else:
            self.messages.append(UserMessage(text, images))

    def add_past(self, turn: PastTurn) -> None:
        self.add_user(turn.said)
        for past in filter(None, turn.rounds):
            calls = [Call(mint_id(self.call_ids), call.name, "", call.arguments) for call in past]
            self.messages.append(Round(Reply("", calls), [call.outcome for call in past], past=True))
        answer = (turn.answer or "").strip()
        if answer or any(turn.rounds):  # no user message may follow a result
            self.messages.append(Round(Reply(answer or NO_ANSWER, []), past=True))

    def add_round(self, done: Round, endpoint: object) -> None:
        reply = done.reply
        if reply.thoughts.source is not endpoint:  # its ids and its reasoning mean nothing here
            calls = [replace(call, id=mint_id(self.call_ids)) for call in reply.calls]
            reply = replace(reply, calls=calls, thoughts=Thoughts())
        self.call_ids.update(call.id for call in reply.calls)
        self.messages.append(Round(reply, [result or NO_RESULT for result in done.results]))


def transcribe(
    prompt: Prompt,
    rounds: list[Round],
    tools: Sequence[Tool],
    choice: str,
    endpoint: object,
    quirks: frozenset[Quirk],
) -> Transcript:
    transcript = Transcript(prompt.system, choice=wire_name(choice))
    # Notes go with the question: that breaks no rule of order, and leaves the cached prefix as it is.
    question, images = [prompt.question], prompt.images
    if images and Quirk.TEXT_ONLY in quirks:
        question, images = [*question, IMAGES_LEFT_OUT], []
    if choice == "none":
        question += [ANSWER_NOW] if rounds else []
        tools = () if Quirk.IGNORES_CHOICE_NONE in quirks else tools
    elif choice != "auto" and tools and Quirk.NO_FORCED_CHOICE in quirks:
        question, transcript.choice = [*question, CALL_A_TOOL], "auto"
    elif choice != "auto" and Quirk.IGNORES_NAMED_CHOICE in quirks:
        transcript.choice = "required"  # the same thing, as the named tool is the only one offered
    transcript.tools = [declare(tool) for tool in sorted(tools, key=lambda tool: tool.name)]
    for turn in prompt.history:
        transcript.add_past(turn)
    transcript.add_user("\n\n".join(question), images)
    for done in rounds:
        transcript.add_round(done, endpoint)
    return transcript


def replayed(call: Call) -> Json:
    """Writes a call in a valid form: a made-up name or broken arguments would get later requests refused."""
    return {
        "name": wire_name(call.name),
        "arguments": json.dumps(call.arguments or {}, ensure_ascii=False, separators=(",", ":")),
    }
