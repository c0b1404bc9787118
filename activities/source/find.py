"""`find_code` over one repository, or over all that a chat may read."""

import asyncio
from collections.abc import Sequence
from uuid import UUID

from activities.desk import Desk
from activities.repositories.access import list_repositories
from activities.source.pins import PinnedCommit, open_reader
from activities.tools.tool import ToolOutput
from infra.source.find import best_files, best_passages, read_question
from infra.source.search_index import Hit
from models.access import Actor
from models.failures import Problem

MOST_REPOSITORIES = 30
_AT_ONCE = 4
_PATIENCE = 45  # for all of several repositories: one that is being cloned must not hold up the others
_NOTHING = "Nothing matches. Try other words for it, in the language that the code is written in."


async def find_passages(
    desk: Desk, actor: Actor, run_id: UUID | None, text: str, repo: str, path: str, ref: str | None
) -> ToolOutput:
    question = await asyncio.to_thread(read_question, text)
    places = asyncio.Semaphore(_AT_ONCE)

    async def search(name: str) -> tuple[PinnedCommit, list[Hit]]:
        async def read() -> tuple[PinnedCommit, list[Hit]]:
            pinned = await reader.at(ref)
            return pinned, await best_files(pinned.snapshot, question, path)

        async with places:
            reader = await open_reader(desk, actor, name, run_id)
            return await desk.mirrors.with_repair(reader.reach.mirror_key, read)

    async def search_or_explain(name: str) -> tuple[PinnedCommit, list[Hit]] | str:
        try:
            return await asyncio.wait_for(search(name), _PATIENCE)
        except Problem as problem:
            return str(problem)
        except TimeoutError:
            return "It is still being fetched or indexed."

    names = [repo] if repo.strip() else await _all_names(desk, actor)
    if len(names) == 1:
        return await _output({names[0]: await search(names[0])}, [])
    searched = names[:MOST_REPOSITORIES]
    outcomes = dict(zip(searched, await asyncio.gather(*map(search_or_explain, searched)), strict=True))
    notes = [f"[Not searched: {name}. {why}]" for name, why in outcomes.items() if isinstance(why, str)]
    if rest := names[MOST_REPOSITORIES:]:
        notes.append(
            f"[Only {MOST_REPOSITORIES} are searched at once. Name these to search them: {', '.join(rest)}]"
        )
    return await _output(
        {name: found for name, found in outcomes.items() if not isinstance(found, str)}, notes
    )


async def _all_names(desk: Desk, actor: Actor) -> list[str]:
    """Each still goes through the access check."""
    async with desk.db.transaction() as tx:
        names = [repository.full_name for repository in await list_repositories(tx, actor)]
    if not names:
        raise Problem("No repository is connected.")
    return names


async def _output(results: dict[str, tuple[PinnedCommit, list[Hit]]], notes: Sequence[str]) -> ToolOutput:
    hits = {name: (pinned.snapshot, found) for name, (pinned, found) in results.items()}
    passages = await best_passages(hits, with_names=len(results) > 1 or bool(notes))
    outputs = [results[found.repository][0].cite(found.reading) for found in passages]
    texts = [output.text for output in outputs] or ([_NOTHING] if results else [])
    return ToolOutput("\n\n".join([*texts, *notes]), tuple(s for output in outputs for s in output.sources))
