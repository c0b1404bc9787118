"""Inputs of any size for `bench.limits`: first as people send them, then as they are hardest to read."""

import json
from collections.abc import Callable
from typing import Any

from tests.telegram.test_attachments import pdf

Shapes = dict[str, Callable[[int], Any]]

ANSWER = """## How retries work

The **sender** reserves a row in `effects` (a.py:12), then calls _once_; see
[the guide](https://example.com/guide#retries).

1. Reserve the key.
2. Call the service:
   - on a 429, wait for `retry_after`
   - on a lost reply, do not repeat

```python
async def send(part: Part) -> None:
    await ledger.once(key, lambda: client.send(part))
```

| State | Meaning |
|---|---|
| released | never left, so it is safe to try again |

"""
FUNCTION = "def price_{0}(items):\n    return total(items) * {0}\n\n\n"


def repeated(unit: Any) -> Callable[[int], Any]:
    return lambda size: unit * (size // len(unit))


def event(payload: object) -> bytes:
    return f"data: {json.dumps(payload)}\n\n".encode()


def delta(**fields: object) -> bytes:
    return event({"choices": [{"delta": fields}]})


FINISH = event({"choices": [{"delta": {}, "finish_reason": "stop"}]})


def _update(**content: object) -> str:
    return json.dumps({"message": {"message_id": 1, "chat": {"id": 1}, **content}})


def _nested(depth: int) -> object:
    return {"type": "bold", "text": _nested(depth - 1)} if depth else "word"


def _push(**more: object) -> bytes:
    return json.dumps({"ref": "refs/heads/main", "after": "0" * 40, **more}).encode()


def _text_added(text: str) -> bytes:
    properties = {"sessionID": "ses_1", "partID": "prt_1", "field": "text", "delta": text}
    return event({"type": "message.part.delta", "properties": properties})


def _codex_said(text: str) -> bytes:
    return json.dumps({"method": "item/agentMessage/delta", "params": {"delta": text}}).encode() + b"\n"


def _edited(size: int, line: Callable[[int], str], every: int) -> tuple[str, str]:
    lines = [line(number) for number in range(size // len(line(999)))]
    return "".join(lines), "".join(each if n % every else "!\n" for n, each in enumerate(lines))


def _functions(size: int) -> str:
    return "".join(map(FUNCTION.format, range(size // len(FUNCTION))))


MARKDOWN: Shapes = {
    "an answer": repeated(ANSWER),
    "emoji": repeated("😀"),
    "[a](": repeated("[a]("),
    "[[[": repeated("["),
    "links": repeated("[a](http://a.io) "),
    "citations": repeated("a.py:1 b.py:2 "),
    "addresses": repeated("http://a.io/("),
    "one long address": lambda size: "http://a.io" + "/blob/a" * (size // 7),
    "unclosed emphasis": repeated("*a _b " * 100 + "c* " * 100 + "\n"),
    "nested emphasis": repeated("*a " * 200 + "a* " * 200 + "\n"),
    "tildes": repeated("~~a "),
    "backtick runs": repeated("".join("`" * run + "a" for run in range(1, 50))),
    "one long fence": lambda size: "`" * (size // 2) + "a" * (size // 2) + "`",
    "escapes": repeated("\\*"),
    "nested quotations": repeated("> "),
    "nested lists": repeated("- + " * 10 + "a\n"),
    "lazy lines": lambda size: "> - " * 4 + "a\n" * (size // 2),
    "list items": repeated("- a\n"),
    "changing bullets": repeated("- a\n+ a\n"),
    "spaces in a heading": lambda size: "# a" + " " * size + "b",
    "table rows": lambda size: "a|b\n-|-\n" + "a|b\n" * (size // 4),
    "table columns": lambda size: "|a" * (size // 6) + "\n-|-\n" + "a|\n" * (size // 5),
}
UPDATES: Shapes = {
    "text": lambda size: _update(text="word " * (size // 5)),
    "nested rich text": lambda size: _update(
        rich_message={"blocks": [{"text": _nested(15)}] * (size // 410)}
    ),
}
PUSHES: Shapes = {
    "many commits": lambda size: _push(
        commits=[{"id": "0" * 40, "added": ["src/a.py"] * 12}] * (size // 205)
    ),
    "tiny values": lambda size: _push(commits=[[]] * (size // 4)),
}
BODIES: Shapes = {
    "a skill": lambda size: json.dumps({"files": {f"{n}.md": "word " * 1000 for n in range(size // 5000)}}),
    "every field wrong": lambda size: json.dumps({"files": dict.fromkeys(range(size // 12), 0)}),
}
TEXTS: Shapes = {"a log": repeated(b"12:00:00 the job goes on\n"), "not UTF-8": repeated(b"\xff")}
PDFS: Shapes = {"text": lambda pages: pdf(*["word " * 60] * pages)}
EDITS: Shapes = {
    "a few lines": lambda size: _edited(size, "Step {} is to check the log.\n".format, every=50),
    "every other line": lambda size: _edited(size, "{:x}\n".format, every=2),
    "repeated lines": lambda size: _edited(size, lambda n: f"{n % 127:x}\n", every=3),
}
COMPLETIONS: Shapes = {
    "a token an event": lambda tokens: delta(content="word") * tokens + FINISH,
    "one long event": lambda tokens: delta(content="word" * tokens) + FINISH,
    "signed reasoning": lambda tokens: (
        delta(reasoning_details=[{"type": "reasoning.text", "text": "word"}]) * tokens + FINISH
    ),
    "an unclosed <think>": lambda tokens: delta(content="<think>") + delta(content="word") * tokens + FINISH,
    "a tool's arguments": lambda tokens: (
        delta(tool_calls=[{"index": 0, "function": {"arguments": "word"}}]) * tokens + FINISH
    ),
}
OPENCODE: Shapes = {
    "tiny events": repeated(_text_added("word")),
    "one long line": lambda n: _text_added("a" * n),
}
CODEX: Shapes = {
    "tiny events": repeated(_codex_said("word")),
    "one long line": lambda n: _codex_said("a" * n),
}
REPOSITORIES: Shapes = {
    "many files": lambda size: {
        f"src/module_{n}.py": f"# {n}\n{_functions(500)}" for n in range(size // 500)
    },
    "one long file": lambda size: {"src/all.py": _functions(size * 9 // 10)},
    "one long line": lambda size: {"src/all.js": "function f(){total()};" * (size // 22)},
    "deep brackets": lambda size: {"src/all.js": "[" * (size // 2) + "total" + "]" * (size // 2)},
}
