"""The Responses API, for models that take tools only there: its request, and its stream."""

from bot.llm.failures import refusal
from bot.llm.types import Json, Usage
from bot.llm.wire.calls import MAX_CALLS, Draft, open_draft
from bot.llm.wire.reader import Reader
from bot.llm.wire.transcript import Round, Transcript, UserMessage, replayed

PATH = "responses"


def body(transcript: Transcript, fields: Json) -> Json:
    request: Json = {"include": ["reasoning.encrypted_content"]}
    for name, value in fields.items():
        if name == "reasoning_effort":
            request["reasoning"] = {"effort": value}
        elif name in ("max_tokens", "max_completion_tokens"):
            request["max_output_tokens"] = value
        elif name != "stream_options":
            request[name] = value
    if transcript.tools:
        request["tools"] = [{"type": "function", **tool, "strict": False} for tool in transcript.tools]
        if transcript.choice in ("required", "none"):
            request["tool_choice"] = transcript.choice
        elif transcript.choice != "auto":
            request["tool_choice"] = {"type": "function", "name": transcript.choice}
    items: list[Json] = []
    for message in transcript.messages:
        items += [_user(message)] if isinstance(message, UserMessage) else _round(message)
    return request | {"store": False, "instructions": transcript.system, "input": items}


def _user(message: UserMessage) -> Json:
    images = [{"type": "input_image", "image_url": url, "detail": "auto"} for url in message.images]
    parts = [{"type": "input_text", "text": message.text}, *images]
    return {"role": "user", "content": parts if images else message.text}


def _round(done: Round) -> list[Json]:
    """Replays a round in the order it came. Nothing is stored there, so no item is sent as a bare id."""
    reply = done.reply
    calls = [{"type": "function_call", "call_id": call.id, **replayed(call)} for call in reply.calls]
    items: list[Json] = []
    if reply.text and not reply.thoughts.items:
        items.append({"role": "assistant", "content": reply.text})
    for item in reply.thoughts.items:
        if item["type"] == "reasoning" and item.get("encrypted_content"):
            items.append(
                {key: item[key] for key in ("type", "id", "summary", "encrypted_content") if key in item}
            )
        elif item["type"] == "function_call" and calls:
            items.append(calls.pop(0))
        elif text := _text_of(item):
            phase = {"phase": item["phase"]} if item.get("phase") else {}
            items.append({"role": "assistant", "content": text, **phase})
    results = zip(reply.calls, done.results, strict=True)
    outputs = [{"type": "function_call_output", "call_id": call.id, "output": text} for call, text in results]
    return items + calls + outputs


def _text_of(item: Json) -> str:
    if item["type"] != "message":
        return ""
    return "".join(part.get("text", "") for part in item.get("content") or [])


class ResponsesReader(Reader):
    def read(self, event: Json) -> None:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                self.add_text(event["delta"])
            case "response.output_item.done":
                self._read_item(event["item"])
            case "response.completed" | "response.incomplete" as ending:
                self.finished, self.truncated = True, ending == "response.incomplete"
                if usage := event["response"].get("usage"):
                    self.usage = Usage(int(usage["input_tokens"]), int(usage["output_tokens"]))
            case "response.failed":
                raise refusal(None, event["response"].get("error"))
            case kind if kind == "error" or event.get("error"):
                raise refusal(None, event)
            case _ if isinstance(delta := event.get("delta"), str):  # of reasoning, or of arguments
                self.count(delta)

    def _read_item(self, item: Json) -> None:
        if item["type"] == "function_call":
            arguments = str(item.get("arguments") or "")
            open_draft(self.drafts, Draft(item["call_id"], name=item["name"], pieces=[arguments]))
        elif _text_of(item) and item.get("phase") == "commentary":
            self.add_text("\n\n")  # or the next message would run into this one
        self.count(str(item))
        if len(self.drafts) <= MAX_CALLS:
            self.items.append(item)
