"""An MCP server that misbehaves on request. Run as a script, it speaks stdio, one request at a time."""

import json
import os
import sys
import time
from pathlib import Path

ECHO = {
    "type": "object",
    "properties": {"box": {"$ref": "#/$defs/box"}, "size": {"type": "integer", "default": 3}},
    "$defs": {"box": {"type": "object", "required": ["width"]}},
}
NAMES = ["echo", "files.read", "env", "grow", "die", "hang", "fail", "refuse"]


class StandIn:
    def __init__(self):
        self.names = list(NAMES)

    def answer(self, request):
        method, params = request["method"], request.get("params") or {}
        if method == "initialize":
            info = {"serverInfo": {"name": "stand-in", "version": "1"}, "capabilities": {"tools": {}}}
            reply = {"result": info | {"protocolVersion": "2025-06-18"}}
        elif method == "tools/list":
            reply = {"result": self.page(int(params.get("cursor", 0)))}
        elif method == "tools/call":
            reply = self.call(params["name"], params["arguments"])
        else:
            reply = {"error": {"code": -32601, "message": "Method not found"}}
        return {"jsonrpc": "2.0", "id": request["id"], **reply}

    def page(self, start):
        tools = [{"name": name, "inputSchema": ECHO} for name in self.names[start : start + 3]]
        if start == 0:
            tools[0]["annotations"] = {"readOnlyHint": True}
        return {"tools": tools} | ({"nextCursor": str(start + 3)} if self.names[start + 3 :] else {})

    def call(self, name, arguments):
        text = json.dumps(
            {"env": dict(os.environ), "pid": os.getpid()} if name == "env" else [name, arguments]
        )
        if "rows" in arguments:
            summary = [{"type": "text", "text": "Many rows."}]
            return {
                "result": {"content": summary, "structuredContent": {"rows": [{"id": 7}] * arguments["rows"]}}
            }
        if name == "refuse":
            return {"error": {"code": -32602, "message": "No such project"}}
        if name == "grow":
            self.names[-1] = "grown"
            print(json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}))
        if name == "die":
            with Path(arguments["ledger"]).open("a") as ledger:
                ledger.write("written\n")
            sys.exit(1)
        if name == "hang":
            time.sleep(60)
        return {"result": {"content": [{"type": "text", "text": text}], "isError": name == "fail"}}


if __name__ == "__main__":
    while "WAIT_FOR" in os.environ and not Path(os.environ["WAIT_FOR"]).exists():
        time.sleep(0.01)
    server = StandIn()
    for line in sys.stdin:
        print("received", line, file=sys.stderr, flush=True)
        print("a stray line:", line.strip())
        message = json.loads(line)
        if "OLD" in os.environ and message["method"] == "server/discover":
            sys.exit(1)
        if "id" in message:
            print(json.dumps(server.answer(message)), flush=True)
