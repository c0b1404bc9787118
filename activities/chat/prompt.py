"""What the model is shown at each step, rebuilt from PostgreSQL so that any worker can take the step."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from activities.chat.citable import citable
from activities.chat.history import ThreadHistory, with_distinct_ids, with_results
from activities.desk import Desk
from activities.repositories.access import listed_for_run
from infra.db import notes, runs, threads
from infra.db.database import Tx
from models.chat.citations import Source
from models.chat.runs import Round, Run, ToolResult
from models.providers.completions import Completion, ToolSpec, Turn

SYSTEM = Path(__file__).with_name("system.md").read_text(encoding="utf-8").strip()


@dataclass(frozen=True)
class PromptContext:
    turns: tuple[Turn, ...]
    tools: tuple[ToolSpec, ...]
    sources: tuple[Source, ...]  # all that an answer may cite
    past: ThreadHistory
    question_at: int  # the turns before this one are those of `past`


async def gather_context(desk: Desk, tx: Tx, run: Run) -> PromptContext:
    thread, question, summary, any_note, zone = await threads.opening_with_zone(tx, run)
    earlier = _without_retried(await threads.rounds_before(tx, run, thread, summary), run)
    rounds = [each for each in earlier if each.run.thread_id == thread.id]
    listed = await listed_for_run(tx, run)
    reachable = {repository.id for repository in listed}
    if run.step:
        run.repositories = tuple(sorted({*run.repositories, *reachable}))
    results = await _results(tx, run, rounds, reachable)
    past = ThreadHistory(
        run=run,
        thread=thread,
        system=await _system(desk, tx, run),
        summary=summary,
        notes=await notes.visible(tx, run.actor) if any_note else (),
        digest=[each for each in earlier if each.run.thread_id != thread.id],
        rounds=rounds,
        results=results,
        asker=_asker(question.author, zone),
    )
    before = past.turns()
    steps = with_results(await _calls(desk, tx, run), results[run.id])
    tools = await desk.catalog.tools_for(desk, tx, run, with_repositories=bool(reachable))
    return PromptContext(
        turns=tuple(with_distinct_ids([*before, past.asked(question), *steps])),
        tools=tuple(tool.spec for tool in tools.values()),
        sources=citable([(each, results[each.id]) for each in (*(r.run for r in rounds), run)], listed),
        past=past,
        question_at=len(before),
    )


async def _system(desk: Desk, tx: Tx, run: Run) -> str:
    briefings = [
        await feature.briefing(desk, tx, run) for feature in desk.catalog.features if feature.briefing
    ]
    return "\n\n".join([SYSTEM, *filter(None, briefings)])


def _asker(name: str, zone: str | None) -> str:
    """The prompt's sentence about who is asking. The name is quoted, because people choose their own."""
    who = f"The person asking is called {name!r}. " if name else ""
    return who + (f"Their time zone is {zone}." if zone else "Their time zone is not set.")


def _without_retried(rounds: Sequence[Round], run: Run) -> list[Round]:
    retried = {run.retry_of, *(each.run.retry_of for each in rounds)}
    return [each for each in rounds if each.run.id not in retried]


async def _results(
    tx: Tx, run: Run, rounds: Sequence[Round], reachable: set[UUID]
) -> defaultdict[UUID, list[ToolResult]]:
    """The tool results to include in the prompt, by run.

    Those of another person's runs, or of runs that could read a repository that is now inaccessible, are left
    out.
    """
    own = [each.run for each in rounds if each.run.user_id == run.user_id]
    own = [each for each in own if reachable.issuperset(each.repositories)]
    with_tools = [each.id for each in [*own, run] if each.step]
    results = defaultdict(list)
    for result in await runs.tool_results(tx, *with_tools) if with_tools else ():
        results[result.run_id].append(result)
    return results


async def _calls(desk: Desk, tx: Tx, run: Run) -> list[Turn]:
    """The model's earlier turns in this run, from the ledger, which keeps their reasoning encrypted."""
    completions = await desk.ledger.recall(tx, Completion, [run.call_key(step) for step in range(run.step)])
    if completions:
        run.calls = tuple(each.turn.model_copy(update={"reasoning": None}) for each in completions)
    return [completion.turn for completion in completions]
