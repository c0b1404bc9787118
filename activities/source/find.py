"""`find_code` over one repository, or over all that a chat may read."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from uuid import UUID

from activities.desk import Desk
from activities.repositories.access import list_repositories
from activities.source.pins import CitableCommit, open_reader
from activities.tools.tool import ToolOutput
from infra.source.find import best_files, best_passages, read_question
from infra.source.search_index import Hit
from models.access import Actor
from models.failures import Problem

Searched = tuple[CitableCommit, list[Hit]]

MOST_REPOSITORIES = 30
_AT_ONCE = 4
_PATIENCE = 45  # for them all: one that is being cloned must not hold up the others
_NOTHING = "Nothing matches. Try other words for it, in the language that the code is written in."


async def find_in(pinned: CitableCommit, text: str, path: str) -> ToolOutput:
    return await _output({"": (pinned, await best_files(pinned.snapshot, read_question(text), path))})


async def find_everywhere(
    desk: Desk, actor: Actor, run_id: UUID | None, text: str, path: str, ref: str | None
) -> ToolOutput:
    """Searches every repository that the actor may read, and names any that failed, with the reason."""
    question = read_question(text)
    places = asyncio.Semaphore(_AT_ONCE)

    async def search(name: str) -> Searched | str:
        async def read() -> Searched:
            pinned = await reader.at(ref)
            return pinned, await best_files(pinned.snapshot, question, path)

        try:
            async with asyncio.timeout(_PATIENCE), places:
                reader = replace(await open_reader(desk, actor, name, run_id), adds_pins=len(names) == 1)
                return await desk.mirrors.with_repair(reader.reach.mirror_key, read)
        except Problem as problem:
            return str(problem)
        except TimeoutError:
            return "It is still being fetched or indexed."

    async with desk.db.transaction() as tx:
        names = [repository.full_name for repository in await list_repositories(tx, actor)]
    if not names:
        raise Problem("No repository is connected.")
    names, rest = names[:MOST_REPOSITORIES], names[MOST_REPOSITORIES:]
    outcomes = dict(zip(names, await asyncio.gather(*map(search, names)), strict=True))
    notes = [f"[Not searched: {name}. {why}]" for name, why in outcomes.items() if isinstance(why, str)]
    if rest:
        notes.append(f"[Not searched, being past the first {MOST_REPOSITORIES}: {', '.join(rest)}]")
    return await _output(
        {name: found for name, found in outcomes.items() if not isinstance(found, str)}, notes
    )


async def _output(results: Mapping[str, Searched], notes: Sequence[str] = ()) -> ToolOutput:
    hits = {name: (pinned.snapshot, found) for name, (pinned, found) in results.items()}
    passages = await best_passages(hits, with_names=len(results) > 1 or bool(notes))
    outputs = [results[found.repository][0].cite(found.reading) for found in passages]
    texts = [output.text for output in outputs] or ([_NOTHING] if results else [])
    return ToolOutput("\n\n".join([*texts, *notes]), tuple(s for output in outputs for s in output.sources))
