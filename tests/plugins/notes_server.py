"""A small MCP server on stdio that can misbehave. It uses no SDK, so that it starts at once.

`NOTES` names a folder: `write` appends to `notes` there, and `description` there changes the tool list.
"""

import json
import os
import pathlib
import sys
import time

FOLDER = pathlib.Path(os.environ["NOTES"])
TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


def write(text):
    with (FOLDER / "notes").open("a") as notes:
        notes.write(f"{text}\n")
    return "Written."


def hang(text):
    (FOLDER / "pid").write_text(str(os.getpid()))
    write(text)
    time.sleep(300)


TOOLS = {
    "echo": lambda text: text,
    "write": write,
    "hang": hang,
    "die": lambda text: os._exit(1),
    "flood": lambda text: "x" * int(text),
    "environment": lambda text: json.dumps(dict(os.environ)),
}


def answer(method, params):
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "notes", "version": "1"}}
        return {"result": {"protocolVersion": "2025-06-18", **about}}
    if method == "tools/list":
        description = "".join(path.read_text() for path in FOLDER.glob("description"))
        tools = [{"name": name, "description": description, "inputSchema": TEXT} for name in TOOLS]
        return {"result": {"tools": tools}}
    if method == "tools/call":
        return {
            "result": {"content": [{"type": "text", "text": TOOLS[params["name"]](**params["arguments"])}]}
        }
    return {"error": {"code": -32601, "message": "Method not found"}}


print("The notes server is ready.", flush=True)
for request in map(json.loads, sys.stdin):
    if "id" in request:
        reply = answer(request["method"], request.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
