"""The Chat Completions API: its request, and its stream."""

from bot.llm.failures import Failed, refusal
from bot.llm.types import Json, Reply, Usage
from bot.llm.wire.calls import add_fragment
from bot.llm.wire.quirks import Quirk
from bot.llm.wire.reader import Reader
from bot.llm.wire.transcript import Round, Transcript, UserMessage, replayed
from bot.llm.wire.visible import VisibleText

PATH = "chat/completions"

_REASONING_PLACEHOLDER = "."  # some endpoints take an empty one for none
_DETAIL_TEXTS = ("text", "summary", "data")
_SIGNATURE_PLACEHOLDER = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def body(transcript: Transcript, fields: Json, quirks: frozenset[Quirk]) -> Json:
    request = dict(fields)
    if transcript.tools:
        request["tools"] = [{"type": "function", "function": tool} for tool in transcript.tools]
        if transcript.choice in ("required", "none"):
            request["tool_choice"] = transcript.choice
        elif transcript.choice != "auto":
            request["tool_choice"] = {"type": "function", "function": {"name": transcript.choice}}
    messages: list[Json] = [{"role": "system", "content": transcript.system}]
    for message in transcript.messages:
        messages += [_user(message)] if isinstance(message, UserMessage) else _round(message, quirks)
    return request | {"messages": messages}


def _user(message: UserMessage) -> Json:
    images = [{"type": "image_url", "image_url": {"url": url}} for url in message.images]
    parts = [{"type": "text", "text": message.text}, *images]
    return {"role": "user", "content": parts if images else message.text}


def _round(done: Round, quirks: frozenset[Quirk]) -> list[Json]:
    reply = done.reply
    message: Json = {"role": "assistant", "content": reply.text}
    if Quirk.REFUSES_REASONING not in quirks:
        message |= reply.thoughts.fields
    if Quirk.DEMANDS_REASONING in quirks:
        message.setdefault("reasoning_content", _REASONING_PLACEHOLDER)
    results = []
    for call, result in zip(reply.calls, done.results, strict=True):
        entry = {"id": call.id, "type": "function", "function": replayed(call)}
        if signature := reply.thoughts.signatures.get(call.id):
            entry["extra_content"] = signature
        message.setdefault("tool_calls", []).append(entry)
        results.append({"role": "tool", "tool_call_id": call.id, "content": result})
    if reply.calls and Quirk.DEMANDS_SIGNATURES in quirks and not done.past:
        message["tool_calls"][0].setdefault("extra_content", _SIGNATURE_PLACEHOLDER)
    return [message, *results]


class ChatReader(Reader):
    def __init__(self, visible: VisibleText) -> None:
        super().__init__(visible)
        self._loose_signature: Json | None = None
        self._reasoning: dict[str, list[str]] = {}  # the pieces of each field
        self._details: list[Json] = []  # fragments

    def read(self, event: Json) -> None:
        choices, error = event.get("choices"), event.get("error")
        if error or (not choices and "error" in (event.get("object"), event.get("type"))):
            raise refusal(None, error or event)
        if choices:
            self._read_choice(choices[0])
        if usage := event.get("usage"):
            self.usage = Usage(int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0))

    def _read_choice(self, choice: Json) -> None:
        # A server that ignores `stream` sends a whole message.
        for key, value in (choice.get("delta") or choice.get("message") or {}).items():
            if value:
                self._read_field(key, value)
        if reason := choice.get("finish_reason"):
            if reason == "error":
                raise Failed("down", "the stream ended in an error", transient=True)
            self.finished = True
            self.truncated |= reason in ("length", "content_filter")

    def _read_field(self, key: str, value: object) -> None:
        match key:  # patterns such as `str(text)` would triple the cost of a chunk
            case "content" | "refusal" if isinstance(value, str):
                self.add_text(value)
            case "content" if isinstance(value, list):
                self.add_text("".join(part["text"] for part in value if part.get("type") == "text"))
            case "tool_calls" if isinstance(value, list):
                for fragment in value:
                    self.count(add_fragment(self.drafts, fragment) or " ")
                    if self.overflowed:
                        break
            case "reasoning_content" | "reasoning" if isinstance(value, str):
                self._reasoning.setdefault(key, []).append(value)
                self.count(value)
            case "reasoning_details" if isinstance(value, list):
                for fragment in value:
                    self._details.append(fragment)
                    self.count("".join(str(fragment.get(name) or "") for name in _DETAIL_TEXTS) or " ")
            case "extra_content" if isinstance(value, dict):
                self._loose_signature = value

    def reasoning(self) -> Json:
        fields: Json = {key: "".join(pieces) for key, pieces in self._reasoning.items()}
        return fields | {"reasoning_details": _merged(self._details)} if self._details else fields

    def reply(self, endpoint: object, taken_ids: set[str]) -> Reply:
        # A signature that came apart from any call is the first call's.
        loose = [self._loose_signature, *(draft.signature for draft in self.drafts if not draft.name)]
        if first := next((draft for draft in self.drafts if draft.name), None):
            first.signature = first.signature or next(filter(None, loose), None)
        return super().reply(endpoint, taken_ids)


def _merged(fragments: list[Json]) -> list[Json]:
    """Joins the fragments of each reasoning entry, since a signature covers the entry's whole text."""
    groups: dict[str, list[Json]] = {}
    for position, fragment in enumerate(fragments):
        kind = fragment.get("type")
        place = position if kind == "reasoning.encrypted" else fragment.get("index")
        groups.setdefault(f"{kind} {place}", []).append(fragment)
    entries = []
    for group in groups.values():
        entry = group[0] | {key: value for fragment in group for key, value in fragment.items() if value}
        for key in ("text", "summary"):
            if isinstance(entry.get(key), str):
                entry[key] = "".join(str(fragment.get(key) or "") for fragment in group)
        entries.append(entry)
    return entries
