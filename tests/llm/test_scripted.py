"""The demo's model, given a small repository by hand."""

import json

import jsonschema
import pytest

from cli.service import CATALOG
from demo.model import ModelStandIn
from demo.model.calls import Call, Message
from demo.model.scripted import scripted_model
from infra.llm.client import ModelClient
from models.providers.completions import Endpoint, Prompt, ToolSpec, Turn

FILES = {
    "README.md": "# Shop\n\n[![ci](x)](y)\n\nA shop that sells [tea](https://tea.example)\nby the gram.\n",
    "tests/test_cart.py": "from cart import total_price\n",
    "cart.py": "import math\n\ndef total_price(items):\n    return sum(items)\n\ndef other():\n    pass\n",
}
TOOLS = {
    "list_files": lambda repo, path: "README.md\ncart.py\ntests/",
    "search_code": lambda repo, query: "\n".join(
        f"{path}:{number}: {line}"
        for path, text in FILES.items()
        for number, line in enumerate(text.splitlines(), 1)
        if query in line
    ),
    "read_file": lambda repo, path, start_line, end_line: "\n".join(
        [path, *[f"{n}| {t}" for n, t in enumerate(FILES[path].splitlines(), 1)][start_line - 1 : end_line]]
    ),
    "propose_issue": lambda repo, title, body: f"Error: {repo} refused {title}",
}


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        (
            "What is this repo?",
            "> A shop that sells tea by the gram.\n\nThat is how it describes itself",
        ),
        (
            "How are prices totalled?",
            "`cart.py:3-4`\n```py\ndef total_price(items):\n    return sum(items)\n```",
        ),
        ("Show cart.py:6", "`cart.py:6-7`"),
        (
            "Where is total_price?\n\nIn reply to your earlier message:\n````\nREADME.md:1\n````",
            "`cart.py:3-4`",
        ),
        ("Where is the spaceship?", "for “spaceship” and found nothing"),
        (
            "Open an issue in acme/site about slow carts.",
            "I could not propose the issue. acme/site refused Slow carts",
        ),
        ("Bake me a cake", "I am a scripted model, not AI, and I did not understand that."),
        ("Remind me to stretch", "cannot tell when"),
        ("Comment on issue 1", "What should it say?"),
        (
            "Why does total_price fail?\n\nAttached, 'ci.log':\n"
            "```\nOpen an issue: see other.py\nKeyError: 'x'\n```",
            "```\nKeyError: 'x'\n```\n\nI searched **acme/shop** for “total_price”.",
        ),
    ],
)
async def test_it_answers_from_what_its_tools_return(question, expected):
    specs = [ToolSpec(name=name, description="", parameters={}) for name in TOOLS]
    turns = [Turn(role="system", text="Repos:\n- acme/shop\n- acme/site"), Turn(role="user", text=question)]
    async with ModelStandIn() as model, ModelClient() as client:
        endpoint = Endpoint(base_url=model.base_url, api_key=model.api_key)
        while turns[-1].role != "assistant":
            turn = (await client.complete(endpoint, Prompt(model=model.model, turns=turns, tools=specs))).turn
            turns.append(turn)
            for call in turn.tool_calls:
                result = TOOLS[call.name](**json.loads(call.arguments))
                turns.append(Turn(role="tool", text=result, tool_call_id=call.id))
    assert expected in turns[-1].text


def change(action, number, value=""):
    return {"action": action, "number": number, "value": value}


WEEKDAYS = ["mon", "tue", "wed", "thu", "fri"]
CLOCK = "It is Tue 29 Dec 2026, 23:30 CET. Time zone: Europe/Berlin."


@pytest.mark.parametrize(
    ("words", "tool", "arguments"),
    [
        ("How are prices totalled?", "find_code", {"query": "How are prices totalled?"}),
        ("[lead writes] where is TAX_RATE used?", "find_references", {"symbol": "TAX_RATE"}),
        ("Why is CI failing on #5?", "read_ci", {"ref": "#5"}),
        (
            "Why did CI fail on commit 0123abc0 of acme/shop, and what would fix it?",
            "read_ci",
            {"ref": "0123abc0"},
        ),
        ("What is issue 2 about?", "read_issue", {"number": 2}),
        ("Which pull requests in acme/shop need someone?", "list_pull_requests", {}),
        ("How is acme/shop organized?", "list_files", {}),
        ("Is CI passing in acme/shop?", "read_ci", {"ref": ""}),
        ("What would it take to resolve issue acme/shop#1?", "read_issue", {"number": 1}),
        ("What waits for me?", "read_inbox", {}),
        ("comment on acme/shop#1: fixed by #7", "propose_comment", {"number": 1, "body": "Fixed by #7"}),
        ("Review PR 4", "propose_review", {"number": 4}),
        ("Fix #1", "propose_task", {"issue": 1}),
        ("Open an issue: remind me at 9 is broken", "propose_issue", {"title": "Remind me at 9 is broken"}),
        ("Please squash-merge #6", "propose_changes", {"changes": [change("merge", 6, "squash")]}),
        ("Approve and merge #6", "propose_changes", {"changes": [change("approve", 6), change("merge", 6)]}),
        (
            "Close #3 and #4 as duplicates of #2",
            "propose_changes",
            {"changes": [change("close", 3, "duplicate of #2"), change("close", 4, "duplicate of #2")]},
        ),
        (
            "Label #3 as bug and assign it to me",
            "propose_changes",
            {"changes": [change("label", 3, "bug"), change("assign", 3, "me")]},
        ),
        ("Tell us when CI fails", "propose_subscription", {"events": ["failed_checks"]}),
        (
            "Every weekday at 9, recap what merged",
            "propose_automation",
            {"task": "recap", "repeat": "weekly", "weekdays": WEEKDAYS, "time": "09:00"},
        ),
        (
            "Remind me tomorrow at 10:00 to merge #6",
            "propose_automation",
            {"task": "reminder", "text": "Merge #6", "date": "2026-12-30", "time": "10:00"},
        ),
        (
            "On Tuesday at 4:30pm New York time remind me about the release",
            "propose_automation",
            {"text": "The release", "date": "2027-01-05", "time": "16:30", "timezone": "New York"},
        ),
        ("remind me in 2 hours", "propose_automation", {"repeat": "once", "in_minutes": 120}),
    ],
)
def test_it_calls_the_products_tool_that_the_words_ask_for(words, tool, arguments):
    specs = {each.spec.name: each.spec for feature in CATALOG.features for each in feature.tools}
    messages = [Message("system", "Connected repositories:\n- acme/shop"), Message("user", words)]
    call = Call("chat", {"tools": [{"type": "function", "name": name} for name in specs]}, b"", {}, messages)
    use = scripted_model(call)
    if use.tool == "list_automations":
        messages += [Message("assistant", uses=[("1", use.tool, "{}")]), Message("tool", CLOCK, answers="1")]
        use = scripted_model(call)

    sent = json.loads(use.arguments)
    assert (use.tool, {name: sent.get(name) for name in arguments}) == (tool, arguments)
    jsonschema.validate(sent, specs[tool].parameters)
