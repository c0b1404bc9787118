"""The demo's model, given a small repository by hand."""

import json

import pytest

from demo.model import ModelStandIn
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
    "propose_issue": lambda repo, title, body: f"Proposed in {repo}: {title}",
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
        ("Open an issue in acme/site about slow carts.", "Proposed in acme/site: Slow carts"),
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
