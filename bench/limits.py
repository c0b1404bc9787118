"""Processor time and peak memory for each input, at a size and at ten times it, in usual and awkward shapes.

Run: uv run python -m bench.limits [WORD...], where the words choose among the inputs.
"""

import asyncio
import contextlib
import gc
import itertools
import json
import resource
import sys
import tempfile
import tracemalloc
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from aiohttp import web
from pydantic import JsonValue, ValidationError

from bench import shapes
from demo.standin import StandIn
from infra.codex.rpc import CodexGone, Rpc
from infra.documents import read_document
from infra.github.client import GitHub
from infra.github.webhooks import read_delivery
from infra.llm.client import ModelClient
from infra.opencode.client import OpenCodeClient, open_http
from infra.source.diff import unified_diff
from infra.source.mirrors import Mirrors
from infra.source.navigation import references
from infra.telegram.render import render
from infra.telegram.updates import parse_update
from models.chat.citations import Source, link_citations
from models.failures import Problem
from models.instructions.views import SkillFolder
from models.providers.completions import Endpoint, Prompt
from models.telegram.parts import RichMode
from tests.source.origin import Origin

REPEATS = 3
READ = [Source(repository_url="https://github.com/acme/shop", commit="0" * 40, path="a.py", start=1, end=99)]
Work = Callable[[], Awaitable[object]]


class Input(NamedTuple):
    name: str
    size: int
    unit: str
    shapes: dict[str, Callable[[int], Any]]
    reader: Callable[[Any], contextlib.AbstractAsyncContextManager[Work]]


def at_once(read: Callable[[Any], object]) -> Callable[[Any], contextlib.AbstractAsyncContextManager[Work]]:
    """For an input that needs no server."""

    async def work(given: object) -> None:
        if asyncio.iscoroutine(result := read(given)):
            await result

    return lambda given: contextlib.nullcontext(partial(work, given))


@contextlib.asynccontextmanager
async def serving(body: bytes, content_type: str) -> AsyncIterator[StandIn]:
    """Sends in small pieces, as a network would."""

    async def reply(request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": content_type})
        await response.prepare(request)
        for start in range(0, len(body), 2**16):
            await response.write(body[start : start + 2**16])
        return response

    server = StandIn()
    server.app.router.add_route("*", "/{path:.*}", reply)
    async with server:
        yield server


@contextlib.asynccontextmanager
async def model_stream(events: bytes) -> AsyncIterator[Work]:
    async with serving(events, "text/event-stream") as server, ModelClient() as client:
        endpoint = Endpoint.model_validate({"base_url": server.url, "api_key": ""})
        yield partial(client.complete, endpoint, Prompt(model="any", turns=()))


@contextlib.asynccontextmanager
async def github_reply(body: bytes) -> AsyncIterator[Work]:
    async with serving(body, "application/json") as server:
        github = GitHub(server.url)
        yield partial(github.using(None).get, "/any", dict[str, JsonValue])
        await github.close()


@contextlib.asynccontextmanager
async def opencode_stream(events: bytes) -> AsyncIterator[Work]:
    async def follow() -> None:
        async for _ in OpenCodeClient(http, server.port, "/any", None).events():
            pass

    async with serving(events, "text/event-stream") as server, open_http() as http:
        yield follow


@contextlib.asynccontextmanager
async def repository(files: dict[str, str]) -> AsyncIterator[Work]:
    """From the first fetch, through both indexes, to one use of each kind of tool."""

    async def read() -> None:
        mirrors = Mirrors(Path(folder, f"mirrors-{next(numbers)}"))
        snapshot = await mirrors.snapshot("bench", origin.remote, commit)
        await snapshot.search("total")
        await snapshot.read(next(iter(files)))
        await references(snapshot, "total", patience=600)
        with contextlib.suppress(Problem):
            await snapshot.read("src/modul_1.py")
        await mirrors.close()

    numbers = itertools.count()
    with tempfile.TemporaryDirectory() as folder:
        async with Origin(Path(folder, "origin")) as origin:
            commit = origin.commit(files)
            yield read


async def codex_output(lines: bytes) -> None:
    stdout, stderr = asyncio.StreamReader(limit=len(lines)), asyncio.StreamReader()
    stdout.feed_data(lines)
    stdout.feed_eof()
    process: Any = SimpleNamespace(stdout=stdout, stderr=stderr)
    with contextlib.closing(Rpc(process)) as rpc, contextlib.suppress(CodexGone):
        while True:
            await rpc.event()


def admin_body(body: str) -> None:
    try:
        SkillFolder.model_validate(json.loads(body))
    except ValidationError as invalid:
        invalid.errors()


def answer(markdown: str) -> None:
    render(link_citations(markdown, READ), RichMode.AUTO)


INPUTS = [
    Input("Markdown", 13_000, "characters", shapes.MARKDOWN, at_once(answer)),
    Input("Telegram update", 100_000, "bytes", shapes.UPDATES, at_once(parse_update)),
    Input("GitHub webhook", 2_000_000, "bytes", shapes.PUSHES, at_once(partial(read_delivery, "push", "1"))),
    Input("GitHub reply", 2_000_000, "bytes", shapes.PUSHES, github_reply),
    Input("admin body", 100_000, "bytes", shapes.BODIES, at_once(admin_body)),
    Input("text file", 2_000_000, "bytes", shapes.TEXTS, at_once(partial(read_document, limit=40_000))),
    Input("PDF", 10, "pages", shapes.PDFS, at_once(partial(read_document, limit=40_000))),
    Input("skill diff", 5000, "characters", shapes.EDITS, at_once(lambda pair: unified_diff("a", *pair))),
    Input("model stream", 12_000, "tokens", shapes.COMPLETIONS, model_stream),
    Input("OpenCode stream", 2_000_000, "bytes", shapes.OPENCODE, opencode_stream),
    Input("Codex output", 2_000_000, "bytes", shapes.CODEX, at_once(codex_output)),
    Input("repository", 400_000, "bytes", shapes.REPOSITORIES, repository),
]


def processor_seconds() -> float:
    """With that of the children that have ended: git, the parsers and the PDF reader."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


async def measure(work: Work) -> tuple[float, float]:
    """The least milliseconds of a few runs, and the peak megabytes of one more, which tracing slows."""
    spent = []
    for _ in range(REPEATS):
        gc.collect()
        before = processor_seconds()
        await work()
        spent.append(processor_seconds() - before)
    tracemalloc.start()
    await work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return min(spent) * 1000, peak / 1e6


async def main(words: list[str]) -> None:
    gc.freeze()  # or each collection would walk all that the imports made
    for name, size, unit, made_as, reader in INPUTS:
        chosen = [shape for shape in made_as if not words or any(w in f"{name} {shape}" for w in words)]
        if chosen:
            print(f"\n{name}: {size:,} and {10 * size:,} {unit}")
        for shape in chosen:
            figures = []
            for times in (1, 10):
                async with reader(made_as[shape](size * times)) as work:
                    figures.append(await measure(work))
            (ms, mb), (ms10, mb10) = figures
            print(
                f"  {shape:24}{ms:8.1f}{ms10:9.1f} ms  x{ms10 / ms:<5.1f}{mb:7.1f}{mb10:7.1f} MB", flush=True
            )


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
