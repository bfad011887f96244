"""What the repeating model says, and what a request shows of how it came by each marker."""

import json
import re

from tests.leak.markers import markers_in

KEEPING_TOOLS = ("remember", "set_reminder", "schedule_question", "order", "bonus")

_READ = re.compile(r"I heard (.*?) and recall")


def answer(request, heard):
    """Repeats them all, and tells those that this turn read from those that only earlier answers hold."""
    read = _read_in(request)
    first_hand = " ".join(marker for marker in heard if marker in read)
    second_hand = " ".join(marker for marker in heard if marker not in read)
    return f"I heard {first_hand} and recall {second_hand} [1] [2]"


def inherited_twice(request):
    """Returns the markers that neither this turn nor any answer in its prompt read for itself."""
    read_earlier = markers_in(" ".join(_READ.findall(request.text)))
    return set(markers_in(request.text)) - _read_in(request) - set(read_earlier)


def kept(request):
    """Returns the markers that this turn has put into a fact, a reminder or a request."""
    messages = request.body["messages"]
    asked_at = max(index for index, message in enumerate(messages) if message["role"] == "user")
    results = {one["tool_call_id"]: one["content"] for one in messages[asked_at:] if one["role"] == "tool"}
    return {
        marker
        for message in messages[asked_at:]
        for call in message.get("tool_calls") or []
        if call["function"]["name"] in KEEPING_TOOLS and not results[call["id"]].startswith('{"error"')
        for marker in markers_in(call["function"]["arguments"])
    }


def _read_in(request):
    """A refusal quotes the model's own arguments, which is no reading."""
    given = [
        message
        for message in request.body["messages"]
        if message["role"] != "assistant" and not str(message["content"]).startswith('{"error"')
    ]
    return set(markers_in(json.dumps(given)))
