"""CPU that one model call costs RepoDesk, beside the same call through the SDK's typed methods."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from statistics import median
from typing import Any

from openai import AsyncOpenAI

from demo.model import ModelStandIn
from infra.llm.client import ModelClient
from models.providers.completions import Endpoint, Prompt, Turn

TURNS, WORDS, CALLS = 40, 300, 30


async def provide(ready: Future[ModelStandIn]) -> None:
    async with ModelStandIn() as model:
        model.default = "word " * WORDS
        ready.set_result(model)
        await asyncio.Event().wait()


async def cpu_ms(call: Callable[[], Awaitable[object]]) -> float:
    """Counts this thread alone, and so leaves out the stand-in."""
    spent = []
    for _ in range(CALLS):
        before = time.thread_time()
        await call()
        spent.append(1000 * (time.thread_time() - before))
    return median(spent)


async def measure(model: ModelStandIn) -> None:
    turns = [Turn(role="user" if n % 2 else "assistant", text="text " * 200) for n in range(TURNS)]
    prompt = Prompt(model=model.model, turns=tuple(turns))
    endpoint = Endpoint.model_validate({"base_url": model.base_url, "api_key": model.api_key})
    messages: Any = [{"role": turn.role, "content": turn.text} for turn in turns]
    async with ModelClient() as client, AsyncOpenAI(base_url=model.base_url, api_key=model.api_key) as sdk:

        async def typed() -> None:
            async for _ in await sdk.chat.completions.create(
                model=model.model, messages=messages, stream=True
            ):
                pass

        print(f"{TURNS} turns in, {WORDS} chunks out, median of {CALLS} calls")
        print(f"RepoDesk's client: {await cpu_ms(lambda: client.complete(endpoint, prompt)):.1f} ms of CPU")
        print(f"typed SDK methods: {await cpu_ms(typed):.1f} ms of CPU")


if __name__ == "__main__":
    started: Future[ModelStandIn] = Future()
    threading.Thread(target=lambda: asyncio.run(provide(started)), daemon=True).start()
    asyncio.run(measure(started.result()))
