"""What the model is shown at each step, rebuilt from PostgreSQL so that any worker can take the step."""

from dataclasses import dataclass
from pathlib import Path

from activities.desk import Desk
from infra.db import runs, threads
from infra.db.database import Tx
from models.citations import Source
from models.completions import Completion, ToolSpec, Turn
from models.runs import Run, ToolResult
from models.threads import Message

_SYSTEM = Path(__file__).with_name("system.md").read_text(encoding="utf-8")
_EARLIER_EXCHANGES = 20


@dataclass(frozen=True)
class Context:
    turns: tuple[Turn, ...]
    tools: tuple[ToolSpec, ...]
    sources: tuple[Source, ...]  # all that the run has read so far


async def gather_context(desk: Desk, tx: Tx, run: Run) -> Context:
    results = await runs.tool_results(tx, run.id) if run.step else []
    turns = [
        await _system(desk, tx, run),
        *await _earlier(tx, run),
        Turn(role="user", text=(await tx.get_one(Message, run.question_id)).content),
        *await _steps(desk, tx, run, results),
    ]
    tools = await desk.catalog.tools_for(desk, tx, run)
    return Context(
        turns=tuple(turns),
        tools=tuple(tool.spec for tool in tools.values()),
        sources=tuple(source for result in results for source in result.sources),
    )


async def _system(desk: Desk, tx: Tx, run: Run) -> Turn:
    briefings = [
        await feature.briefing(desk, tx, run) for feature in desk.catalog.features if feature.briefing
    ]
    return Turn(role="system", text="\n\n".join([_SYSTEM.strip(), *filter(None, briefings)]))


async def _earlier(tx: Tx, run: Run) -> list[Turn]:
    turns = []
    for question, answer in await threads.exchanges_before(tx, run, _EARLIER_EXCHANGES):
        turns += [Turn(role="user", text=question), Turn(role="assistant", text=answer)]
    return turns


async def _steps(desk: Desk, tx: Tx, run: Run, results: list[ToolResult]) -> list[Turn]:
    """The model's own turns come from the ledger, where their reasoning is kept encrypted."""
    completions = await desk.ledger.recall(tx, Completion, [run.call_key(step) for step in range(run.step)])
    texts = {(result.step, result.position): result.text for result in results}
    turns = []
    for step, completion in enumerate(completions):
        turns.append(completion.turn)
        for position, call in enumerate(completion.turn.tool_calls):
            turns.append(Turn(role="tool", text=texts[step, position], tool_call_id=call.id))
    return turns
