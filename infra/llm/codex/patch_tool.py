"""An `apply_patch` tool for a model that Codex does not know.

Codex's prompt tells such a model to use the tool, and does not offer it. Codex does apply a patch that
comes as a shell command, so the model is shown a tool, and Codex is shown that command.
"""

import json
import re
from contextlib import suppress

from infra.llm.codex.call import CodexCall, Item, Tool

_NAME, _SHELL = "apply_patch", "exec_command"
_END = "REPODESK_PATCH"
_COMMAND = re.compile(rf"{_NAME} <<'{_END}'\n(.*)\n{_END}", re.S)
_DESCRIPTION = """Edits files. `input` is a patch in this form, with paths relative to the working directory:

*** Begin Patch
*** Add File: docs/new.md
+each line of the new file, after a plus sign
*** Update File: src/app.py
@@ def greet():
     an unchanged line, after a space; give about three before and after each change
-    a removed line
+    an added line
*** Delete File: old.txt
*** End Patch

Start each further change in a file with @@. Give no line numbers."""
_TOOL = Tool(
    type="function",
    name=_NAME,
    description=_DESCRIPTION,
    parameters={"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]},
)


def offer_patch_tool(call: CodexCall) -> bool:
    """Adds the tool if it is lacking, and shows the model its earlier patches as it wrote them."""
    names = {tool.name for _, tool in call.offered()}
    if _NAME in names or _SHELL not in names:
        return False
    call.tools = [*call.tools, _TOOL]
    for item in call.items:
        command = _arguments(item).get("cmd") if item.name == _SHELL else None
        if patch := _COMMAND.fullmatch(str(command)):
            item.name, item.arguments = _NAME, json.dumps({"input": patch[1]}, ensure_ascii=False)
    return True


def run_as_command(item: Item) -> None:
    """Turns a call of the tool into the command that Codex understands."""
    if item.type == "function_call" and item.name == _NAME:
        arguments = _arguments(item)
        # Codex's prompt shows the last form: {"command": ["apply_patch", PATCH]}.
        patch = arguments.get("input") or arguments.get("patch") or arguments.get("command") or ""
        text = str(patch[-1] if isinstance(patch, list) else patch).strip()
        item.name, item.arguments = _SHELL, json.dumps({"cmd": f"{_NAME} <<'{_END}'\n{text}\n{_END}"})


def _arguments(item: Item) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(arguments := json.loads(item.arguments or ""), dict):
            return arguments
    return {}
