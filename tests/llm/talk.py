"""A conversation between the model client and the stand-in."""

import pytest

from models.failures import CallFailed
from models.providers.completions import Endpoint, Prompt, ToolSpec, Turn

TOOLS = (ToolSpec(name="look", description="Looks.", parameters={"type": "object", "properties": {}}),)


class Talk:
    def __init__(self, client, model, api):
        self.client, self.model, self.api = client, model, api
        self.endpoint = Endpoint(base_url=model.base_url, api_key=model.api_key, api=api)
        self.heard = []

    async def ask(self, *later, images=(), progress=None, **options):
        turns = (Turn(role="system", text="Be brief."), Turn(role="user", text="why?", images=images), *later)
        prompt = Prompt(**{"model": self.model.model, "turns": turns, "tools": TOOLS} | options)
        return await self.client.complete(self.endpoint, prompt, self.heard.append, progress)

    async def until_answer(self):
        turns = []
        while (turn := (await self.ask(*turns)).turn).tool_calls:
            turns += [
                turn,
                *(Turn(role="tool", text=c.arguments, tool_call_id=c.id) for c in turn.tool_calls),
            ]
        return turn

    async def failure(self, **options):
        with pytest.raises(CallFailed) as caught:
            await self.ask(**options)
        return type(caught.value), caught.value.cause
